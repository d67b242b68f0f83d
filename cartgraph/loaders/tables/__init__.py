"""One module for each kind of file that a shop loads, which turns its fields into a checked table in the spool."""
