"""TF-IDF vectors of products, from their triples and the words of their names."""

import numpy as np
from scipy import sparse

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.models.nearest import unit_rows


def word_matrix(graph: Graph) -> tuple[sparse.csr_array, Ids]:
    """Return the [products, words] TF-IDF matrix of the words that two or more names share, and those words."""
    present, words = _words(graph)
    return unit_rows(_idf_weighted(present)), Ids(words[present.sum(axis=0) > 1])


def attribute_matrix(graph: Graph) -> sparse.csr_array:
    """Return the TF-IDF matrix of products by their triples' neighbours and their names' words, with unit rows."""
    triples = graph.triples
    ends = np.concatenate([triples.subject, triples.object]), np.concatenate([triples.object, triples.subject])
    of_product = (ends[0] < len(graph.products)) & (ends[1] < graph.first_customer)
    facts = _indicator_matrix(ends[0][of_product], ends[1][of_product], (len(graph.products), graph.first_customer))
    return unit_rows(_idf_weighted(sparse.hstack([facts, _words(graph)[0]], format="csr")))


def _words(graph: Graph) -> tuple[sparse.csr_array, Ids]:
    """Return the 0/1 matrix of products by the words of their names, and the words."""
    rows, columns, words = graph.catalogue.words
    return _indicator_matrix(rows, columns, (len(graph.products), len(words))), words


def _indicator_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Return a sparse 0/1 matrix with a 1 at each given row and column."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape).sign()


def _idf_weighted(present: sparse.csr_array) -> sparse.csr_array:
    """Weight each column by its inverse document frequency, and drop those that only one product has."""
    frequency = present.sum(axis=0)
    shared = np.flatnonzero(frequency > 1)
    return present[:, shared] @ sparse.diags_array(np.log1p(present.shape[0] / frequency[shared]).astype(np.float32))
