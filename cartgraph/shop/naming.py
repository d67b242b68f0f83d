"""From what a user typed to a node's id, or to a message with the nearest names."""

from collections.abc import Sequence
from difflib import get_close_matches

from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of, stored_ids
from cartgraph.graphstore import serving
from cartgraph.shop.workspace import Workspace

SUGGESTIONS = 3


def customer_ids(workspace: Workspace, typed: Sequence[object]) -> list[str]:
    return stored_ids(typed, key_of(workspace.home))


def product_ids(workspace: Workspace, typed: Sequence[object]) -> list[str]:
    """The stored ids of products, all of which must be in the graph."""
    ids = stored_ids(typed)
    if not (missing := serving.missing(workspace.store, "Product", ids)):
        return ids
    from cartgraph.shop.catalogue import Catalogue  # slow to import, and seldom needed

    # As in a load, a variant's id or SKU stands for its product.
    meant = Catalogue(workspace.store, workspace.settings.load).find_any(missing)
    if unknown := [id for id in missing if id not in meant]:
        raise _unknown("Product", unknown[0], serving.names(workspace.store, "Product"))
    return [meant.get(id, id) for id in ids]


def attribute_ids(workspace: Workspace, label: str, typed: Sequence[object]) -> list[str]:
    """The ids of categories, brands or tags. A name stands for every node that has it, in whatever case."""
    ids = stored_ids(typed)
    if not (missing := serving.missing(workspace.store, label, ids)):
        return ids
    names, found = serving.names(workspace.store, label), [id for id in ids if id not in missing]
    for text in missing:
        if not (meant := [id for id, name in names.items() if _plain(text) in (_plain(id), _plain(name))]):
            raise _unknown(label, text, names)
        found += meant
    return found


def _unknown(label: str, text: str, names: dict[str, str]) -> InputError:
    kind = label.lower()
    if not names:
        return InputError(f"There is no {kind} {text!r}, nor any other; load some with `cartgraph load products FILE`.")
    spellings = {_plain(spelling): id for id, name in sorted(names.items()) for spelling in (id, name)}
    wanted = _plain(text)[:100]
    near = sorted((spelling for spelling in spellings if wanted in spelling), key=len)
    near = (
        near or get_close_matches(wanted, spellings, 2 * SUGGESTIONS) or get_close_matches(wanted, spellings, cutoff=0)
    )
    ids = list(dict.fromkeys(spellings[spelling] for spelling in near))[:SUGGESTIONS]
    shown = [repr(id) if id.endswith(names[id]) else f"{id!r} ({names[id]})" for id in ids]
    return InputError(
        f"There is no {kind} {text!r}; the nearest {'is' if len(ids) == 1 else 'are'} {', '.join(shown)}."
    )


def _plain(text: str) -> str:
    return "".join(text.casefold().split())
