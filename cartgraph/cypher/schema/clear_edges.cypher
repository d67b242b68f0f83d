// Delete our nodes' relationships. A best seller has too many to go with it in one transaction.
MATCH (:`Ours`)-[edge]->()
CALL (edge) { DELETE edge } IN TRANSACTIONS OF 20000 ROWS
