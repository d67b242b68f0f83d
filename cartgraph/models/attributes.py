"""Products described by what they are: their triples, and the words of their names."""

import numpy as np
from scipy import sparse

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.models.nearest import unit_rows


def word_matrix(graph: Graph) -> tuple[sparse.csr_array, Ids]:
    """Products by the words that two or more names share, weighted by rarity, with unit rows; and those words."""
    present, words = _words(graph)
    return unit_rows(_by_rarity(present)), Ids(words[present.sum(axis=0) > 1])


def attribute_matrix(graph: Graph) -> sparse.csr_array:
    """Products by their neighbours in triples and their names' words, weighted by rarity, with unit rows."""
    triples = graph.triples
    ends = np.concatenate([triples.subject, triples.object]), np.concatenate([triples.object, triples.subject])
    mine = (ends[0] < len(graph.products)) & (ends[1] < graph.first_customer)
    facts = _present(ends[0][mine], ends[1][mine], (len(graph.products), graph.first_customer))
    return unit_rows(_by_rarity(sparse.hstack([facts, _words(graph)[0]], format="csr")))


def _words(graph: Graph) -> tuple[sparse.csr_array, Ids]:
    rows, columns, words = graph.catalogue.words
    return _present(rows, columns, (len(graph.products), len(words))), words


def _present(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape).sign()


def _by_rarity(present: sparse.csr_array) -> sparse.csr_array:
    """Inverse document frequency. A column that one product has alone says nothing of any other, and goes."""
    having = present.sum(axis=0)
    shared = np.flatnonzero(having > 1)
    return present[:, shared] @ sparse.diags_array(np.log1p(present.shape[0] / having[shared]).astype(np.float32))
