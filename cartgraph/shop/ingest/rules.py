"""The merchandiser's rules: storing them, and keeping them applied to the right products."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from cartgraph.core.rules import Rule
from cartgraph.core.times import to_datetime
from cartgraph.core.vocabulary import NEVER, UNDATED
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.lists import rules as stored_rules
from cartgraph.shop.identity.resolve import by_spelling, known_products, plain
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("action", "kind", "target", "with", "weight", "start", "end", "products", "in_force")


def rules(workspace: Workspace) -> "pd.DataFrame":
    """The stored rules, with how many products each applies to and whether its dates hold now."""
    import pandas as pd

    return pd.DataFrame(rule_rows(workspace), columns=COLUMNS)


def rule_rows(workspace: Workspace) -> list[tuple[Any, ...]]:
    now = datetime.now(UTC).timestamp() * 1000

    def row(rule: Rule) -> tuple[Any, ...]:
        dates = (None if time in (UNDATED, NEVER) else to_datetime(time) for time in (rule.start, rule.end))
        return (
            rule.action,
            rule.kind,
            rule.target,
            rule.partner,
            rule.weight,
            *dates,
            rule.products,
            rule.start <= now < rule.end,
        )

    return list(map(row, stored_rules.stored(workspace.store)))


def apply_rules(workspace: Workspace, new: Sequence[Rule] = (), complete: bool = False) -> tuple[list[Rule], bool]:
    """Add rules, or with `complete` replace them all, and work out afresh which products each one means.

    Returns the rules as they now stand, and whether the graph changed. Call it under the writers' lock.
    """
    store, subjects = workspace.store, {_subject(rule) for rule in new}
    before = stored_rules.stored(store)
    kept = [rule for rule in before if not complete and _subject(rule) not in subjects]
    current = list({rule.id: rule for rule in reversed([*kept, *new])}.values())
    if not before and not current:
        return [], False
    named = [id for rule in current if rule.kind == "product" for id in (rule.target, rule.partner) if id]
    products = known_products(workspace, named)
    spellings = cache(lambda label: by_spelling(list_reader.names(store, label)))

    def ends(rule: Rule) -> list[tuple[str, str]]:
        if rule.kind != "product":
            shelves = spellings(label := rule.kind.title()).get(plain(rule.target), [])
            return [("shop", id) for id in stored_rules.members(store, label, shelves)]
        one, other = products.get(rule.target), products.get(rule.partner or "")
        if rule.action == "pair":
            return [(one, other), (other, one)] if one and other and one != other else []
        return [("shop", one)] if one else []

    current.sort(key=lambda rule: (rule.action != "pin", rule.action != "pair", -rule.weight, rule.line, rule.id))
    applied, edges = [], set[stored_rules.RuleEdge]()
    for place, rule in enumerate(current):
        theirs = ends(rule)
        applied.append(replace(rule, products=len(theirs)))
        edges |= {(rule.id, place if rule.action in ("pin", "pair") else 0, *pair) for pair in theirs}
    return applied, stored_rules.replace(store, before, applied, edges)


def _subject(rule: Rule) -> tuple[str, ...]:
    return rule.subject if rule.kind == "product" else tuple(map(plain, rule.subject))
