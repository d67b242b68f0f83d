"""The report of a load: what it read, stored and skipped."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cartgraph.core.rules import ACTIONS
from cartgraph.core.spreadsheet import escape_formula
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource

KEPT_FILES = 20
COUNTS = {
    "events": """SELECT count(*) FILTER (kind = 0) AS views, count(*) FILTER (kind = 1) AS carts,
        count(*) FILTER (kind = 2) AS purchases, count(*) FILTER (kind = 3) AS refunds,
        count(DISTINCT customer_id) FILTER (NOT guest) AS customers,
        count(DISTINCT customer_id) FILTER (guest) AS guests, count(DISTINCT product_id) AS products FROM events""",
    "products": "SELECT count(DISTINCT product_id) AS products FROM products",
    "customers": "SELECT count(DISTINCT customer_id) AS customers FROM customers",
    "triples": """SELECT count(DISTINCT (subject, type, object)) AS triples, count(DISTINCT type) AS predicates
        FROM triples""",
    "aliases": """SELECT count(DISTINCT old) FILTER (sort = 'customer') AS customers,
        count(DISTINCT old) FILTER (sort = 'product') AS products FROM aliases""",
    "rules": f"SELECT {', '.join(f'count(*) FILTER (verb = {one!r}) AS {one}s' for one in ACTIONS)} FROM rules",
}


@dataclass(frozen=True)
class FileReport:
    """How one source was understood. Each of its columns is in `mapping` or in `ignored`."""

    name: str
    layout: str
    mapping: dict[str, str]  # field -> the columns that it comes from
    read: int
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # such as cells that were left out


@dataclass(frozen=True)
class LoadReport:
    """The result of a load, with its counts and notes. Every row that was read is either stored or skipped."""

    kind: str
    files: list[FileReport]
    read: int
    stored: int
    skipped: dict[str, int]  # by reason
    skipped_file: Path | None = None  # each skipped row's file, line and reason
    dry_run: bool = False
    load_id: int | None = None  # in the load history, for `unload`
    counts: dict[str, int] = field(default_factory=dict)  # of each kind of event, of products, and so on
    changed: bool = False  # False when the graph already held it all
    matched: float | None = None  # the share of events whose product is in a catalogue
    fees: dict[str, str] = field(default_factory=dict)  # id -> name, of what will not be recommended
    notes: list[str] = field(default_factory=list)
    sample: list[dict[str, Any]] = field(default_factory=list)  # a dry run's first rows


def some_of(texts: Sequence[str], most: int = 30) -> str:
    """Join the first texts with commas, and count the rest."""
    return ", ".join(texts[:most]) + (f", and {len(texts) - most:,} more" if len(texts) > most else "")


def tally(spool: Spool, kind: str, sources: Sequence[StagedSource]) -> LoadReport:
    """Return the report on what is now in the spool."""
    skipped = dict(spool.rows("SELECT reason, count(*) FROM skipped GROUP BY ALL ORDER BY 2 DESC, 1"))
    files = list(map(_file_report, sources))
    # An order header is no event of its own, so it counts only if it could not be read.
    headers = [source.number for source in sources if source.is_order_headers]
    ((read,),) = spool.rows(f"SELECT count(*) FROM skipped WHERE list_contains({headers}::INT[], source)")
    read += sum(source.rows for source in sources if not source.is_order_headers)
    return LoadReport(
        kind, files, read, read - sum(skipped.values()), skipped, counts=spool.table(COUNTS[kind]).to_pylist()[0]
    )


def _file_report(source: StagedSource) -> FileReport:
    """Return the report of one source's layout, mapped columns and ignored columns."""
    layout = source.layout.name if source.layout else "order headers" if source.is_order_headers else "plain columns"
    mapping = {name: " + ".join(columns) or "(the layout)" for name, columns in source.mapping.items()}
    used = {column for columns in source.mapping.values() for column in columns}
    ignored = [column.strip() for column in source.columns if column.strip() not in used]
    return FileReport(source.name, layout, mapping, source.rows, ignored, source.notes)


def write_skipped(spool: Spool, report: LoadReport, folder: Path) -> Path | None:
    """Write the skipped rows' files, lines and reasons to a CSV file, and return its path, or None if there are none.

    Whole rows are left out, since they may hold names and addresses. Only the latest KEPT_FILES such files are kept.
    """
    if not report.skipped:
        return None
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"skipped-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{report.kind}.csv"
    names = [escape_formula(file.name) for file in report.files]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "line", "reason", "value"])
        for batch in spool.batches("SELECT source, line, reason, shown FROM skipped ORDER BY source, line", 50_000):
            rows = zip(*batch.to_pydict().values(), strict=True)
            writer.writerows(
                (names[source], line, reason, shown and escape_formula(shown)) for source, line, reason, shown in rows
            )
    for old in sorted(folder.glob("skipped-*.csv"))[:-KEPT_FILES]:
        old.unlink(missing_ok=True)
    return path
