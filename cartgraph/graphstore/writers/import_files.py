"""Writes nodes, relationships and events as the CSV files that Neo4j's offline importer reads."""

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
from cartgraph.core.vocabulary import STORED_EVENT_TYPES

ARRAY_DELIMITER = "\x1f"
CSV_TYPES = {str: "string", bool: "boolean", int: "long", float: "double", DateTime: "datetime"}
EVENT_LIST_TYPES = {
    "times": "long",
    "sessions": "string",
    "quantities": "double",
    "prices": "double",
    "undone": "long",
    "origins": "string",
    "loads": "long",
    "lines": "long",
    "product_origins": "string",
}


class CannotImport(DatabaseError):
    """Raised when the offline import is abandoned. The graph is unchanged, so the load can use ordinary queries."""


class ImportFiles(ExitStack):
    """Writes the CSV files for Neo4j's offline importer, with one file for each distinct header.

    Once it is closed, `arguments` holds the importer's command-line options that name them all.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.arguments: list[str] = []
        self._writers: dict[tuple[Any, ...], Any] = {}
        self._tables: dict[str, Any] = {}

    def node(self, label: str, properties: Mapping[str, Any]) -> None:
        """Write one node. `properties` must include its `id`, and those that are None are left out."""
        others = {key: value for key, value in properties.items() if key != "id" and value is not None}
        self._write_row(f"--nodes={label}=", (f"id:ID({label})",), (properties["id"],), others)

    def relationship(
        self, start: str, start_id: str, type: str, end: str, end_id: str, properties: Mapping[str, Any]
    ) -> None:
        """Write one relationship. `start` and `end` are the labels of the nodes with those ids."""
        header = (f":START_ID({start})", f":END_ID({end})", ":TYPE")
        self._write_row("--relationships=", header, (start_id, end_id, type), properties)

    def customers(self, ids: pa.ChunkedArray, guest: pa.ChunkedArray) -> None:
        """Write a Customer node for each id. `guest` says which of them are guests."""
        self._write_table("--nodes=Customer=", {"id:ID(Customer)": ids, "guest:boolean": pc.if_else(guest, True, None)})

    def edges(self, edges: pa.Table) -> None:
        """Write event relationships, from a table that `event_edges.to_edges` made."""
        for name in ("sessions", "origins", "product_origins"):
            if pc.any(pc.match_substring(pc.list_flatten(edges[name]), ARRAY_DELIMITER)).as_py():
                raise CannotImport("an id holds a control character")
        columns = {
            ":START_ID(Customer)": edges["customer_id"],
            ":END_ID(Product)": edges["product_id"],
            ":TYPE": pa.array(STORED_EVENT_TYPES).take(edges["kind"]),
            "count:long": edges["count"],
        }
        for name in ("first", "last"):
            # Arrow is many times slower at printing a time that has a zone.
            text = pc.replace_substring(edges[name].cast(pa.timestamp("ms")).cast(pa.string()), " ", "T")
            columns[f"{name}:datetime"] = pc.binary_join_element_wise(text, "Z", "")
        for name, type in EVENT_LIST_TYPES.items():
            columns[f"{name}:{type}[]"] = pc.binary_join(edges[name].cast(pa.list_(pa.string())), ARRAY_DELIMITER)
        self._write_table("--relationships=", columns | {"records:string": edges["records"]})

    def _write_row(
        self, option: str, header: Sequence[str], ends: Sequence[str], properties: Mapping[str, Any]
    ) -> None:
        """Append one node or relationship to the CSV file for its set of properties, creating the file if needed.

        `option` is the importer's option for that file. `header` names the leading columns, which hold the ids and any
        relationship type, and `ends` gives their values.
        """
        types = tuple(map(_csv_type, properties.values()))
        shape = (option, header, tuple(properties), types)
        if shape not in self._writers:
            if None in types or not all(map(str.isidentifier, properties)):
                raise CannotImport("the graph has properties that cartgraph did not write")
            file = self.enter_context(self._new_file(option).open("w", encoding="utf-8", newline=""))
            self._writers[shape] = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
            typed = (f"{key}:{kind}" for key, kind in zip(properties, types, strict=True))
            self._writers[shape].writerow([*header, *typed])
        self._writers[shape].writerow([*ends, *map(_csv_value, properties.values())])

    def _write_table(self, option: str, columns: Mapping[str, Any]) -> None:
        """Append columns to the file for the importer's `option`, which is started with their header if it is new."""
        if option not in self._tables:
            self._tables[option] = self.enter_context(self._new_file(option).open("wb"))
            self._tables[option].write(",".join(columns).encode() + b"\n")
        write_csv(pa.table(columns), self._tables[option], WriteOptions(include_header=False))

    def _new_file(self, option: str) -> Path:
        """Return the path for a new CSV file, and add it to `arguments` under `option`, such as "--relationships="."""
        name = f"import-{len(self.arguments)}.csv"
        self.arguments.append(option + name)
        return self.folder / name


def _csv_type(value: object) -> str | None:
    """Return the importer's name for a value's type, or None if it could not store the value exactly."""
    if not isinstance(value, list):
        return CSV_TYPES.get(type(value))
    exact = value not in ([], [""]) and not any(isinstance(item, str) and ARRAY_DELIMITER in item for item in value)
    return f"{item_type}[]" if exact and (item_type := CSV_TYPES.get(type(value[0]))) else None


def _csv_value(value: object) -> object:
    """Format a value as the importer reads it: lists are joined by ARRAY_DELIMITER, and booleans are lower case."""
    if isinstance(value, list):
        return ARRAY_DELIMITER.join(str(_csv_value(item)) for item in value)
    return str(value).lower() if isinstance(value, bool) else value
