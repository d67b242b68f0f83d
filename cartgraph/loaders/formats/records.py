"""Reads JSON Lines and JSON arrays. A nested object's fields get dotted names, and a list stays JSON."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, TextIO

import pyarrow as pa

from cartgraph.loaders.formats.rows import (
    LINE,
    MAX_CHARACTERS,
    MAX_DEPTH,
    Record,
    Unreadable,
    from_records,
    line_chunks,
    too_deep,
    too_long,
)

# Numbers stay as typed, since an id may look like one.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
BETWEEN = re.compile(r"[\s,\[\]]+")
NOT_JSON = "not valid JSON"
# An API's answer holds its records in an array, as in {"count": 2, "orders": [{...}, {...}]}.
WRAPPER = re.compile(
    r"""\s*\{\s*("(count|total\w*|page\w*|limit|offset|status|success)"\s*:\s*[\w"]+\s*,\s*)*"""
    r""""[^"]*"\s*:\s*(?=\[\s*\{)"""
)


def is_wrapped_array(head: str) -> bool:
    """Return whether a file's start is that of one object around an array of records, and not of JSON Lines."""
    return bool(WRAPPER.match(head)) and not re.search(r"\}\s*\n\{", head)


def read_json_lines(text: TextIO) -> Iterator[pa.Table]:
    """Yield batches from text that has one JSON object on each line."""
    lines = enumerate(chain.from_iterable(line_chunks(text)), 1)
    return from_records(_line(number, line) for number, line in lines if line.strip())


def read_json_array(text: TextIO) -> Iterator[pa.Table]:
    """Yield batches from a JSON array of objects, without holding all of it in memory."""
    return from_records(_elements(text))


def read_rows(rows: Iterator[list[Any]]) -> Iterator[pa.Table]:
    """Yield batches from the columns' names and then each row, with values as `DECODER` gives them."""
    names = next(rows)
    yield pa.table({**dict.fromkeys(names, pa.array([], pa.string())), LINE: pa.array([], pa.int64())})
    yield from from_records(_record(line, dict(zip(names, row, strict=True))) for line, row in enumerate(rows, 1))


def _line(number: int, line: str) -> Record:
    """Decode one line of JSON to a record: its number, with its fields or with what is wrong with it."""
    try:
        return _record(number, DECODER.decode(line))
    except RecursionError:
        raise too_deep(number) from None
    except ValueError:
        return number, NOT_JSON


def _elements(text: TextIO) -> Iterator[Record]:
    """Yield the array's objects, numbered from 1, by decoding a sliding window that always holds a whole one."""
    window, number, ended = text.read(MAX_CHARACTERS), 1, False
    wrapper = WRAPPER.match(window) if is_wrapped_array(window) else None
    at = wrapper.end() if wrapper else 0
    while True:
        if not ended and len(window) - at <= MAX_CHARACTERS:
            more = text.read(2 * MAX_CHARACTERS)
            window, at, ended = window[at:] + more, 0, not more
            continue
        if gap := BETWEEN.match(window, at):
            if gap[0].count("[") > MAX_DEPTH:
                raise too_deep(number)
            if wrapper and "]" in gap[0]:
                return
            at = gap.end()
            continue
        if at == len(window):
            return
        try:
            value, end = DECODER.raw_decode(window, at)
        except RecursionError:
            raise too_deep(number) from None
        except json.JSONDecodeError as error:
            ran_out = error.msg.startswith("Unterminated") or "}" not in window[error.pos :]
            if not ran_out:
                raise Unreadable(f"is {NOT_JSON} in record {number} ({error.msg}); correct it there.") from None
            if len(window) - at > MAX_CHARACTERS:
                raise too_long(number) from None
            yield number, "cut off"
            return
        if end - at > MAX_CHARACTERS:
            raise too_long(number)
        yield _record(number, value)
        at, number = end, number + 1


def _record(line: int, value: Any) -> Record:
    """Return a decoded value's flat fields, or why it cannot be a row."""
    if not isinstance(value, dict):
        return line, "not a JSON object"
    fields = dict(_flattened(value, "", line, 1))
    try:
        "".join(chain(fields, filter(None, fields.values()))).encode()
    except UnicodeEncodeError:
        return line, "half of a Unicode character"
    return line, fields


def _flattened(record: dict[str, Any], prefix: str, line: int, depth: int) -> Iterator[tuple[str, str | None]]:
    """Yield a JSON object's fields as names and texts. Nested objects get dotted names, and lists stay JSON."""
    if depth > MAX_DEPTH:
        raise too_deep(line)
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.", line, depth + 1)
        elif isinstance(value, list | bool):
            if _depth(value) + depth > MAX_DEPTH:
                raise too_deep(line)
            yield prefix + name, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + name, value


def _depth(value: Any) -> int:
    """Return how deeply lists and objects nest in a value."""
    level, depth = [value], 0
    while level := [inner for inner in level if isinstance(inner, list | dict)]:
        level = [item for inner in level for item in (inner.values() if isinstance(inner, dict) else inner)]
        depth += 1
    return depth
