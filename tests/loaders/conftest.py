"""Dry runs, which need no database."""

import pytest

from cartgraph.shop.ingest import pipeline as load
from cartgraph.shop.workspace import Workspace


@pytest.fixture
def dry(tmp_path):
    """`dry(kind, content, **options)` is the report on a file with that text or those bytes, or on any other source."""

    def run(kind, content, name="file.csv", **options):
        if isinstance(content, str | bytes):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / name
        return getattr(load, f"load_{kind}")(Workspace(tmp_path / "home"), content, dry_run=True, **options)

    return run


@pytest.fixture
def column(dry):
    """`column(field, *cells)` is what a log's column of those cells is read as."""

    def read(field, *cells, **options):
        rows = [{"customer_id": "c", "product_id": "p", field: cell} for cell in cells]
        text = "\n".join(";".join(row) for row in [rows[0], *(row.values() for row in rows)])
        return [row[field] for row in dry("events", text, event="view", **options).sample]

    return read
