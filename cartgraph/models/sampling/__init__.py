"""Neighbour sampling for graph neural networks, and the message-passing blocks cut from a sample."""
