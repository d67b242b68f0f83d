"""Notes and progress bars, on standard error."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

# The command line prints this logger's records; a Python caller turns them on with the level INFO.
log = logging.getLogger("cartgraph")

FIRST_LINE_SECONDS, SECONDS_BETWEEN_LINES = 2, 5

T = TypeVar("T")


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each amount of work done: a bar on a terminal, a line now and then in a log."""
    if not log.isEnabledFor(logging.INFO) or not _bars().console.is_terminal:
        yield progress_lines(title, total)
        return
    bars = _bars()
    task = bars.add_task(title, total=total)
    bars.start()
    try:
        yield lambda amount: bars.advance(task, amount)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


@contextmanager
def waiting(title: str, seconds: float) -> Iterator[None]:
    """Show progress by the clock, for a step that reports none and should take about so long."""
    ended, started = threading.Event(), time.monotonic()

    def tick(advance: Callable[[float], None]) -> None:
        shown = 0.0
        while not ended.wait(0.5):
            passed = time.monotonic() - started
            share = passed / max(seconds, 1.25 * passed)  # a step that overruns is never shown as done
            advance(share - shown)
            shown = share

    with progress(title, 1) as advance:
        (clock := threading.Thread(target=tick, args=(advance,))).start()
        try:
            yield
        finally:
            ended.set()
            clock.join()


def begun(title: str, seconds: float, items: Iterable[T]) -> Iterator[T]:
    """The same items, after `waiting` for the first, which is where a query that sorts or groups does its work."""
    rest = iter(items)
    with waiting(title, seconds):
        first = list(islice(rest, 1))
    return chain(iter(first), rest)  # given the list itself, chain would keep it to the end


def progress_lines(title: str, total: float | None) -> Callable[[float], None]:
    """The function to call with each amount of work done, which logs a line now and then."""
    started = time.monotonic()
    spoke = started + FIRST_LINE_SECONDS - SECONDS_BETWEEN_LINES
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, spoke
        done += amount
        now = time.monotonic()
        if now - spoke < SECONDS_BETWEEN_LINES or not done:
            return
        spoke = now
        if total:
            log.info(
                "%s: %d%%, about %.0f s left",
                title,
                100 * min(done / total, 1),
                (now - started) * max(total / done - 1, 0),
            )
        else:
            log.info("%s: %s so far", title, f"{done:,.0f}")

    return advance
