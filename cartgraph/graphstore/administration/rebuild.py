"""The precondition and the importer's options for `Server.rebuild`, which replaces the managed server's files."""

from collections.abc import Sequence

from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store

# With these options and fully quoted CSV, the offline importer stores the same values as a write over Bolt would.
AS_BOLT = ("--multiline-fields=true", "--array-delimiter=U+001F", "--legacy-style-quoting=false")


def holds_only(store: Store, labels: Sequence[str]) -> bool:
    """Whether every node has one of these labels and every index is ours, so that a rebuild loses nothing else."""
    return not store.read(query("schema/others"), labels=list(labels)) and not store.read(
        query("schema/others_indexes")
    )
