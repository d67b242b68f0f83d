"""Resolves the ids and names that a user typed to nodes' ids. An unknown one is an error that suggests the nearest."""

from collections.abc import Sequence
from difflib import get_close_matches

from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of, stored_ids
from cartgraph.graphstore import aliases
from cartgraph.graphstore.lists import list_reader
from cartgraph.shop.workspace import Workspace

SUGGESTIONS = 3


def customer_ids(workspace: Workspace, typed: Sequence[object]) -> list[str]:
    """Return the stored ids of customers, hashed and resolved through aliases. They need not be in the graph."""
    return aliases.resolve(workspace.store, "customer", stored_ids(typed, key_of(workspace.home)))


def product_ids(workspace: Workspace, typed: Sequence[object]) -> list[str]:
    """Return the stored ids of products, and raise if any is not in the graph."""
    known = known_products(workspace, ids := stored_ids(typed))
    if unknown := [id for id in ids if id not in known]:
        raise nearest_names_error("Product", unknown[0], list_reader.names(workspace.store, "Product"))
    return [known[id] for id in ids]


def known_products(workspace: Workspace, ids: Sequence[str]) -> dict[str, str]:
    """Return the product of each id that has one. As in a load, an alias, a variant or a SKU means its product."""
    missing = set(list_reader.missing(workspace.store, "Product", ids))
    known = {id: id for id in ids if id not in missing}
    if missing:
        from cartgraph.shop.identity.product_resolver import ProductResolver  # slow to import, and seldom needed

        known |= ProductResolver(workspace.store).find_any(list(missing))
    return known


def attribute_ids(workspace: Workspace, label: str, typed: Sequence[object]) -> list[str]:
    """Return the ids of categories, brands or tags. A name means every node that has it, in any letter case."""
    ids = stored_ids(typed)
    if not (missing := list_reader.missing(workspace.store, label, ids)):
        return ids
    names, found = list_reader.names(workspace.store, label), [id for id in ids if id not in missing]
    spellings = by_spelling(names)
    for text in missing:
        if plain(text) not in spellings:
            raise nearest_names_error(label, text, names)
        found += spellings[plain(text)]
    return found


def by_spelling(names: dict[str, str]) -> dict[str, list[str]]:
    """Index nodes' ids by their ids and names, both in `plain` form. `names` maps an id to its name."""
    found: dict[str, list[str]] = {}
    for id, name in sorted(names.items()):
        for spelling in {plain(id), plain(name)}:
            found.setdefault(spelling, []).append(id)
    return found


def nearest_names_error(label: str, text: str, names: dict[str, str]) -> InputError:
    """Return the error for an unknown id, which suggests the names that contain it or else the most similar."""
    kind = label.lower()
    if not names:
        return InputError(f"There is no {kind} {text!r}, nor any other; load some with `cartgraph load products FILE`.")
    spellings = {plain(spelling): id for id, name in sorted(names.items()) for spelling in (id, name)}
    wanted = plain(text)[:100]
    near = sorted((spelling for spelling in spellings if wanted in spelling), key=len)
    near = (
        near or get_close_matches(wanted, spellings, 2 * SUGGESTIONS) or get_close_matches(wanted, spellings, cutoff=0)
    )
    ids = list(dict.fromkeys(spellings[spelling] for spelling in near))[:SUGGESTIONS]
    shown = [repr(id) if id.endswith(names[id]) else f"{id!r} ({names[id]})" for id in ids]
    return InputError(
        f"There is no {kind} {text!r}; the nearest {'is' if len(ids) == 1 else 'are'} {', '.join(shown)}."
    )


def plain(text: str) -> str:
    """Normalise a name for comparison, by folding its case and removing its spaces."""
    return "".join(text.casefold().split())
