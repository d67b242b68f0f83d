"""The merchandising rules: merging new ones with those stored, and linking each to the products that it means."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from cartgraph.core.rules import Rule
from cartgraph.core.times import to_datetime
from cartgraph.core.vocabulary import NEVER, UNDATED
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.lists import rules as stored_rules
from cartgraph.graphstore.lists.withholding import withhold_blocked
from cartgraph.shop.identity.resolve import by_spelling, known_products, plain
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("action", "kind", "target", "with", "weight", "start", "end", "products", "in_force", "placement")


def rules(workspace: Workspace) -> "pd.DataFrame":
    """Return the stored rules, with how many products each applies to and whether its dates hold now."""
    import pandas as pd

    return pd.DataFrame(rule_rows(workspace), columns=COLUMNS)


def rule_rows(workspace: Workspace, ids: Collection[str] | None = None) -> list[tuple[Any, ...]]:
    """As `rules`, but return rows of `COLUMNS`, and only for the rules with these `ids` if they are given."""
    now = datetime.now(UTC).timestamp() * 1000

    def row(rule: Rule) -> tuple[Any, ...]:
        """Return one rule's values, in the order of `COLUMNS`."""
        dates = (None if time in (UNDATED, NEVER) else to_datetime(time) for time in (rule.start, rule.end))
        status = rule.products, rule.start <= now < rule.end, ", ".join(rule.placements) or None
        return rule.action, rule.kind, rule.target, rule.partner, rule.weight, *dates, *status

    return [row(rule) for rule in stored_rules.stored(workspace.store) if ids is None or rule.id in ids]


def merge_rules(before: Sequence[Rule], new: Sequence[Rule], complete: bool) -> list[Rule]:
    """Return the rules after a load. `new` ones replace those with the same action and target, or all if `complete`."""
    replaced = {_subject(rule) for rule in new}
    kept = [rule for rule in before if not complete and _subject(rule) not in replaced]
    return list({rule.id: rule for rule in reversed([*kept, *new])}.values())


def apply_rules(workspace: Workspace, new: Sequence[Rule] = (), complete: bool = False) -> tuple[list[Rule], bool]:
    """Merge in `new` rules, link every rule to its products afresh, and hide the list edges to blocked products.

    With `complete`, `new` replaces all the stored rules. Returns the rules as they now stand, and whether they or their
    products changed. Call it under the writers' lock.
    """
    store = workspace.store
    before = stored_rules.stored(store)
    current = merge_rules(before, new, complete)
    if not before and not current:
        return [], False
    current.sort(key=lambda rule: (rule.action != "pin", rule.action != "pair", -rule.weight, rule.line, rule.id))
    applied, edges, ends_of = [], set[stored_rules.RuleEdge](), _edge_finder(workspace, current)
    for place, rule in enumerate(current):
        ends = ends_of(rule)
        applied.append(replace(rule, products=len(ends)))
        edges |= {(rule.id, place if rule.action in ("pin", "pair") else 0, *pair) for pair in ends}
    changed = stored_rules.replace(store, before, applied, edges)
    withhold_blocked(store)
    return applied, changed


def _edge_finder(workspace: Workspace, current: Sequence[Rule]) -> Callable[[Rule], list[tuple[str, str]]]:
    """Return a function that gives the edges to store for one of the `current` rules, as (start id, product id)."""
    named = [id for rule in current if rule.kind == "product" for id in (rule.target, rule.partner) if id]
    products = known_products(workspace, named)
    spellings = cache(lambda label: by_spelling(list_reader.names(workspace.store, label)))

    def ends(rule: Rule) -> list[tuple[str, str]]:
        """Return a rule's edges: both directions for a pair, and otherwise from "shop" to each of its products."""
        if rule.kind != "product":
            attributes = spellings(label := rule.kind.title()).get(plain(rule.target), [])
            return [("shop", id) for id in stored_rules.members(workspace.store, label, attributes)]
        one, other = products.get(rule.target), products.get(rule.partner or "")
        if rule.action == "pair":
            return [(one, other), (other, one)] if one and other and one != other else []
        return [("shop", one)] if one else []

    return ends


def _subject(rule: Rule) -> tuple[str, ...]:
    """Return the key by which a new rule replaces an old one: its action and target, with names normalised."""
    return rule.subject if rule.kind == "product" else tuple(map(plain, rule.subject))
