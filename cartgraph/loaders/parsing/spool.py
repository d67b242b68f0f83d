"""The spool: a scratch DuckDB database that holds a load's rows, and spills to disk past its share of memory."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import duckdb
import pyarrow as pa
from filelock import FileLock

from cartgraph.core.errors import InputError
from cartgraph.core.ids import Key
from cartgraph.core.settings.load import LoadSettings
from cartgraph.loaders.parsing.sql import define_functions
from cartgraph.loaders.parsing.time_zones import set_time_zone

PREFIX = "cartgraph-load-"
TABLES = """
    CREATE TABLE skipped (source INT, line BIGINT, reason VARCHAR, shown VARCHAR, fault BOOLEAN);
    CREATE TABLE renamed (old VARCHAR, new VARCHAR)"""


@dataclass(frozen=True)
class Spool:
    """A connection to the scratch DuckDB database that holds one load's rows.

    Its table `skipped` lists the rows that are not loaded, and `renamed` holds the product ids set by `rename`.
    """

    db: duckdb.DuckDBPyConnection
    folder: Path
    settings: LoadSettings
    hashed_names: dict[str, str]  # the ids that were people's names, and their hashes

    def run(self, sql: str, **parameters: Any) -> None:
        """Execute SQL with named parameters."""
        self.db.execute(sql, parameters)

    def rows(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """Run a query with named parameters, and return all its rows as tuples."""
        return self.db.execute(sql, parameters).fetchall()

    def table(self, sql: str) -> pa.Table:
        """Run a query, and return its result as an Arrow table."""
        return self.db.sql(sql).to_arrow_table()

    def batches(self, sql: str, size: int) -> Iterator[pa.Table]:
        """Yield a long result a part at a time. The spool can answer other queries meanwhile."""
        with self.db.cursor() as cursor:
            for batch in cursor.sql(sql).to_arrow_reader(size):
                yield pa.Table.from_batches([batch])

    def append(self, table: str, select: str, **parameters: Any) -> None:
        """Add a query's rows to a table, which the first call makes."""
        exists = self.rows("SELECT 1 FROM duckdb_tables() WHERE table_name = $table", table=table)
        self.run(f"INSERT INTO {table} {select}" if exists else f"CREATE TABLE {table} AS {select}", **parameters)

    def rename(self, ids: Mapping[str, str]) -> None:
        """Replace the table `renamed` with this map from ids in the files to the ids of the products that they mean."""
        self.run("TRUNCATE renamed")
        if ids:
            table = pa.table({"old": list(ids), "new": list(ids.values())})
            self.db.from_arrow(table).insert_into("renamed")


@contextmanager
def open_spool(settings: LoadSettings, key: Key) -> Iterator[Spool]:
    """Open a spool in a private temporary folder, which goes when the block ends."""
    _delete_abandoned_spools()
    with TemporaryDirectory(prefix=PREFIX) as folder, FileLock(Path(folder, "lock")):
        limits: dict[str, Any] = {"memory_limit": f"{settings.memory_mb}MB", "temp_directory": folder}
        with duckdb.connect(config=limits | {"autoinstall_known_extensions": False}) as db:
            # Every thread holds buffers of its own, so many cores would exhaust a small share of memory.
            (cores,) = db.execute("SELECT current_setting('threads')").fetchall()[0]
            db.execute(f"SET threads = {min(cores, settings.memory_mb // 128)}; SET enable_progress_bar = false")
            set_time_zone(db, settings.timezone)
            define_functions(db, key, hashed_names := dict[str, str]())
            db.execute(TABLES)
            try:
                yield Spool(db, Path(folder), settings, hashed_names)
            except duckdb.OutOfMemoryException:
                raise InputError(
                    f"The load ran out of room; raise memory_mb under [load] in cartgraph.toml from "
                    f"{settings.memory_mb}, or point TMPDIR at a larger disk."
                ) from None
            except duckdb.IOException as error:
                raise InputError(f"The load could not spool ({error}); point TMPDIR at a larger disk.") from None
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # which is how DuckDB passes on Ctrl-C
                    raise KeyboardInterrupt from None
                raise


def _delete_abandoned_spools() -> None:
    """Delete the spools of loads that were killed, which may hold customers' details."""
    for lock in Path(gettempdir()).glob(f"{PREFIX}*/lock"):
        with suppress(OSError):  # It is in use, or someone else's.
            # A new spool's lock is made a moment before it is taken.
            if time.time() - lock.parent.stat().st_mtime > 10:
                FileLock(lock).acquire(blocking=False).lock.release()
                shutil.rmtree(lock.parent)
