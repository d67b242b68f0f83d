"""How the benchmarks time a function, and a command as its user sees it."""

import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    gigabytes: float  # at the peak, the server's aside
    silence: float  # the most seconds that passed with no line on standard error


def timed(work, times=1):
    """The median of the seconds, and the result."""
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return median(seconds), result


def cartgraph(folder, arguments):
    """Run a command on the home in `folder`. Its output is left in `out.csv`."""
    command = [sys.executable, "-m", "cartgraph", "--home", folder / "home", *shlex.split(arguments)]
    spoke, peak = [time.perf_counter()], 0

    def listen(lines):
        for line in lines:
            spoke.append(time.perf_counter())
            print(f"{spoke[-1] - spoke[0]:6.0f} s  {line}", end="", file=sys.stderr, flush=True)

    with (
        (folder / "out.csv").open("w") as out,
        psutil.Popen(command, cwd=folder, stdout=out, stderr=subprocess.PIPE, text=True) as process,
        ThreadPoolExecutor(1) as listener,
    ):
        listener.submit(listen, process.stderr)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    spoke.append(time.perf_counter())
    if process.returncode:
        sys.exit(f"cartgraph {arguments} failed")
    silence = max(later - earlier for earlier, later in pairwise(spoke))
    return Measured(round(spoke[-1] - spoke[0], 1), round(peak / 1e9, 2), round(silence, 1))
