"""Turn products' names, descriptions and attributes into tokens, in any language and with no dictionary."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.data.array_ops import rank_in_group
from cartgraph.core.data.graph import Graph
from cartgraph.lists.links import category_ancestors

NAME_WORDS, DESCRIPTION_WORDS = 30, 40  # only the first words count; a description says first what the product is
# Scripts without spaces. Each character is taken as a word, so that pairs of words stand in for their real ones.
UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])"
ENDING = 5  # letters


def tokenise(graph: Graph) -> pd.DataFrame:
    """Return a row for each distinct token of each product.

    The columns are `product` (its row), `field`, `token` and `position`, which runs from -0.5 at the start of a name
    to 0.5 at its end. A token starts with its field, so that it means one thing across all fields.
    """
    name = _words(graph.catalogue.name, NAME_WORDS)
    fields = {
        "word": name,
        "word pair": _word_pairs(name),
        "word ending": _word_endings(name),
        "description": _words(graph.catalogue.description, DESCRIPTION_WORDS).assign(position=0.0),
        "category": _categories(graph),
        "attribute": _attributes(graph),
    }
    tables = [rows.assign(field=field, token=f"{field}:" + rows["token"]) for field, rows in fields.items()]
    return pd.concat(tables, ignore_index=True).drop_duplicates(["product", "token"], ignore_index=True)


def _token_table(product: np.ndarray, token: object, position: np.ndarray | float = 0.0) -> pd.DataFrame:
    """Return a token table with the columns `product`, `token` and `position`."""
    return pd.DataFrame({"product": product, "token": pd.array(token, "string[pyarrow]"), "position": position})


def _words(texts: np.ndarray, most: int) -> pd.DataFrame:
    """Return a token table of the first `most` words of each text, in lower case, without digits or a plural s."""
    lower = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC"))
    lists = pc.split_pattern_regex(pc.replace_substring_regex(lower, UNSPACED, r" \1 "), r"[^\pL\pM]+", max_splits=most)
    words, product = pc.list_flatten(lists), pc.list_parent_indices(lists).to_numpy()
    kept = (rank_in_group(product) < most) & (pc.utf8_length(words).to_numpy() > 0)
    words, product = pc.replace_substring_regex(words.filter(kept), r"^(...+)s$", r"\1"), product[kept]
    return _token_table(product, words, (rank_in_group(product) + 0.5) / np.bincount(product)[product] - 0.5)


def _word_pairs(words: pd.DataFrame) -> pd.DataFrame:
    """Return the bigrams of neighbouring words, since a "cake stand" is neither a cake nor any other stand."""
    following = words.groupby("product")[["token", "position"]].shift(-1)
    position = (words["position"] + following["position"]) / 2
    return words.assign(token=words["token"] + " " + following["token"], position=position).dropna()


def _word_endings(words: pd.DataFrame) -> pd.DataFrame:
    """Take the last letters of longer words, which a compound such as "Kaffeetasse" shares with "Teetasse"."""
    long = words[words["token"].str.len() >= ENDING]
    return long.assign(token=long["token"].str[-ENDING:])


def _categories(graph: Graph) -> pd.DataFrame:
    """Each product's categories, and all the categories above them."""
    product, category = category_ancestors(graph).nonzero()
    return _token_table(product, graph.labelled["Category"][1][category])


def _attributes(graph: Graph) -> pd.DataFrame:
    """Each product's other neighbours in the triples: its brands, tags, entities and related products."""
    triples = graph.triples
    product, node = np.append(triples.subject, triples.object), np.append(triples.object, triples.subject)
    kept = (product < len(graph.products)) & (node < graph.first_customer)
    for label in ("Category", "PriceRange"):  # which count in other ways
        first, ids = graph.labelled[label]
        kept &= (node < first) | (node >= first + len(ids))
    return _token_table(product[kept], np.append(graph.products.values, graph.entities.values)[node[kept]])
