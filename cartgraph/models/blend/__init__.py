"""`blend`: other models find candidates, and LightGBM ranks them."""
