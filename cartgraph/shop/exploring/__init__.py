"""The exploring workflow: neighbourhoods and exports of the graph for other tools."""
