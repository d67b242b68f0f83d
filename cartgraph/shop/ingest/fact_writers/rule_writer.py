"""Keeps each load's rules in the load history, and replays the remaining loads' rules when one is undone."""

import json
from collections.abc import Iterable, Sequence

from cartgraph.core.rules import Rule
from cartgraph.graphstore import load_history
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.load_history import Load
from cartgraph.shop.ingest.rules import merge_rules


def record_rules(store: Store, load: Load, rules: Sequence[Rule], complete: bool) -> None:
    """Add a load's rules to the history, and compact those of the permanent loads into one complete set."""
    files = load_history.read_rule_files(store)
    changes: dict[int, list[str] | None] = {}
    if len(permanent := [number for number in files if number <= load.horizon.permanent]) > 1:
        combined = _replay(file for number in permanent for file in files[number])
        changes = dict.fromkeys(permanent) | {permanent[-1]: [_encode(combined, complete=True)]}
    changes[load.number] = [*files.get(load.number, ()), _encode(rules, complete)]
    load_history.set_rule_files(store, changes)


def standing_rules(store: Store) -> list[Rule]:
    """Return the rules that follow from every load that is not being taken back."""
    return _replay(file for files in load_history.read_rule_files(store).values() for file in files)


def _encode(rules: Sequence[Rule], complete: bool) -> str:
    """Serialise one load's rules as JSON, with whether they replace all earlier ones."""
    return load_history.encode_rule_file([rule.properties() for rule in rules], complete)


def _replay(files: Iterable[str]) -> list[Rule]:
    """Return the rules that result from applying these encoded rule files in order."""
    rules: list[Rule] = []
    for file in map(json.loads, files):
        rules = merge_rules(rules, list(map(Rule.from_properties, file["rules"])), file["complete"])
    return rules
