"""How good a model's lists are: splits, metrics, studies and the report."""
