"""Reads the files that commands other than `load` take: visitors' events, lists of ids, and pairs.

Nothing is written.
"""

import re
from collections.abc import Sequence
from typing import Unpack

import pandas as pd
import pyarrow as pa

from cartgraph.core.data.id_index import Pairs
from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of, stored_ids
from cartgraph.core.runtime.progress import log
from cartgraph.core.spreadsheet import unescape_formula
from cartgraph.core.vocabulary import EVENT_NAMES, UNKNOWN_PRICE
from cartgraph.graphstore import aliases
from cartgraph.graphstore.writers.event_edges import RECORDS
from cartgraph.loaders.columns.fields import FieldSpec
from cartgraph.loaders.formats import Source, name_of
from cartgraph.loaders.options import LoadOptions, LoadOptionValues
from cartgraph.loaders.parsing.spool import Spool, open_spool
from cartgraph.loaders.parsing.staging import StagedSource, stage_source
from cartgraph.loaders.parsing.values import Check, ValueParser
from cartgraph.loaders.tables import events
from cartgraph.loaders.tables.event_rows import line_batches
from cartgraph.loaders.tables.order_refunds import match_order_refunds
from cartgraph.shop.identity.product_resolver import ProductResolver
from cartgraph.shop.ingest.event_records import to_records
from cartgraph.shop.ingest.event_rules import resolve_events
from cartgraph.shop.ingest.identify import event_mentions, follow_aliases
from cartgraph.shop.workspace import Workspace

# The columns of a `recommend --wide` file that hold the products sent, such as product_1_id.
SENT_COLUMN = re.compile(r"product[\W_]*\d+[\W_]*id", re.IGNORECASE)


def read_events(workspace: Workspace, source: Source, **options: Unpack[LoadOptionValues]) -> pd.DataFrame:
    """Return a source's events as a load would store them, for `Histories.from_frame`.

    The column `typed_id` has each customer's id as the source gives it.
    """
    given = LoadOptions(**options)
    with open_spool(workspace.settings.load, key_of(workspace.home)) as spool:
        staged = stage_source(spool, source, 0, FieldSpec.all_of("events"), given)
        events.spool_events(ValueParser(spool, staged), keep_typed_ids=True)
        match_order_refunds(spool, [staged])
        _warn_of_skipped(spool, staged)
        follow_aliases(workspace, spool)
        resolver = ProductResolver(workspace.store)
        products = resolver.find(event_mentions(spool, resolver))
        spool.rename({id: product for id, product in products.items() if id != product})
        records = [RECORDS.empty_table(), *(to_records(lines, load=1) for lines in line_batches(spool, 100_000))]
        typed = spool.table(
            "SELECT customer_id, origin, min(coalesce(as_typed, customer_id)) AS typed_id FROM given GROUP BY ALL"
        )
    frame = resolve_events(pa.concat_tables(records)).to_pandas().merge(typed.to_pandas())
    frame = frame[frame["kind"] < len(EVENT_NAMES)].rename(columns={"session": "session_id"}).reset_index(drop=True)
    frame = frame.assign(
        event=frame["kind"].map(dict(enumerate(EVENT_NAMES))), price=frame["price"].replace(UNKNOWN_PRICE, float("nan"))
    )
    return frame.drop(columns=["kind", "origin", "product_origin", "line", "load", "kept"])


def read_table(
    workspace: Workspace, source: Source, required: Sequence[str], optional: Sequence[str] = (), others: bool = False
) -> pd.DataFrame:
    """Read a table of ids into a DataFrame, in the source's row order, with the ids as the graph stores them.

    `required` and `optional` name the columns to read, out of `customer_id` and `product_id`. An optional column that
    the source lacks is left out. `typed_customer_id` and `typed_product_id` keep the ids as the source has them. With
    `others`, its other columns follow, as text.
    """
    with open_spool(workspace.settings.load, key_of(workspace.home)) as spool:
        staged = stage_source(spool, source, 0, FieldSpec("table", required, optional), LoadOptions())
        values = ValueParser(spool, staged)
        fields = [field for field in (*required, *optional) if field in staged.mapping]
        used = [staged.mapping[field][0] for field in fields]
        rest = {f"c{at}": name for at, name in enumerate(staged.columns) if others and name.strip() not in used}
        spool.run(f"CREATE TABLE rest AS SELECT {', '.join(['line', *rest])} FROM raw")
        ids = {field: values.id(field, str(field == "customer_id")) for field in fields}
        typed = {f"as_{field}": f"unescape_formula({field})" for field in fields}
        values.keep("ids", ids | typed, [Check(f"{field} IS NULL", f"no {field}", fault=False) for field in required])
        _warn_of_skipped(spool, staged)
        table = spool.table("SELECT * EXCLUDE (source, line) FROM ids JOIN rest USING (line) ORDER BY line")
    frame = table.to_pandas().rename(columns={f"as_{field}": f"typed_{field}" for field in fields} | rest)
    for field in fields:
        if meant := aliases.canonical_ids(
            workspace.store, field.removesuffix("_id"), frame[field].dropna().unique().tolist()
        ):
            frame[field] = frame[field].map(meant).fillna(frame[field])
    return frame


def read_selection(workspace: Workspace, sources: Sequence[Source]) -> tuple[list[str] | None, Pairs | None]:
    """Read the tables of `--only` or `--exclude`, and return the products for everyone and the customer-product pairs.

    Either is None if the tables give only the other.
    """
    rows = pd.concat([_selected(workspace, source) for source in sources])
    general, paired = rows[rows["customer_id"].isna()], rows.dropna()
    if paired.empty:
        return general["product_id"].unique().tolist(), None
    return general["product_id"].unique().tolist() or None, Pairs.from_ids(paired["customer_id"], paired["product_id"])


def _selected(workspace: Workspace, source: Source) -> pd.DataFrame:
    """Return one table's `customer_id` and `product_id`, where the customer is missing if a row is for everyone.

    The wide format that `recommend --wide` writes is accepted too.
    """
    table = read_table(workspace, source, [], ["product_id", "customer_id"], others=True)
    if "product_id" not in table:
        if "customer_id" not in table or not (sent := [name for name in table if SENT_COLUMN.fullmatch(name.strip())]):
            raise InputError(f"{name_of(source)} has no product_id column; give it a header line that has one.")
        table = table.melt("customer_id", sent, value_name="product_id").dropna()
        ids = table.groupby("variable")["product_id"].transform(
            lambda column: stored_ids(map(unescape_formula, column))
        )
        table["product_id"] = aliases.resolve(workspace.store, "product", ids.tolist())
    table = table.reindex(columns=["customer_id", "product_id"]).astype(object).dropna(subset="product_id")
    if 0 < table["customer_id"].count() < len(table):
        raise InputError(f"Only some rows of {name_of(source)} name a customer; name one in every row, or in none.")
    return table


def _warn_of_skipped(spool: Spool, source: StagedSource) -> None:
    """Log a warning for each of the source's notes, and for each reason that rows were skipped."""
    for note in source.notes:
        log.warning("%s: %s", source.name, note)
    for reason, count, line in spool.rows("SELECT reason, count(*), min(line) FROM skipped GROUP BY ALL ORDER BY 3"):
        log.warning("%s: skipped %d of %d rows, from line %d: %s.", source.name, count, source.rows, line, reason)
