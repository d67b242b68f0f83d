"""Reads and writes of published lists, merchandising rules and the control group."""
