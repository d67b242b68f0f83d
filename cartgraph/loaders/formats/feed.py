"""XML feeds: a row for each RSS `item` or Atom `entry`. Its "line" is its place among them."""

from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element

import pyarrow as pa
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from cartgraph.loaders.formats.rows import (
    MAX_CHARACTERS,
    MAX_DEPTH,
    Record,
    Unreadable,
    from_records,
    too_deep,
    too_long,
)

ITEMS = ("item", "entry")
# Expat's codes for a document that stops in the middle.
CUT_OFF = (3, 5, 6, 20)


def read_feed(stream: IO[bytes]) -> Iterator[pa.Table]:
    return from_records(_items(stream))


def _items(stream: IO[bytes]) -> Iterator[Record]:
    path: list[Element] = []
    count = 0
    try:
        for event, element in iterparse(stream, ("start", "end")):
            if event == "start":
                path.append(element)
                if len(path) > MAX_DEPTH:
                    raise too_deep(count + 1)
                continue
            path.pop()
            if len(element.text or "") > MAX_CHARACTERS:
                raise too_long(count + 1)
            if path and _name(element) in ITEMS:
                count += 1
                # Backwards, so that the first of several fields with one name stands.
                yield count, {_name(field): field.text or field.get("href") for field in reversed(element)}
                path[-1].remove(element)
    except DefusedXmlException:
        raise Unreadable("defines XML entities of its own, which is unsafe; export it without them.") from None
    except (ParseError, LookupError, ValueError) as error:
        if not count or getattr(error, "code", None) not in CUT_OFF:
            raise Unreadable(f"is not well-formed XML ({error}); correct it there.") from None
        yield count + 1, "cut off"
    if not count:
        raise Unreadable("is XML with no item or entry in it; give a Google Merchant feed.")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
