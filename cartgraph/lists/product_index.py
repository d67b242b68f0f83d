"""The product index: what lists need to know about the whole graph, without naming any customer.

`publish` builds and saves it, so that live lists and stored lists rest on the same figures.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cartgraph.core.data import storage
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import Model
from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import DAY, PURCHASE, UNDATED
from cartgraph.lists.complements import LEARNED, PAGE_EVENTS, complement_links
from cartgraph.lists.links import Links
from cartgraph.lists.product_features import ContentEncoder
from cartgraph.lists.product_tokens import tokenise
from cartgraph.lists.ranking import GroupCap
from cartgraph.lists.similarity import CONTENT_ONLY, ProductSimilarity, fit_similarity, product_embeddings
from cartgraph.lists.sources import StaticRanking
from cartgraph.models.interest import interaction_matrix

INDEX_FORMAT = 2
# More "bought together" and "also viewed" links are kept than are published, for requests with filters.
PARTNER_DEPTH = 50
TRENDING_DAYS, TRENDING_HALF_LIFE = 28, 7
# How a reason speaks of an attribute. A price range says too little to be a reason.
PHRASES = {"Brand": "by", "Category": "in", "Tag": "tagged", "Entity": "linked to"}


@dataclass(frozen=True, eq=False)
class ProductIndex:
    """The product-to-product lists and the products' statistics. Arrays have a row per product."""

    products: Ids
    names: np.ndarray  # str: the name, or else the id
    now: int
    available: np.ndarray  # bool, when the index was built
    buyers: np.ndarray
    trending: np.ndarray
    category: np.ndarray  # a number for its first category, or -1
    similarity: ProductSimilarity
    encoder: ContentEncoder | None  # of `similarity.content`; an index of format 1 has none
    length: int  # how many of each product's links are published
    bought_with: Links
    viewed_with: Links
    similar: Links
    attributes: Links  # to rows of `phrases`, the rarest first
    phrases: np.ndarray  # str: "by Acme"

    @classmethod
    def build(
        cls,
        graph: Graph,
        model: Model,
        length: int,
        rankers: Mapping[str, str] | None = None,
        previous: "ProductIndex | None" = None,
        stale: np.ndarray | None = None,
    ) -> "ProductIndex":
        """Index a whole graph. `rankers` names, by kind of product page, a baseline to rank it in place of LEARNED.

        Given a `previous` index, only the products in the mask `stale` are ranked again, and those whose lists have
        lost a product. The others keep their links.
        """
        rankers, names = rankers or {}, graph.catalogue.name
        anchors, kept = (None, {}) if previous is None or stale is None else previous._reusable_links(graph, stale)

        def partners(page: str, source: str) -> Links:
            """Rank each product's partners for the `page` "together" or "also_viewed".

            `source` names the matching field of the previous index, whose links are reused for unchanged products.
            """
            ranker, depth = rankers.get(page, LEARNED), max(PARTNER_DEPTH, length)
            event, embeddings = PAGE_EVENTS[page], product_embeddings(graph, model)
            return complement_links(graph, event, depth, length, [ranker], anchors, kept.get(source), embeddings)[
                ranker
            ]

        with spinner("Relating products"):
            bought_with, viewed_with = partners("together", "bought_with"), partners("also_viewed", "viewed_with")
            encoder, similarity = fit_similarity(graph, model)
        if rankers.get("similar") == CONTENT_ONLY:
            similarity = similarity.content_only()
        similar = similarity.links(graph.catalogue.available, length, anchors)
        category = np.full(len(names), -1)
        filed = graph.triples_of("IN_CATEGORY")[::-1]
        category[filed.subject] = filed.object
        attributes, phrases = _attributes(graph)
        return cls(
            products=graph.products,
            names=np.where(names == "", graph.products.values, names),
            now=graph.now,
            available=graph.catalogue.available,
            buyers=interaction_matrix(graph.histories, graph.now, weights=(0, 0, 1)).sum(axis=0),
            trending=_trending(graph),
            category=category,
            similarity=similarity,
            encoder=encoder,
            length=length,
            bought_with=bought_with,
            viewed_with=viewed_with,
            similar=Links.merged([kept["similar"], similar]) if kept else similar,
            attributes=attributes,
            phrases=phrases,
        )

    def _reusable_links(self, graph: Graph, stale: np.ndarray) -> tuple[np.ndarray, dict[str, Links]]:
        """Decide which of this index's links can be reused for a newer graph.

        Returns the rows of the products to rank again, which are those in the mask `stale` and those whose published
        lists hold a product no longer on sale, and the other products' links by source. All rows are the newer graph's.
        """
        row = graph.products.rows_of(self.products)
        on_sale = np.append(graph.catalogue.available, False)[row]
        stale = np.append(stale, True)  # the last is row -1: a product that is gone
        for links in self.published.values():
            stale[row[links.owner[~on_sale[links.target]]]] = True
        kept = {}
        for source in self.published:
            links = getattr(self, source)
            links = links[~stale[row[links.owner]] & on_sale[links.target]]
            kept[source] = replace(links, owner=row[links.owner], target=row[links.target])
        return np.flatnonzero(stale[:-1]), kept

    @cached_property
    def published(self) -> dict[str, Links]:
        """The fields `bought_with`, `viewed_with` and `similar` by name, cut to the length that is published."""
        return {name: getattr(self, name).first(self.length) for name in ("bought_with", "viewed_with", "similar")}

    @cached_property
    def top_lists(self) -> dict[str, StaticRanking]:
        """The shop-wide rankings "trending" and "best_seller", in the order in which they pad a list that is short."""
        return {
            "trending": StaticRanking.by(self.products, self.trending),
            "best_seller": StaticRanking.by(self.products, self.buyers),
        }

    def fallbacks(self, products: Ids) -> dict[str, StaticRanking]:
        """Return the sources that fill a short list, by name: the top lists, and then all of `products`.

        `products` may include some that are newer than this index.
        """
        return {**self.top_lists, "catalogue": StaticRanking(products, np.zeros(len(products)))}

    @property
    def popularity(self) -> np.ndarray:
        """Each product's share of all interest, on a logarithmic scale from 0 to 1."""
        return self.similarity.popularity

    def related(self, source: str, product: int) -> StaticRanking:
        """Rank the products related to the one in this row. `source` is similar, bought_with or viewed_with."""
        if source == "similar":
            return StaticRanking.by(self.products, self.similarity.to(product))
        links, _ = getattr(self, source).of(np.array([product]))
        return StaticRanking(Ids(self.products[links.target]), links.score)

    def cap(self, products: Ids, most: int | None) -> GroupCap | None:
        """Return a cap of `most` products per category for lists drawn from `products`, or None if `most` is None."""
        return None if most is None else GroupCap(most, np.append(self.category, -1)[self.products.rows_of(products)])

    def links_of_new_products(self, new: Graph) -> tuple[Ids, Links]:
        """Find the `similar` links of products that are newer than this index. Old and new products are candidates.

        `new` is a graph of just those products and their triples. Returns the ids of all products, old and then new,
        and the links, whose rows point into those ids.
        """
        rows = np.flatnonzero(self.products.rows_of(new.products) < 0)
        products = Ids(np.append(self.products.values, new.products[rows]))
        if self.encoder is None:
            return products, self.similar[:0]
        tokens, prices = tokenise(new), new.catalogue.price
        content = self.encoder.extended(ContentEncoder.fit(tokens, prices)).encode(tokens, len(prices))
        similarity = self.similarity.extended(content[rows], prices[rows])
        available = np.append(self.available, new.catalogue.available[rows])
        return products, similarity.links(available, self.length, np.arange(len(self.products), len(products)))

    def save(self, folder: Path) -> None:
        """Write the index to a folder. On disk, and on the `Cartgraph` node, it is called `evidence`."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        parts |= {name: vars(part) for name, part in parts.items() if is_dataclass(part)}
        storage.save(folder, "evidence", INDEX_FORMAT, parts)

    @classmethod
    def load(cls, folder: Path) -> "ProductIndex":
        """Read the index that `save` wrote, in this format or in format 1."""
        parts = storage.load(folder, "evidence", INDEX_FORMAT)
        if old := parts.pop("likeness", None):
            size = len(parts["products"])
            similarity = ProductSimilarity(old["attributes"], old["vectors"], old["popularity"], np.full(size, np.nan))
            parts |= {"similarity": similarity, "encoder": None, "available": np.ones(size, bool)}
        else:
            parts["similarity"] = ProductSimilarity(**parts["similarity"])
            parts["encoder"] = ContentEncoder(**parts["encoder"])
        parts |= {name: Links(**part) for name, part in parts.items() if isinstance(part, dict)}
        return cls(**parts)


def _trending(graph: Graph) -> np.ndarray:
    """Return each product's time-decayed popularity.

    A log with no times has no trend, so the result is zeros and best sellers stand in. If it has no purchases either,
    there are no best sellers, and the result is plain popularity.
    """
    events = graph.events
    if graph.now == UNDATED and (events.kind == PURCHASE).any():
        return np.zeros(len(graph.products), np.float32)
    recent = graph.histories.where(events.time >= graph.now - TRENDING_DAYS * DAY)
    return interaction_matrix(recent, graph.now, TRENDING_HALF_LIFE).sum(axis=0)


def _attributes(graph: Graph) -> tuple[Links, np.ndarray]:
    """Return links from products to the attributes that a reason may name, and a phrase for each entity.

    A phrase is like "by Acme". An attribute qualifies if at least two products share it, but at most half of them.
    """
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
