"""The graph's triples as sparse matrices: products in categories, and customers in segments."""

import numpy as np
from scipy.sparse import csr_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids


def membership_matrix(graph: Graph, subject: str, predicate: str, group: str) -> csr_array:
    """The nodes of one label by those of another: 1 where the predicate joins them."""
    (first_row, rows), (first_column, columns) = graph.labelled[subject], graph.labelled[group]
    facts = graph.triples_of(predicate)
    row, column = facts.subject - first_row, facts.object - first_column
    joined = (row >= 0) & (row < len(rows)) & (column >= 0) & (column < len(columns))
    return csr_array((np.ones(joined.sum(), np.float32), (row[joined], column[joined])), (len(rows), len(columns)))


def segments(graph: Graph) -> csr_array:
    return membership_matrix(graph, "Customer", "IN_SEGMENT", "Segment")


def rows_for(people: Ids, customers: Ids, matrix: csr_array) -> csr_array:
    """The row of `matrix`, which has one a customer, for each of the people. A stranger's is empty."""
    rows = customers.rows_of(people)
    known = np.flatnonzero(rows >= 0)
    found = matrix[rows[known]].tocoo()
    return csr_array((found.data, (known[found.row], found.col)), (len(people), matrix.shape[1]))
