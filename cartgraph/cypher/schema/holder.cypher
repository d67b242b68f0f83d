// Who holds the writers' lock on this database. The first row is the holder, and any others are waiting.
SHOW TRANSACTIONS YIELD database, metaData, startTime, status
WHERE metaData.cartgraph_writer IS NOT NULL AND database = $database AND NOT status STARTS WITH 'Terminated'
RETURN metaData.cartgraph_writer AS holder, toString(datetime(startTime)) AS since
ORDER BY since
