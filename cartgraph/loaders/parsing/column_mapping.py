"""Which of a source's columns hold our fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cartgraph.core.errors import InputError
from cartgraph.loaders.layouts.layout import Layout, find, squash
from cartgraph.loaders.layouts.usual import FIELDS, REQUIRED, usual_columns

# A column that shows a file of events to have been given as another kind.
OF_EVENTS = {
    "products": "customer_id|visitor_id|session_id|order_id|event|event_type",
    "customers": "product_id|item_id",
}
VAGUE_NAMES = ("name", "title", "description")


@dataclass(frozen=True)
class FieldSpec:
    """What a source should hold: one kind of file, and which of that kind's fields."""

    kind: str
    required: Sequence[str]
    optional: Sequence[str]

    @classmethod
    def all_of(cls, kind: str) -> "FieldSpec":
        return cls(kind, REQUIRED[kind], [field for field in FIELDS[kind] if field not in REQUIRED[kind]])


def choose_columns(
    source: str, wanted: FieldSpec, columns: Sequence[str], layout: Layout | None, asked: Mapping[str, str]
) -> dict[str, str]:
    """The column of each field that `--map` or its usual name settles. An empty one means that there is none."""
    kind = wanted.kind
    chosen = {field: _asked_column(source, kind, field, column, columns) for field, column in asked.items()}
    if layout:
        return chosen
    if not asked and (stray := find(OF_EVENTS.get(kind, ""), columns)):
        raise InputError(f"{source} has the column {stray}, so it holds events, not {kind}; use cartgraph load events.")
    fields = {field: FIELDS[kind][field] for field in (*wanted.required, *wanted.optional) if field not in chosen}
    chosen |= usual_columns(source, fields, [column for column in columns if column not in chosen.values()])
    # An order line with no SKU still names its product.
    by_name = kind == "events" and squash(chosen.get("name") or "name") not in VAGUE_NAMES
    for field in wanted.required:
        if field not in chosen and not (by_name and field == "product_id"):
            fix = f"name it with --map {field}=COLUMN" if kind in REQUIRED else "give it a header line that has one"
            raise InputError(f"{source} has no {field} column among {_listed(columns)}; {fix}.")
    return chosen


def _asked_column(source: str, kind: str, field: str, column: str, columns: Sequence[str]) -> str:
    if field not in FIELDS[kind]:
        raise InputError(f"--map names the field {field!r}, and {kind} have only {', '.join(FIELDS[kind])}.")
    if not column or column in columns:
        return column
    if found := find(squash(column), columns):
        return found
    raise InputError(f"{source} has no column {column!r} for --map; its columns are {_listed(columns)}.")


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(repr(column.strip()[:30]) for column in columns[:12]) + (" and more" if len(columns) > 12 else "")
