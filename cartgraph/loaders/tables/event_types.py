"""Which kind of event each row of a log is."""

import shlex

import pyarrow as pa

from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import log
from cartgraph.core.vocabulary import EVENT_NAMES, PURCHASE
from cartgraph.loaders.layouts.layout import squash
from cartgraph.loaders.layouts.usual import USUAL_EVENTS
from cartgraph.loaders.parsing.values import ValueParser

KINDS = (*EVENT_NAMES, "refund", "remove_from_cart")
REFUND, CART_REMOVAL = KINDS.index("refund"), KINDS.index("remove_from_cart")
PASSED_OVER = -1


def kind_of_row(values: ValueParser) -> str:
    """SQL for each row's position in KINDS."""
    source = values.source
    default = _position(values.options.event, "--event") if values.options.event else None
    if source.mapping.get("event"):
        _spool_names(values)
        unnamed = "NULL" if default is None else default
        return f"if(event IS NULL, {unnamed}, (SELECT position FROM event_names WHERE spelling = event))"
    if default is None and not source.layout:
        _refuse_unnoticed_events(values)
        log.warning("%s has no event column, so every row is a purchase; --event says otherwise.", source.name)
    return str(PURCHASE if default is None else default)


def _spool_names(values: ValueParser) -> None:
    """Fill `event_names` with the file's spellings. One that nobody has explained refuses the file."""
    own = {squash(name) or name: _position(event, "--event-map") for name, event in values.options.event_map.items()}
    known = {name: _position(name, "") for name in USUAL_EVENTS} | own
    found = values.spool.rows("""
        SELECT event, min(line), min(line) = (SELECT max(line) FROM fields) FROM fields
        WHERE event IS NOT NULL AND skip IS NULL AND coalesce(product_id, sku, name) IS NOT NULL
        GROUP BY event ORDER BY 2""")
    positions = {}
    for name, line, last in found:
        key = squash(name) or name
        positions[name] = known.get(key, known.get("*"))
        cut_off = last and any(whole.startswith(key) for whole in known)
        if positions[name] is None and not cut_off:
            raise InputError(
                f"{values.source.name} has the unknown event {name[:40]!r} on line {line}; say what it is with "
                f"--event-map {shlex.quote(name[:40])}=view (or cart, purchase, refund or skip)."
            )
    columns = {"spelling": pa.array(list(positions), pa.string()), "position": pa.array(positions.values(), pa.int8())}
    values.spool.run("DROP TABLE IF EXISTS event_names")
    values.spool.db.from_arrow(pa.table(columns)).create("event_names")


def _position(event: str, option: str) -> int:
    name = USUAL_EVENTS.get(squash(event))
    if name is None:
        raise InputError(f"{option} names the unknown event {event!r}; use view, cart, purchase or refund.")
    return PASSED_OVER if name == "skip" else KINDS.index(name)


def _refuse_unnoticed_events(values: ValueParser) -> None:
    """Taking views for purchases would spoil the graph, so a column that holds event names is asked about."""
    used = {column for columns in values.source.mapping.values() for column in columns}
    for at, column in enumerate(values.source.columns):
        if column not in used and "event" not in values.options.map:
            cells = [squash(cell or "") for (cell,) in values.spool.rows(f"SELECT c{at} FROM raw LIMIT 1000")]
            if sum(cell in USUAL_EVENTS for cell in cells) > len(cells) / 2:
                raise InputError(
                    f"In {values.source.name}, the column {column} seems to name events; "
                    f"pass --map event={shlex.quote(column)}, or --event purchase if every row is one."
                )
