// Delete our nodes.
MATCH (node:`Ours`)
CALL (node) { DETACH DELETE node } IN TRANSACTIONS OF 20000 ROWS
