"""Layouts describe known exports. A built-in one is a TOML file in `builtin/`, and needs no code."""
