"""A streaming GraphML writer, since those of networkx need the whole graph in memory."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from cartgraph.graphstore.exploring.subgraph import Edge, Vertex

ATTRIBUTES = {
    "node": {"string": "kind shop_id label name url image", "double": "price", "boolean": "available guest"},
    "edge": {"string": "relation last reason", "long": "count rank", "double": "score confidence attention"},
}
# XML cannot hold these characters, so they are written as JSON's escapes.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def graphml(nodes: Iterable[Vertex], edges: Iterable[Edge]) -> Iterator[str]:
    """Yield the lines of a GraphML document."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for owner, types in ATTRIBUTES.items():
        for type, names in types.items():
            for name in names.split():
                yield f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{type}"/>\n'
    yield '<graph edgedefault="directed">\n'
    for node in nodes:
        yield _escape_forbidden(f"<node id={quoteattr(node.key)}>{_data_elements(node.attributes())}</node>\n")
    for edge in edges:
        ends = f"source={quoteattr(edge.source)} target={quoteattr(edge.target)}"
        yield _escape_forbidden(f"<edge {ends}>{_data_elements(edge.attributes())}</edge>\n")
    yield "</graph>\n</graphml>\n"


def _data_elements(attributes: dict[str, Any]) -> str:
    """Return a GraphML `<data>` element for each attribute, joined into one string."""
    return "".join(f'<data key="{name}">{_xml_text(value)}</data>' for name, value in attributes.items())


def _xml_text(value: Any) -> str:
    """Format a value as XML text: strings are escaped, and booleans are in lower case."""
    # A parser would turn a bare carriage return into a line feed.
    return escape(value, {"\r": "&#13;"}) if isinstance(value, str) else str(value).lower()


def _escape_forbidden(line: str) -> str:
    """Replace each character that XML cannot hold with its JSON escape."""
    return _FORBIDDEN.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
