"""`python -m cartgraph`."""

from cartgraph.cli import main

main(prog_name="cartgraph")
