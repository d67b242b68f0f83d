// Mark a load as whole, and add to its rows, since a day's posts share one.
MATCH (load:CartgraphLoad {id: toString($number)})
SET load.rows = load.rows + $rows, load.state = CASE load.state WHEN 'loading' THEN 'loaded' ELSE load.state END
