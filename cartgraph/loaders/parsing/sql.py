"""Helpers for writing DuckDB SQL, and the functions and macros that the loader's SQL and layouts may call."""

import html
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.ids import Key, is_name, stored_id
from cartgraph.loaders.columns.vocabulary import MISSING

MACROS = Path(__file__).with_name("values.sql")
MAX_DESCRIPTION_CHARACTERS = 2000
CALLS_ITSELF_A_ROBOT = re.compile(r"(?i)bot/|compatible;[^)]*bot|crawler|spider")
MARKUP = re.compile(r"(?is)<(script|style)\b.*?(</\1>|$)|<!--.*?(-->|$)|</?[a-z][^<>]*>")


def quoted(text: str) -> str:
    """Return text as an SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def quoted_list(texts: Iterable[str]) -> str:
    """Return texts as a parenthesised list of SQL string literals, for use after IN."""
    return f"({', '.join(map(quoted, texts))})"


def identifier(name: str) -> str:
    """Return a name as a quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def select_list(columns: Mapping[str, str]) -> str:
    """Return `sql AS name, ...` for each name and its SQL."""
    return ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())


def define_functions(db: duckdb.DuckDBPyConnection, key: Key, hashed_names: dict[str, str]) -> None:
    """Define the functions that are written in Python, and then the macros of values.sql.

    `hashed_names` receives each person's name that is hashed, with its hash.
    """

    def stored_ids(typed: pa.Array, personal: pa.Array, of_person: pa.Array, floated: pa.Array) -> pa.Array:
        """Convert a column of ids to their stored form, hashing personal ones and recording the hashed names."""
        rows = list(zip(*(column.to_pylist() for column in (typed, personal, of_person, floated)), strict=True))
        ids = [stored_id(id, key if hashed else None, floated=whole, names=names) for id, hashed, names, whole in rows]
        for (text, _, names, _), id in zip(rows, ids, strict=True):
            if names and id != text and "@" not in text and is_name(text.strip()):
                hashed_names[text.strip()] = id
        return pa.array(ids, pa.string())

    define: Any = db.create_function
    define("stored_ids", stored_ids, ["VARCHAR", "BOOLEAN", "BOOLEAN", "BOOLEAN"], "VARCHAR", type="arrow")
    define("decode_entities", _for_each_value(html.unescape, pa.string()), ["VARCHAR"], "VARCHAR", type="arrow")
    define("plain_text", _for_each_value(plain_text, pa.string()), ["VARCHAR"], "VARCHAR", type="arrow")
    define("is_crawler", _for_each_value(is_crawler, pa.bool_()), ["VARCHAR"], "BOOLEAN", type="arrow")
    db.execute(f"CREATE MACRO is_missing(text) AS text IN {quoted_list(MISSING)}")
    db.execute(MACROS.read_text(encoding="utf-8"))


def plain_text(markup: str) -> str:
    """Return a description without its HTML, on one line, and cut to MAX_DESCRIPTION_CHARACTERS."""
    # Feeds often escape their HTML, so entities are decoded before the tags are removed as well as after.
    text = html.unescape(MARKUP.sub(" ", html.unescape(markup)))
    return " ".join(text.split())[:MAX_DESCRIPTION_CHARACTERS]


@lru_cache(maxsize=2**14)
def is_crawler(user_agent: str) -> bool:
    """Return whether a user agent is on the crawler-user-agents list, or calls itself a robot."""
    import crawleruseragents

    return bool(CALLS_ITSELF_A_ROBOT.search(user_agent) or crawleruseragents.is_crawler(user_agent[:500]))


def _for_each_value(function: Callable[[str], object], type: pa.DataType) -> Callable[[pa.Array], pa.Array]:
    """Turn a function of one text into one of an Arrow array, which calls it once for each distinct text."""

    def vectorised(texts: pa.Array) -> pa.Array:
        distinct = pc.unique(texts)
        return pa.array(map(function, distinct.to_pylist()), type).take(pc.index_in(texts, distinct))

    return vectorised
