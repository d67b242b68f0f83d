"""A short version of benchmarks/faults.py, and Ctrl-C."""

import signal
import subprocess
import sys
from functools import partial

from benchmarks.faults import Benchmark
from cartgraph import Shop
from tests.lists.shops import tea_shop


def test_killed_commands_lose_nothing_show_no_bad_list_and_end_in_the_same_graph(managed, tmp_path):
    with Shop() as shop:
        benchmark = Benchmark(shop, tmp_path, size=800, model="popular")
        benchmark.commands = benchmark.commands[:6]  # up to the unload
        outcome = benchmark.run({"cartgraph": 6})
    assert sum(outcome["faults"].values()) == 6
    assert outcome["lists read"] > 100
    assert outcome["events acknowledged"] > 10


def test_ctrl_c_stops_training_with_no_traceback_and_no_model(workspace):
    tea_shop(workspace)
    with (workspace.home / "cartgraph.toml").open("a") as file:
        file.write("\n[models.transe]\nepochs = 10000")
    command = [sys.executable, "-m", "cartgraph", "train", "--model", "transe"]
    # A shell's background job, which the tests may be, passes on to its children that Ctrl-C is to be ignored.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        assert "Training transe" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert (process.returncode, said.split()[-1]) == (1, "Aborted!")
    assert len(list((workspace.home / "models").iterdir())) == 1
