"""Benchmarks of accuracy, speed and fault tolerance. docs/benchmarks.md has their figures."""
