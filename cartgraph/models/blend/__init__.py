"""`blend`, the default model: other models generate candidates, and a small neural network reranks them."""
