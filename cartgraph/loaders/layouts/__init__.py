"""Which layout a file has. A new one is a declaration in this folder and an entry in LAYOUTS."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from cartgraph.core.errors import InputError
from cartgraph.loaders.layouts import google, kgcn, research, shopify, woocommerce
from cartgraph.loaders.layouts.layout import COLUMN, Layout, squash
from cartgraph.loaders.layouts.usual import FIELDS, names_for

LAYOUTS = (
    shopify.ORDERS,
    shopify.PRODUCTS,
    woocommerce.PRODUCTS,
    google.MERCHANT_FEED,
    google.GA4,
    research.RETAILROCKET_EVENTS,
    research.RETAILROCKET_PROPERTIES,
    research.RETAILROCKET_FACTS,
    research.CATEGORY_TREE,
    research.REES46,
    research.ONLINE_RETAIL,
    kgcn.LISTENS,
    kgcn.RATINGS,
    kgcn.LABELLED_PAIRS,
    kgcn.ITEMS,
    kgcn.GRAPH,
    kgcn.FINAL_GRAPH,
)


def by_name(path: Path | None) -> Layout | None:
    """The layout of a file that has no header."""
    return next((layout for layout in LAYOUTS if path and path.name.removesuffix(".gz") == layout.file), None)


def by_columns(columns: Sequence[str], more: Iterable[Layout] = ()) -> list[Layout]:
    return [layout for layout in (*LAYOUTS, *more) if not layout.file and layout.fits(columns)]


def of_kind(source: str, layouts: Sequence[Layout], kind: str) -> Layout | None:
    """The first of the file's layouts that gives this kind. One that gives only another kind is a mistake."""
    for layout in layouts:
        if layout.kind == kind:
            return layout
    if layouts and kind != "table":
        other = layouts[0]
        raise InputError(f"{source} holds {other.kind} ({other.name}), not {kind}; use cartgraph load {other.kind}.")
    return None


@cache
def familiar_names() -> frozenset[str]:
    """Every name of a column that we know, by which a header is told from the titles above it."""
    usual = (names for kind in FIELDS.values() for field in kind.items() for names in names_for(*field))
    declared = (
        name for layout in LAYOUTS for name in (*layout.marks, *COLUMN.findall("".join(layout.fields.values())))
    )
    return frozenset().union(*usual, (squash(name) for names in declared for name in names.split("|")))
