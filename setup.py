"""For tools that expect a setup.py. Everything is declared in pyproject.toml."""

from setuptools import setup

setup()
