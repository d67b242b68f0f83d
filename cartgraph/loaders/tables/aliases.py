"""Parses alias files into the spool's `aliases`, and resolves chains of aliases to canonical ids."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cartgraph.loaders.columns.vocabulary import NOBODY
from cartgraph.loaders.parsing.sql import quoted_list
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong

KINDS = {"customer": "customer", "user": "customer", "visitor": "customer", "product": "product", "item": "product"}


def spool_aliases(values: ValueParser) -> None:
    """Parse a file of aliases into the spool. One faulty row refuses the file, since a wrong merge is costly."""
    personal = "named = 'customer'"
    is_nobody = " OR ".join(f"lower(typed_{field}) IN {quoted_list(NOBODY)}" for field in ("alias", "id"))
    values.keep(
        "aliases",
        {"sort": "named", "old": values.id("alias", personal), "new": values.id("id", personal)},
        [
            Check("sort IS NULL", "a kind that is not customer or product", "typed_kind"),
            Check(f"sort = 'customer' AND ({is_nobody})", "an alias or id that stands for nobody", fault=False),
            Check("old IS NULL OR new IS NULL", "no alias or no id"),
            overlong("old", "new"),
        ],
        [{"named": f"if(kind IS NULL, 'customer', MAP {KINDS}[rtrim(normalized(kind), 's')])"}],
        strict=True,
    )


@dataclass(frozen=True)
class Group:
    """A connected component of ids that aliases link together, with each one's canonical id."""

    meanings: dict[str, str]  # each id's canonical id, which may be itself
    shared: list[str]  # the ids that are not merged, because they are aliases of several people


def groups(statements: Iterable[tuple[str, str]], kind: str) -> Iterator[Group]:
    """Yield the connected components of (alias, id) statements, with the canonical id of each member.

    A chain leads to its last id, and a cycle to its least. The order of the statements does not matter.

    An alias of two people, such as a shared computer's, must not make them one, so it stays apart from both.
    Two products with one alias are one product.
    """
    import networkx

    chains = networkx.condensation(networkx.DiGraph(statements))
    members, ends, shared = dict(chains.nodes(data="members")), dict[int, str](), set[int]()
    for cycle in reversed(list(networkx.topological_sort(chains))):
        onward = {ends[later] for later in chains.successors(cycle)}
        ends[cycle] = min(onward) if len(onward) == 1 else min(members[cycle])
        if len(onward) > 1:
            shared.add(cycle)
    for cycles in networkx.weakly_connected_components(chains):
        if kind == "product":
            least = min(ends[cycle] for cycle in cycles if not chains.out_degree(cycle))
            yield Group({id: least for cycle in cycles for id in members[cycle]}, [])
        else:
            meanings = {id: ends[cycle] for cycle in cycles for id in members[cycle]}
            yield Group(meanings, [ends[cycle] for cycle in cycles & shared])
