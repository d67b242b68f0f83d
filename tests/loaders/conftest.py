"""Dry runs and parsed rows, which need no database."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from cartgraph.core.settings.load import LoadSettings
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.spool import open_spool
from cartgraph.loaders.products.matching import CatalogueMatcher
from cartgraph.loaders.products.product import Product
from cartgraph.loaders.reading import read_sources
from cartgraph.loaders.tables import events, products
from cartgraph.loaders.tables.event_types import KINDS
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


class Parser:
    """Parses files as a load does. A source is a file's text, or the name of one in `cases/`."""

    def __init__(self, folder):
        self.folder, self.settings, self.listed = folder, LoadSettings(), {}

    @contextmanager
    def _parsed(self, kind, sources, options):
        paths = []
        for number, source in enumerate(sources):
            is_text = "\n" in source
            paths.append(self.folder / f"{number}.csv" if is_text else Path(__file__).with_name("cases") / source)
            if is_text:
                paths[-1].write_text(source)
        with open_spool(self.settings, lambda: b"key") as spool:
            self.sources = read_sources(spool, kind, paths, LoadOptions(**options))
            self.skipped = dict(spool.rows("SELECT reason, count(*) FROM skipped GROUP BY ALL"))
            yield spool

    def products(self, *sources, **options):
        """Apply catalogue files to the products so far, and return each one's properties and links."""
        with self._parsed("products", sources, options) as spool:
            matcher = CatalogueMatcher(self.listed.values())
            for id, entry in products.entries(spool, self.sources):
                if parent := matcher.parent_of(id, entry):
                    self.listed[parent] = self.listed[parent].with_variant_entry(id, entry)
                else:
                    self.listed[id] = self.listed.get(id, Product(id)).with_entry(entry)
        return {id: one.properties(self.settings) | one.links(self.settings) for id, one in self.listed.items()}

    def available(self, *sources, **options):
        return {id: product["available"] for id, product in self.products(*sources, **options).items()}

    def events(self, *sources, columns="customer_id, product_id, event", **options):
        """Return some columns of the parsed lines, under the ids of the products so far, in the files' order."""
        with self._parsed("events", sources, options) as spool:
            matcher = CatalogueMatcher(self.listed.values())
            events.prefer_listed_ids(spool, matcher.by_id)
            spool.rename({one.id: matcher.find(one) or one.id for one in events.mentions(spool)})
            rows = spool.rows(f"""SELECT {columns} FROM (
                SELECT * REPLACE (new AS product_id), {list(KINDS)}[kind + 1] AS event, status = 1 AS paid,
                    if(time > 0, strftime(epoch_ms(time), '%Y-%m-%d %H:%M'), NULL) AS utc
                FROM given JOIN renamed ON old = product_id) ORDER BY source, line, product_id""")
        return rows if "," in columns else [value for (value,) in rows]


@pytest.fixture
def parse(tmp_path):
    return Parser(tmp_path)
