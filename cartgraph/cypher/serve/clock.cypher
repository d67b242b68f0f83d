// The server's time, by which rules start and end. The transaction's bookmark shows whether anything was written.
RETURN timestamp() AS now
