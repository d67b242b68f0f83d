"""Product records, the matching of order lines to the catalogue, and the detection of fees."""
