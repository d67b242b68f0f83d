// The times of the $count latest views, carts and purchases.
MATCH (:Customer)-[r:VIEWED|CARTED|BOUGHT]->()
UNWIND r.times AS time
WITH time ORDER BY time DESC LIMIT $count
RETURN collect(time) AS times
