"""What lists need to know of the whole graph. `publish` works it out and saves it, so live lists see the same."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from cartgraph.core.data import storage
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import Model
from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import DAY, PURCHASE, UNDATED, VIEW
from cartgraph.lists.links import Links, partner_links
from cartgraph.lists.ranking import GroupCap
from cartgraph.lists.similarity import ProductSimilarity
from cartgraph.lists.sources import StaticRanking
from cartgraph.models.interest import interaction_matrix

INDEX_FORMAT = 1
# Partners are kept deeper than they are published, for requests with filters.
PARTNERS = 50
TRENDING_DAYS, TRENDING_HALF_LIFE = 28, 7
# How a reason speaks of an attribute. A price range says too little to be a reason.
PHRASES = {"Brand": "by", "Category": "in", "Tag": "tagged", "Entity": "linked to"}


@dataclass(frozen=True, eq=False)
class ProductIndex:
    """Arrays have a row a product. Nothing here names a customer."""

    products: Ids
    names: np.ndarray  # str: the name, or else the id
    now: int
    buyers: np.ndarray
    trending: np.ndarray
    category: np.ndarray  # a number for its first category, or -1
    likeness: ProductSimilarity
    length: int  # how many of each product's links are published
    bought_with: Links
    viewed_with: Links
    similar: Links
    attributes: Links  # to rows of `phrases`, the rarest first
    phrases: np.ndarray  # str: "by Acme"

    @classmethod
    def build(cls, graph: Graph, model: Model, length: int) -> "ProductIndex":
        with spinner("Relating products"):
            names, likeness = graph.catalogue.name, ProductSimilarity.of(graph, model)
            bought_with, viewed_with = (partner_links(graph, kind, max(PARTNERS, length)) for kind in (PURCHASE, VIEW))
        category = np.full(len(names), -1)
        filed = graph.triples_of("IN_CATEGORY")[::-1]
        category[filed.subject] = filed.object
        attributes, phrases = _attributes(graph)
        return cls(
            products=graph.products,
            names=np.where(names == "", graph.products.values, names),
            now=graph.now,
            buyers=interaction_matrix(graph.histories, graph.now, weights=(0, 0, 1)).sum(axis=0),
            trending=_trending(graph),
            category=category,
            likeness=likeness,
            length=length,
            bought_with=bought_with,
            viewed_with=viewed_with,
            similar=likeness.links(graph.catalogue.available, length),
            attributes=attributes,
            phrases=phrases,
        )

    @cached_property
    def published(self) -> dict[str, Links]:
        """The products' lists that are edges in the graph, by the name of their source."""
        return {name: getattr(self, name).first(self.length) for name in ("bought_with", "viewed_with", "similar")}

    @cached_property
    def top_lists(self) -> dict[str, StaticRanking]:
        """The whole shop's lists, in the order in which they fill a short list."""
        return {
            "trending": StaticRanking.by(self.products, self.trending),
            "best_seller": StaticRanking.by(self.products, self.buyers),
        }

    def fallbacks(self, products: Ids) -> dict[str, StaticRanking]:
        """The charts, and then the rest of `products`, which may be newer than this index."""
        return {**self.top_lists, "catalogue": StaticRanking(products, np.zeros(len(products)))}

    @property
    def popularity(self) -> np.ndarray:
        """Each product's share of all interest, on a logarithmic scale from 0 to 1."""
        return self.likeness.popularity

    def related(self, source: str, product: int) -> StaticRanking:
        """Rank the products related to the one in this row. `source` is similar, bought_with or viewed_with."""
        if source == "similar":
            return StaticRanking.by(self.products, self.likeness.to(product))
        links, _ = getattr(self, source).of(np.array([product]))
        return StaticRanking(Ids(self.products[links.target]), links.score)

    def cap(self, products: Ids, most: int | None) -> GroupCap | None:
        return None if most is None else GroupCap(most, np.append(self.category, -1)[self.products.rows_of(products)])

    def save(self, folder: Path) -> None:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        parts |= {name: vars(part) for name, part in parts.items() if isinstance(part, Links | ProductSimilarity)}
        storage.save(folder, "evidence", INDEX_FORMAT, parts)

    @classmethod
    def load(cls, folder: Path) -> "ProductIndex":
        parts = storage.load(folder, "evidence", INDEX_FORMAT)
        parts["likeness"] = ProductSimilarity(**parts["likeness"])
        parts |= {name: Links(**part) for name, part in parts.items() if isinstance(part, dict)}
        return cls(**parts)


def _trending(graph: Graph) -> np.ndarray:
    """Recent interest. A log with no times has no trend, and best sellers stand in, if anything has sold."""
    events = graph.events
    if graph.now == UNDATED and (events.kind == PURCHASE).any():
        return np.zeros(len(graph.products), np.float32)
    recent = graph.histories.where(events.time >= graph.now - TRENDING_DAYS * DAY)
    return interaction_matrix(recent, graph.now, TRENDING_HALF_LIFE).sum(axis=0)


def _attributes(graph: Graph) -> tuple[Links, np.ndarray]:
    """The attributes that two or more products share, but not most, and a phrase for each of the graph's entities."""
    width = len(graph.products)
    phrases = np.full(len(graph.entities), "", object)
    for label, words in PHRASES.items():
        first, ids = graph.labelled[label]
        names = [id.rpartition(" > ")[2] for id in ids] if label == "Category" else ids
        phrases[first - width : first - width + len(ids)] = [f"{words} {name}" for name in names]
    facts = graph.triples
    facts = facts[(facts.subject < width) & (facts.object >= width) & (facts.object < graph.first_customer)]
    entity = facts.object - width
    having = np.bincount(entity)[entity]
    telling = (having > 1) & (having <= width / 2) & (phrases[entity] != "")
    return Links.ranked(facts.subject[telling], entity[telling], 1 / having[telling]), phrases
