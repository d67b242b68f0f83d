"""Change detection for servers that keep lists in memory.

Neo4j's bookmark names the last transaction that was committed, by any process. One trivial query therefore shows
whether anything has been written, and writers need not announce themselves.
"""

from collections.abc import Hashable
from typing import NamedTuple

from neo4j import Bookmarks

from cartgraph.core.errors import DatabaseError, ModelError
from cartgraph.core.vocabulary import NEVER
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.lists.list_reader import NOT_PUBLISHED, PUBLICATION_KEYS, Publication


class Position(NamedTuple):
    """The database's last committed transaction, as bookmarks, and the time on its clock."""

    bookmarks: Bookmarks | None  # None when they are not known
    now: int

    @property
    def transaction(self) -> Hashable:
        """A value that stays the same for as long as nothing is written."""
        return self.bookmarks.raw_values if self.bookmarks else object()


class CatalogueState(NamedTuple):
    """The values that show whether a server's cached products, rules and stored lists are still current."""

    publication: Publication
    changed: str  # differs after every load that changes products or rules
    products: int
    next_rule_change: int  # when a rule next starts or ends
    unloads: int  # how many `unload` commands the shop has seen


def read_position(store: Store) -> Position:
    """Read the database's last transaction and its clock, in a single round trip.

    A failure is not retried here: it counts as a change, and `read_catalogue_state` then retries or reports it.
    """
    try:
        with store.session() as session:  # in write mode, so that a cluster's leader answers
            [now] = session.run(query("serve/clock")).value()
            return Position(session.last_bookmarks(), now)
    except DatabaseError:
        return Position(None, 0)


def read_catalogue_state(store: Store, position: Position) -> CatalogueState:
    """Read the `CatalogueState`, or raise ModelError if nothing is published.

    It first waits for the transaction at `position`, which may have been committed but not yet applied.
    """
    with store.session(bookmarks=position.bookmarks) as session:
        records = session.execute_read(lambda tx: list(tx.run(query("serve/state"), keys=PUBLICATION_KEYS)))
    for publication, changed, products, next_rule_change, unloads in records:
        return CatalogueState(Publication(*publication), changed, products, next_rule_change or NEVER, unloads)
    raise ModelError(NOT_PUBLISHED)


def read_unavailable(store: Store) -> frozenset[str]:
    """Read the ids of the products that are off sale."""
    return frozenset(store.read(query("serve/unavailable"))[0]["ids"])
