"""Progress reports on standard error: bars and spinners on a terminal, and occasional lines in a log."""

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


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Report counted progress. It yields a function to call with each amount of work done."""
    if not _on_terminal():
        yield progress_lines(title, total)
        return
    with _terminal_task(title, total) as advance:
        yield advance


@contextmanager
def spinner(title: str) -> Iterator[None]:
    """Report the time elapsed in a step that has nothing to count."""
    if not log.isEnabledFor(logging.INFO):
        yield
    elif _on_terminal():
        with _terminal_task(title, None):
            yield
    else:
        with _elapsed_lines(title):
            yield


def spin_until_first(title: str, items: Iterable[T]) -> Iterator[T]:
    """Show a spinner until the first item is ready, and return all the items.

    A query that sorts or groups does nearly all its work before it yields its first row.
    """
    rest = iter(items)
    with spinner(title):
        first = list(islice(rest, 1))
    return chain(iter(first), rest)  # given the list itself, chain would keep it to the end


def progress_lines(title: str, total: float | None) -> Callable[[float], None]:
    """Return a function to call with each amount of work done, which logs a line every few seconds."""
    started = time.monotonic()
    last_line = started + FIRST_LINE_SECONDS - SECONDS_BETWEEN_LINES
    done = 0.0

    def advance(amount: float) -> None:
        """Add to the work done, and log a line if enough time has passed since the last one."""
        nonlocal done, last_line
        done += amount
        now = time.monotonic()
        if now - last_line < SECONDS_BETWEEN_LINES or not done:
            return
        last_line = now
        if total:
            seconds_left = (now - started) * max(total / done - 1, 0)
            log.info("%s: %d%%, about %.0f s left", title, 100 * min(done / total, 1), seconds_left)
        else:
            log.info("%s: %s so far", title, f"{done:,.0f}")

    return advance


@contextmanager
def _elapsed_lines(title: str) -> Iterator[None]:
    """Log the time elapsed every few seconds, from a background thread."""
    finished, started = threading.Event(), time.monotonic()

    def report() -> None:
        """Log the time elapsed at intervals, until the step finishes."""
        pause = FIRST_LINE_SECONDS
        while not finished.wait(pause):
            log.info("%s: %.0f s elapsed", title, time.monotonic() - started)
            pause = SECONDS_BETWEEN_LINES

    (reporter := threading.Thread(target=report)).start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()


@contextmanager
def _terminal_task(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show one task in the terminal's progress display, and yield a function that advances it.

    With no `total` it has no percentage and no time left.
    """
    display = _display()
    task = display.add_task(title, total=total)
    display.start()
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()


def _on_terminal() -> bool:
    """Return whether progress reports are on, and standard error is a terminal."""
    return log.isEnabledFor(logging.INFO) and _display().console.is_terminal


@cache
def _display() -> "Progress":
    """Return the process's one `rich` progress display, which writes to standard error."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), *Progress.get_default_columns()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
