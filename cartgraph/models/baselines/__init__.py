"""What a shop would use without cartgraph."""
