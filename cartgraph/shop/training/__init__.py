"""The training workflow: backtest models, fit one, and publish its lists."""
