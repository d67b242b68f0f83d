"""Which kind of event each row of a log is."""

import shlex

from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import EVENT_NAMES, PURCHASE
from cartgraph.loaders.columns.names import normalize
from cartgraph.loaders.columns.vocabulary import EVENTS, MISSING, suggest_event
from cartgraph.loaders.parsing.values import ValueParser

KINDS = (*EVENT_NAMES, "refund", "remove_from_cart")
REFUND, CART_REMOVAL = KINDS.index("refund"), KINDS.index("remove_from_cart")
PASSED_OVER = -1
CHOICES = "view, cart, purchase, refund, remove_from_cart or skip"


def kind_of_row(values: ValueParser) -> str:
    """Return SQL for each row's kind of event, as an index into KINDS, or PASSED_OVER for a row to skip."""
    default = _kind_index(values.options.event, "--event") if values.options.event else None
    if values.has("event"):
        return f"if(event IS NULL, {'NULL' if default is None else default}, {_named_kind(values, default)})"
    if default is None:
        values.source.notes.append("There is no event column, so every row is a purchase; --event says otherwise.")
    return str(PURCHASE if default is None else default)


def _named_kind(values: ValueParser, default: int | None) -> str:
    """Return SQL that maps the source's event names to indices into KINDS.

    Raises an InputError for a name that is neither a known word nor in `--event-map`.
    """
    own = {normalize(name) or name: _kind_index(to, "--event-map") for name, to in values.options.event_map.items()}
    known = {name: _kind_index(name, "") for name in EVENTS} | own
    found = values.spool.rows("""
        SELECT event, min(line), min(line) = (SELECT max(line) FROM fields),
            bool_or(coalesce(product_id, sku, name) IS NOT NULL)
        FROM fields WHERE skip IS NULL AND event IS NOT NULL GROUP BY event ORDER BY 2""")
    positions, unknown = {}, {}
    for name, line, is_last, names_products in found:
        key = normalize(name) or name
        if name.lower() in MISSING and key not in own:
            positions[name] = default
            continue
        positions[name] = known.get(key, known.get("*", None if names_products else PASSED_OVER))
        is_cut_off = is_last and len(found) > 1 and any(whole.startswith(key) for whole in known)
        if positions[name] is None and not is_cut_off:
            unknown[name[:40]] = line
    if unknown:
        names = list(unknown)[:8]
        options = " ".join(f"--event-map {shlex.quote(name)}={suggest_event(name) or 'EVENT'}" for name in names)
        raise InputError(
            f"{values.source.name} has the unknown event {names[0]!r} on line {unknown[names[0]]}"
            f"{f' and {len(unknown) - 1} more' if names[1:] else ''}; say what each is ({CHOICES}), as in {options}."
        )
    return values.lookup("event", positions)


def _kind_index(event: str, option: str) -> int:
    """Return an event name's index into KINDS, or PASSED_OVER for "skip".

    `option` is named in the error if it is unknown.
    """
    name = EVENTS.get(normalize(event))
    if name is None:
        raise InputError(f"{option} names the unknown event {event!r}; use {CHOICES}.")
    return PASSED_OVER if name == "skip" else KINDS.index(name)
