"""The graph's triples as sparse matrices: products in categories, and customers in segments."""

import numpy as np
from scipy.sparse import csr_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids


def membership_matrix(graph: Graph, subject: str, predicate: str, group: str) -> csr_array:
    """Return a 0/1 matrix that says which nodes belong to which groups, such as products to categories.

    The rows are the nodes labelled `subject`, and the columns those labelled `group`. A cell is 1 where a triple with
    this `predicate` joins the two.
    """
    (first_row, rows), (first_column, columns) = graph.labelled[subject], graph.labelled[group]
    facts = graph.triples_of(predicate)
    row, column = facts.subject - first_row, facts.object - first_column
    joined = (row >= 0) & (row < len(rows)) & (column >= 0) & (column < len(columns))
    return csr_array((np.ones(joined.sum(), np.float32), (row[joined], column[joined])), (len(rows), len(columns)))


def segments(graph: Graph) -> csr_array:
    """Return the 0/1 matrix of customers by segments."""
    return membership_matrix(graph, "Customer", "IN_SEGMENT", "Segment")


def rows_for(people: Ids, customers: Ids, matrix: csr_array) -> csr_array:
    """Select each person's row from a matrix with a row for each customer. An unknown person's is empty."""
    rows = customers.rows_of(people)
    known = np.flatnonzero(rows >= 0)
    found = matrix[rows[known]].tocoo()
    return csr_array((found.data, (known[found.row], found.col)), (len(people), matrix.shape[1]))
