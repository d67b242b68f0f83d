"""A simulated shop, made from a seed, for the demo and the scale benchmarks. No accuracy claim may rest on it."""

from cartgraph.loaders.simulated.shapes import SHAPES
from cartgraph.loaders.simulated.shop import SimulatedShop, simulate

__all__ = ["SHAPES", "SimulatedShop", "simulate"]
