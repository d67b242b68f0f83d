"""The verbs, a module each: the one place that wires the other folders together."""
