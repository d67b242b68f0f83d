"""Reads XML feeds: a row for each RSS `item` or Atom `entry`. Its "line" is its place among them."""

import json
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
# Elements of which an item may have several. If any other is repeated, the first is used.
REPEATABLE = ("product_type", "category")
# Expat's codes for a document that stops in the middle.
CUT_OFF = (3, 5, 6, 20)


def read_feed(stream: IO[bytes]) -> Iterator[pa.Table]:
    """Yield batches with a row for each item of an RSS or Atom feed."""
    return from_records(_items(stream))


def _items(stream: IO[bytes]) -> Iterator[Record]:
    """Stream the feed's items, dropping each from memory once it is read."""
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
                yield count, _fields(element)
                path[-1].remove(element)
    except DefusedXmlException:
        raise Unreadable("defines XML entities of its own, which is unsafe; export it without them.") from None
    except (ParseError, LookupError, ValueError) as error:
        if not count or getattr(error, "code", None) not in CUT_OFF:
            raise Unreadable(f"is not well-formed XML ({error}); correct it there.") from None
        yield count + 1, "cut off"
    if not count:
        raise Unreadable("is XML with no item or entry in it; give a Google Merchant feed.")


def _fields(item: Element) -> dict[str, str | None]:
    """Return the text of an item's elements by name. Several product types or categories become a JSON list."""
    found: dict[str, list[str | None]] = {}
    for field in item:
        found.setdefault(_name(field), []).append(field.text or field.get("href"))
    return {
        name: json.dumps(texts, ensure_ascii=False) if name in REPEATABLE and len(texts) > 1 else texts[0]
        for name, texts in found.items()
    }


def _name(element: Element) -> str:
    """Return an element's tag without its XML namespace."""
    return element.tag.rpartition("}")[2]
