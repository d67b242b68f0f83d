"""Stores merchandising rules. Each has a node, and an edge to every product that it applies to, for list queries."""

from collections.abc import Collection, Sequence
from typing import Any

from neo4j import ManagedTransaction

from cartgraph.core.rules import AppliedRule, Rule
from cartgraph.core.vocabulary import RULE_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store

# A rule's id, its place among all rules, the id of the node that the edge starts at, and the product's.
RuleEdge = tuple[str, int, str, str]


def stored(store: Store) -> list[Rule]:
    """Read every rule, in force or not, in the order of their lines."""
    return [Rule.from_properties(rule) for (rule,) in store.read(query("rules/all"))]


def members(store: Store, label: str, ids: Sequence[str]) -> list[str]:
    """Return the ids of the products in these brands, tags or categories, including any subcategories.

    `label` is "Brand", "Tag" or "Category", and says which of those the `ids` name.
    """
    return store.read(query("rules/members", Label=label), ids=ids)[0]["ids"]


def replace(store: Store, before: Sequence[Rule], rules: Sequence[Rule], edges: Collection[RuleEdge]) -> bool:
    """Replace the stored rules, `before`, with `rules` and their `edges`.

    Returns whether anything changed. Only the differences are written, in one transaction.
    """
    old = set(map(tuple, store.read(query("rules/edges", TYPES=RULE_TYPES))[0]["edges"]))
    altered, gone = set(rules) - set(before), {rule.id for rule in before} - {rule.id for rule in rules}
    actions = {rule.id: rule.action for rule in rules}
    new: dict[str, list[Any]] = {}
    for edge in sorted(set(edges) - old):
        new.setdefault(actions[edge[0]], []).append(edge)
    stale = list(old.difference(edges))

    def write_changes(tx: ManagedTransaction) -> None:
        """Write the changed rules, create the new edges, and delete the stale ones."""
        tx.run(query("rules/write"), rules=[rule.properties() for rule in altered], old=list(gone)).consume()
        for action, theirs in new.items():
            label = "Product" if action == "pair" else "Cartgraph"
            tx.run(query("rules/link", Label=label, TYPE=f"{action.upper()}_RULE"), edges=theirs).consume()
        tx.run(query("rules/unlink", TYPES=RULE_TYPES), edges=stale).consume()

    if changed := bool(altered or gone or new or stale):
        store.transaction(write_changes)
    return changed


def in_force(store: Store) -> list[AppliedRule]:
    """Read the rules that hold now, once for each product that they apply to. Pins and pairs are in order."""
    return list(map(AppliedRule._make, store.read(query("rules/in_force", TYPES=RULE_TYPES))[0]["rules"]))
