"""Offline evaluation: train/test splits, ranking metrics, backtests, parameter studies and the HTML report."""
