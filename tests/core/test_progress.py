"""Progress in a log, where there is no terminal to draw bars on."""

import logging
import re
import time
import weakref
from types import SimpleNamespace

import pytest

from cartgraph.core.runtime import progress as module
from cartgraph.core.runtime.progress import progress, spin_until_first


@pytest.fixture
def notes(caplog, monkeypatch):
    monkeypatch.setattr(module, "_display", lambda: SimpleNamespace(console=SimpleNamespace(is_terminal=False)))
    caplog.set_level(logging.INFO, "cartgraph")
    return caplog


def test_a_step_speaks_after_two_seconds_and_then_every_five(notes, monkeypatch):
    clock = iter(range(100))
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress("Counting", 8) as advance:
        for _ in range(8):
            advance(1)
    assert notes.messages == ["Counting: 25%, about 6 s left", "Counting: 87%, about 1 s left"]


def test_the_wait_for_a_first_item_is_shown_and_no_item_is_lost(notes, monkeypatch):
    monkeypatch.setattr(module, "FIRST_LINE_SECONDS", 0)

    def items():
        deadline = time.monotonic() + 30
        while not notes.messages and time.monotonic() < deadline:
            time.sleep(0.01)
        yield from "abc"

    rest = spin_until_first("Sorting", items())
    assert re.fullmatch(r"Sorting: \d+ s elapsed", notes.messages[0])
    assert list(rest) == ["a", "b", "c"]
    assert list(spin_until_first("Sorting", [])) == []


def test_a_first_item_is_not_kept_once_the_next_is_taken():
    rest = spin_until_first("Cutting", ({number} for number in range(3)))
    first = weakref.ref(next(rest))
    assert next(rest) == {1}
    assert first() is None
