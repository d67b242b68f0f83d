"""The second half of `load aliases`: one node for each person and each product, whatever ids they came under."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cartgraph.core.runtime.progress import progress, spinner
from cartgraph.graphstore import aliases
from cartgraph.graphstore.connection.store import pages
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.writers.customer_merges import merge_customers
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.report import LoadReport, some_of
from cartgraph.loaders.tables.aliases import Group, groups
from cartgraph.shop.ingest.product_writer import ProductWriter
from cartgraph.shop.workspace import Workspace

IDS_A_MERGE = 2000


def store_aliases(workspace: Workspace, spool: Spool, _: Sequence[StagedSource], report: LoadReport) -> LoadReport:
    store, changed, notes = workspace.store, False, []
    for kind in ("customer", "product"):
        stated = set(spool.rows("SELECT old, new FROM aliases WHERE sort = $kind AND old != new", kind=kind))
        if not stated:
            continue
        with spinner("Storing aliases"):
            known = aliases.connected(store, kind, {id for statement in stated for id in statement})
            found = list(groups(stated | known, kind))
            meanings = {id: meant for group in found for id, meant in group.meanings.items()}
            # They are stored before anything moves, so that a load which was killed finds the rest to move again.
            aliases.write(store, kind, sorted(stated - known), meanings)
        changed |= bool(stated - known)
        if kind == "product":
            catalogue = ProductWriter(store, spool.settings)
            changed |= catalogue.merge({id: meant for id, meant in meanings.items() if id != meant})
            catalogue.tidy()
            absent = set(meanings.values()) - catalogue.directory.find_any(list(set(meanings.values()))).keys()
        else:
            with progress("Merging customers", len(meanings)) as advance:
                for batch in _batches(found):
                    changed |= merge_customers(store, batch)
                    advance(len(batch))
            ends = pages(list(set(meanings.values())))
            absent = {id for page in ends for id in list_reader.missing(store, "Customer", page)}
        if unmet := sorted({alias for alias, _ in stated if meanings[alias] in absent}):
            notes.append(f"Kept for later, since no {kind} in the graph has either id yet: {some_of(unmet)}.")
        if shared := sorted(id for group in found for id in group.shared):
            notes.append(f"Left apart, since each is an alias of two or more different people: {some_of(shared)}.")
    return replace(report, changed=changed, notes=notes)


def _batches(found: Sequence[Group]) -> Iterator[dict[str, str]]:
    batch: dict[str, str] = {}
    for group in found:
        batch |= group.meanings
        if len(batch) >= IDS_A_MERGE or group is found[-1]:
            yield batch
            batch = {}
