"""Schema matching: which of a file's columns holds which of our fields, judged by their names and their values."""
