"""Replaces the managed server's files, for a large first import or a clean restore. The server restarts."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cartgraph.core.errors import DatabaseError
from cartgraph.cypher import query
from cartgraph.graphstore.schema import CLAIM_ID, CLAIM_LABEL, FORMAT
from cartgraph.graphstore.server import Server
from cartgraph.graphstore.store import Store

if TYPE_CHECKING:
    from cartgraph.core.settings.database import DatabaseSettings

# With these, and fully quoted CSV, the importer stores what Bolt would.
AS_BOLT = ("--multiline-fields=true", "--array-delimiter=U+001F", "--legacy-style-quoting=false")


def holds_only(store: Store, labels: Sequence[str]) -> bool:
    """Whether every node has one of these labels, and every index is ours: new files would then lose nothing else."""
    return not store.read(query("schema/others"), labels=list(labels)) and not store.read(
        query("schema/others_indexes")
    )


def is_blank(store: Store) -> bool:
    """Whether the database holds nothing but our claim, so that `import_offline` can be used."""
    return holds_only(store, [CLAIM_LABEL])


def import_offline(
    store: Store, server: Server, settings: "DatabaseSettings", folder: Path, arguments: Sequence[str]
) -> None:
    """Fill a blank database with Neo4j's offline importer. `arguments` name files relative to `folder`.

    Afterwards the database is claimed and has its constraints, and the caller still holds the writers' lock.
    """
    with store.writing("import"):
        if not is_blank(store):
            raise DatabaseError("The offline importer would overwrite what the database holds; load over Bolt instead.")
        (folder / "claim.csv").write_text(f"id:ID({CLAIM_LABEL}),format:long\n{CLAIM_ID},{FORMAT}\n", encoding="utf-8")
        server.rebuild(settings, [*AS_BOLT, f"--nodes={CLAIM_LABEL}=claim.csv", *arguments], folder)
        store.take_lock()
