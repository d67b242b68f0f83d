"""A shop's knowledge graph as immutable arrays. Saved to a folder, it is a snapshot."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cartgraph.core.data import storage
from cartgraph.core.data.array_ops import is_in
from cartgraph.core.data.clock import robust_now
from cartgraph.core.data.columns import Columns, Events, Triples
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import ATTRIBUTE_LABELS, EVENT_TYPES, NEVER

SNAPSHOT_FORMAT = 2
TRIPLE_COLUMNS = ["subject_label", "subject", "predicate", "object_label", "object"]


@dataclass(frozen=True, eq=False)
class ProductTable(Columns):
    """The products' attributes, with one row for each product."""

    name: np.ndarray  # str, or ""
    price: np.ndarray  # float32, or NaN
    available: np.ndarray  # bool
    listed: np.ndarray  # bool: a catalogue names it, so it exists before any event does
    description: np.ndarray  # str, or ""

    @cached_property
    def words(self) -> tuple[np.ndarray, np.ndarray, Ids]:
        """Tokenise the names. Returns each token's product row, each token's vocabulary row, and the vocabulary."""
        found = pd.Series(self.name, dtype=object).str.casefold().str.findall(r"\w\w+").explode().dropna()
        words, rows = Ids.encode(found)
        return found.index.to_numpy(), rows, words


@dataclass(frozen=True, eq=False)
class Graph:
    """A shop's events and triples, with their ids.

    Nodes are numbered by row: first the products, then the entities, then the customers. Ids are sorted, so a graph
    does not depend on the order in which its facts were loaded.

    A training split records its time `cut` and its `hidden` pairs, so that a sampler which reads Neo4j can hide exactly
    what the arrays hide.
    """

    products: Ids
    entities: Ids  # "Label:id", for brands, categories and every other label
    customers: Ids
    predicates: Ids  # the triples' relationship types
    log: Events  # with the purchases that were later refunded, for `before`
    triples: Triples
    catalogue: ProductTable
    guest: np.ndarray  # bool, a row a customer
    cut: int = NEVER
    hidden: Pairs | None = None

    @classmethod
    def from_frames(
        cls, events: pd.DataFrame, products: pd.DataFrame | None = None, triples: pd.DataFrame | None = None
    ) -> "Graph":
        """Build a graph from validated DataFrames.

        `events` is as in `Events.from_frame`, with an optional `guest` column. `products` has `product_id` and any of
        `ProductTable`'s columns. `triples` has `TRIPLE_COLUMNS`.
        """
        products = pd.DataFrame({"product_id": []}) if products is None else products
        facts = pd.DataFrame(columns=TRIPLE_COLUMNS) if triples is None else triples
        # Both ends of every triple, the subjects and then the objects: (2 * triples,)
        labels = np.concatenate([facts["subject_label"], facts["object_label"]]).astype(object)
        ends = np.concatenate([facts["subject"], facts["object"]]).astype(object)
        is_product, is_customer = labels == "Product", labels == "Customer"
        is_entity = ~(is_product | is_customer)

        # Index the ids, and turn each end into a node row.
        named = [pd.unique(events["product_id"]), products["product_id"], ends[is_product]]
        product_ids, _ = Ids.encode(np.concatenate(named))
        customer_ids, _ = Ids.encode(np.concatenate([pd.unique(events["customer_id"]), ends[is_customer]]))
        entity_ids, entity_rows = Ids.encode(labels[is_entity] + ":" + ends[is_entity])
        nodes = np.empty(len(ends), np.int64)
        nodes[is_product] = product_ids.find(ends[is_product])
        nodes[is_entity] = len(product_ids) + entity_rows
        nodes[is_customer] = len(product_ids) + len(entity_ids) + customer_ids.find(ends[is_customer])
        predicates, predicate = Ids.encode(facts["predicate"])
        distinct = np.unique(np.stack([nodes[: len(facts)], predicate, nodes[len(facts) :]]), axis=1)

        guest = np.zeros(len(customer_ids), bool)
        if "guest" in events:
            guest[customer_ids.find(events["customer_id"][events["guest"].astype(bool)])] = True
        log = Events.from_frame(events, customer_ids, product_ids)
        catalogue = _product_table(products, product_ids)
        return cls(product_ids, entity_ids, customer_ids, predicates, log, Triples(*distinct), catalogue, guest)

    @cached_property
    def histories(self) -> Histories:
        """Every customer's events, less refunded purchases."""
        return Histories(self.customers, self.products, self.log.not_refunded())

    @property
    def events(self) -> Events:
        """The events that models learn from: `log` without the refunded purchases."""
        return self.histories.events

    @cached_property
    def now(self) -> int:
        """The time that ages are measured from, or UNDATED in a log with no times.

        It is the latest event's, outliers aside (see `robust_now`), so a few events may be later than this.
        """
        return robust_now(self.log.time)

    @property
    def first_customer(self) -> int:
        """The node row of customer 0."""
        return len(self.products) + len(self.entities)

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return self.first_customer + len(self.customers)

    @cached_property
    def relations(self) -> Ids:
        """The index of all relationship types: first the event types, in the order of their kinds, then predicates."""
        return Ids([*EVENT_TYPES, *self.predicates])

    @cached_property
    def labelled(self) -> dict[str, tuple[int, Ids]]:
        """For each label, the node row of its first node, and its nodes' ids."""
        found = {"Product": (0, self.products), "Customer": (self.first_customer, self.customers)}
        for label in ATTRIBUTE_LABELS:
            first, stop = np.searchsorted(self.entities.values, np.array([f"{label}:", f"{label};"], dtype=object))
            ids = Ids(name[len(label) + 1 :] for name in self.entities[first:stop])
            found[label] = (len(self.products) + int(first), ids)
        return found

    def target_events(self, histories: Histories) -> Histories:
        """Keep the events that a recommender should predict.

        Those are purchases or, if this shop's log has none, the strongest kind of event that it has.
        """
        return histories.where(histories.events.kind >= self.events.kind.max(initial=0))

    def triples_of(self, predicate: str) -> Triples:
        """Return the triples of one relationship type, such as IN_CATEGORY."""
        return self.triples[self.triples.predicate == self.predicates.find([predicate])[0]]

    def before(self, time: int) -> "Graph":
        """Return the graph as it was just before `time`. The catalogue and the triples have no times, and are kept."""
        log = self.log[self.log.time < time]
        log = replace(log, undone=np.where(log.undone < time, log.undone, NEVER))
        return replace(self, log=log, cut=min(time, self.cut))._drop_unused_nodes()

    def without(self, pairs: Pairs) -> "Graph":
        """Return the graph with no event, of any kind, between the person and product of each pair.

        Customers and products that appeared only in those events are dropped too.
        """
        return self.hiding(pairs)._drop_unused_nodes()

    def hiding(self, pairs: Pairs) -> "Graph":
        """Like `without`, but every node keeps its row, even one that is left with no edge."""
        person, product = pairs.known_in(self.customers, self.products)
        width = len(self.products)
        log = self.log[~is_in(self.log.person * width + self.log.product, person * width + product)]
        if self.hidden is not None:
            both = pd.concat([self.hidden.frame(), pairs.frame()])
            pairs = Pairs.from_ids(both["customer_id"], both["product_id"])
        return replace(self, log=log, hidden=pairs)

    def subsample(self, events: int) -> "Graph":
        """Keep every product, and the whole histories of just enough customers to have `events` events.

        Customers are taken in the order of their ids' hashes, so a log that has grown keeps nearly the same ones.
        """
        if len(self.log) <= events:
            return self
        order = np.argsort(pd.util.hash_array(self.customers.values, categorize=False))
        sizes = np.bincount(self.log.person, minlength=len(order))[order]
        taken = np.empty(len(order), bool)
        taken[order] = sizes.cumsum() - sizes < events
        return replace(self, log=self.log[taken[self.log.person]])._drop_unused_nodes(every_product=True)

    def _drop_unused_nodes(self, every_product: bool = False) -> "Graph":
        """Return the graph, renumbered, without the customers and unlisted products that no event or triple names.

        Their existence would leak the events that were removed. `every_product` keeps all the products.
        """
        width, first = len(self.products), self.first_customer
        keep = np.zeros(self.nodes, bool)  # (nodes,)
        keep[:width], keep[width:first] = self.catalogue.listed | every_product, True
        for rows in (self.log.product, first + self.log.person, self.triples.subject, self.triples.object):
            keep[rows] = True
        # Each old row's new number.
        node = np.cumsum(keep) - 1  # (nodes,)
        customer = np.cumsum(keep[first:]) - 1  # (customers,)
        # Sessions are renumbered without gaps, and -1 stays -1.
        session = np.unique(np.append(self.log.session, -1), return_inverse=True)[1][:-1] - 1  # (events,)
        return replace(
            self,
            products=self.products if keep[:width].all() else Ids(self.products[keep[:width]]),
            customers=Ids(self.customers[keep[first:]]),
            log=replace(self.log, person=customer[self.log.person], product=node[self.log.product], session=session),
            triples=replace(self.triples, subject=node[self.triples.subject], object=node[self.triples.object]),
            catalogue=self.catalogue if keep[:width].all() else self.catalogue[keep[:width]],
            guest=self.guest[keep[first:]],
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the contents, which is equal for two graphs with the same facts."""
        digest = hashlib.sha256()
        with spinner("Fingerprinting the graph"):
            for table in (self.log, self.triples, self.catalogue):
                for cells in table.arrays().values():
                    digest.update(json.dumps(cells.tolist()).encode() if cells.dtype == object else cells.tobytes())
            for ids in (self.products, self.entities, self.customers, self.predicates):
                digest.update(json.dumps(ids.values.tolist()).encode())
        return digest.hexdigest()[:16]

    def save(self, folder: Path) -> None:
        """Write the graph to `folder` as a snapshot."""
        plain = {name: getattr(self, name) for name in ("products", "entities", "customers", "predicates", "guest")}
        tables = {name: getattr(self, name).arrays() for name in ("log", "triples", "catalogue")}
        storage.save(folder, "snapshot", SNAPSHOT_FORMAT, plain | tables)

    @classmethod
    def load(cls, folder: Path) -> "Graph":
        """Read the snapshot in `folder`."""
        parts = storage.load(folder, "snapshot", SNAPSHOT_FORMAT)
        parts["catalogue"].setdefault("description", np.full(len(parts["products"]), "", object))  # new in format 2
        for name, table in (("log", Events), ("triples", Triples), ("catalogue", ProductTable)):
            parts[name] = table(**parts[name])
        return cls(**parts)


def _product_table(products: pd.DataFrame, ids: Ids) -> ProductTable:
    """Arrange a DataFrame of products by the rows of `ids`, with defaults for whatever it does not give."""
    rows = ids.find(products["product_id"])

    def column(name: str, default: object, dtype: type) -> np.ndarray:
        """Return one attribute for every product, with `default` wherever the DataFrame gives no value."""
        values: np.ndarray = np.full(len(ids), default, dtype)
        if name in products:
            given = products[name].notna().to_numpy()
            values[rows[given]] = products[name][given].to_numpy(dtype)
        return values

    listed = column("listed", False, bool) if "listed" in products else is_in(np.arange(len(ids)), rows)
    return ProductTable(
        name=column("name", "", object),
        price=column("price", np.nan, np.float32),
        available=column("available", True, bool),
        listed=listed,
        description=column("description", "", object),
    )
