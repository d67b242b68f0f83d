"""Nodes, relationships and events as the CSV files that Neo4j's offline importer reads."""

import csv
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from neo4j.time import DateTime
from pyarrow.csv import WriteOptions, write_csv

from cartgraph.core.errors import DatabaseError
from cartgraph.graphstore.writers.event_edges import TYPES

ITEM_MARK = "\x1f"  # between a list's items
CSV_TYPES = {str: "string", bool: "boolean", int: "long", float: "double", DateTime: "datetime"}
LISTS = {
    "times": "long",
    "sessions": "string",
    "quantities": "double",
    "prices": "double",
    "undone": "long",
    "origins": "string",
}


class CannotImport(DatabaseError):
    """The graph is as it was, and Bolt can do the load."""


class ImportFiles(ExitStack):
    """A file for each shape of row. Once it is closed, `arguments` name them all to the importer."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.arguments: list[str] = []
        self._writers: dict[tuple[Any, ...], Any] = {}
        self._tables: dict[str, Any] = {}

    def node(self, label: str, properties: Mapping[str, Any]) -> None:
        others = {key: value for key, value in properties.items() if key != "id" and value is not None}
        self._row(f"--nodes={label}=", (f"id:ID({label})",), (properties["id"],), others)

    def relationship(
        self, start: str, start_id: str, type: str, end: str, end_id: str, properties: Mapping[str, Any]
    ) -> None:
        header = (f":START_ID({start})", f":END_ID({end})", ":TYPE")
        self._row("--relationships=", header, (start_id, end_id, type), properties)

    def customers(self, ids: pa.ChunkedArray, guest: pa.ChunkedArray) -> None:
        self._table("--nodes=Customer=", {"id:ID(Customer)": ids, "guest:boolean": pc.if_else(guest, True, None)})

    def edges(self, edges: pa.Table) -> None:
        for name in ("sessions", "origins"):
            if pc.any(pc.match_substring(pc.list_flatten(edges[name]), ITEM_MARK)).as_py():
                raise CannotImport("an id holds a control character")
        columns = {
            ":START_ID(Customer)": edges["customer_id"],
            ":END_ID(Product)": edges["product_id"],
            ":TYPE": pa.array(TYPES).take(edges["kind"]),
            "count:long": edges["count"],
        }
        for name in ("first", "last"):
            # Arrow is many times slower at printing a time that has a zone.
            text = pc.replace_substring(edges[name].cast(pa.timestamp("ms")).cast(pa.string()), " ", "T")
            columns[f"{name}:datetime"] = pc.binary_join_element_wise(text, "Z", "")
        for name, type in LISTS.items():
            columns[f"{name}:{type}[]"] = pc.binary_join(edges[name].cast(pa.list_(pa.string())), ITEM_MARK)
        self._table("--relationships=", columns)

    def _row(self, option: str, header: Sequence[str], ends: Sequence[str], properties: Mapping[str, Any]) -> None:
        types = tuple(map(type, properties.values()))
        shape = (option, header, tuple(properties), types)
        if shape not in self._writers:
            if not (set(types) <= set(CSV_TYPES) and all(map(str.isidentifier, properties))):
                raise CannotImport("the graph has properties that cartgraph did not write")
            file = self.enter_context(self._new(option).open("w", encoding="utf-8", newline=""))
            self._writers[shape] = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
            typed = (f"{key}:{CSV_TYPES[kind]}" for key, kind in zip(properties, types, strict=True))
            self._writers[shape].writerow([*header, *typed])
        values = (str(value).lower() if isinstance(value, bool) else value for value in properties.values())
        self._writers[shape].writerow([*ends, *values])

    def _table(self, option: str, columns: Mapping[str, Any]) -> None:
        if option not in self._tables:
            self._tables[option] = self.enter_context(self._new(option).open("wb"))
            self._tables[option].write(",".join(columns).encode() + b"\n")
        write_csv(pa.table(columns), self._tables[option], WriteOptions(include_header=False))

    def _new(self, option: str) -> Path:
        name = f"import-{len(self.arguments)}.csv"
        self.arguments.append(option + name)
        return self.folder / name
