// Mark a load as finished. $rows is added to its count, since a day's posts share one load.
MATCH (load:CartgraphLoad {id: toString($number)})
SET load.rows = load.rows + $rows, load.state = CASE load.state WHEN 'loading' THEN 'loaded' ELSE load.state END
