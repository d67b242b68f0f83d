"""Parses customer files into the spool's `customers`. Only an id and three segments are read."""

from collections.abc import Iterator, Sequence

from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong, totals

SEGMENTS = ("age", "gender", "location")
AGE_GROUPS = {0: "under 18", 18: "18-24", 25: "25-34", 35: "35-44", 45: "45-54", 55: "55-64", 65: "65+"}


def spool_customers(values: ValueParser) -> None:
    """Parse the source's rows, putting each age into its group."""
    groups = " ".join(f"WHEN years >= {start} THEN '{name}'" for start, name in reversed(AGE_GROUPS.items()))
    values.keep(
        "customers",
        {
            "customer_id": values.customer_id("customer_id"),
            # Text, such as 25-34, is already a group.
            "age": f"CASE WHEN years IS NULL THEN stated(age) WHEN years NOT BETWEEN 1 AND 120 THEN NULL {groups} END",
            "gender": "CASE lower(gender) WHEN 'f' THEN 'female' WHEN 'm' THEN 'male' ELSE lower(stated(gender)) END",
            "location": "label(location)",
        },
        [Check("customer_id IS NULL", "no customer id"), totals("customer_id"), overlong("customer_id", *SEGMENTS)],
        [{"years": "try_cast(replace(age, ',', '.') AS DOUBLE)"}],
    )


def segments(spool: Spool, sources: Sequence[StagedSource]) -> Iterator[tuple[list[str], list[list[str]], list[str]]]:
    """Yield batches of (customer ids, each one's segment ids, prefixes). A segment id looks like "age:25-34".

    The prefixes, such as "age:", name the kinds of segment that the file has, whose stored values are to be replaced.
    """
    ids = ", ".join(f"'{segment}:' || {segment}" for segment in SEGMENTS)
    for source in sources:
        prefixes = [f"{segment}:" for segment in SEGMENTS if segment in source.mapping]
        sql = f"""SELECT DISTINCT ON (customer_id) customer_id, list_distinct([{ids}]) AS segments
            FROM customers WHERE source = {source.number} ORDER BY customer_id, line DESC"""
        for batch in spool.batches(sql, 5000):
            yield batch["customer_id"].to_pylist(), batch["segments"].to_pylist(), prefixes
