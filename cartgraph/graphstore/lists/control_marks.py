"""Stores the A/B test's control group as a `control` property on its customers, so that Cypher queries can see it."""

from collections.abc import Sequence

from cartgraph.core.runtime.progress import spinner
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages


def mark(store: Store, customers: Sequence[str], control: bool = True) -> None:
    """Put customers in the control group, or take them out."""
    for page in pages(customers):
        store.write(query("holdout/set"), ids=page, control=control or None)


def members(store: Store) -> set[str]:
    """Read the ids of the whole control group."""
    return set(store.read(query("holdout/members"))[0]["ids"])


def shoppers(store: Store, since: int, until: int) -> tuple[list[str], list[str]]:
    """Read every customer with an event before `until`, and those of them who bought something from `since` on."""
    with spinner("Finding shoppers"):
        [(everyone, buyers)] = store.read(query("holdout/shoppers"), since=since, until=until)
    return everyone, buyers
