"""Comparison of column names that ignores letter case, accents, spaces and punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# A unit or a type after a name, as in `Price (USD)` and `item_id:token`.
ANNOTATION = re.compile(r"\s*[(\[][^)\]]*[)\]]\s*$|:\w+$")
# JSON objects that only wrap a record's own fields, as in `properties.product_id`.
WRAPPER = re.compile(r"^((\w*properties|data|attributes|payload|params|fields|node|product|item)\.)+", re.IGNORECASE)


@lru_cache(maxsize=2**14)
def normalize(name: str) -> str:
    """Return the name's letters and digits, in lower case and without accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold()))


def split_column_name(name: str) -> list[str]:
    """Split a name into normalized words, at punctuation, digits and the capitals of camelCase."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return [normalize(word) for word in re.findall(r"[^\W\d_]+", spaced)]


@lru_cache(maxsize=2**14)
def bare_column_name(name: str) -> str:
    """Return a column's name without a wrapping object before it, or a unit or type after it."""
    return ANNOTATION.sub("", WRAPPER.sub("", name.strip()))


def find_column(wanted: str, columns: Iterable[str]) -> str | None:
    """Return the column called `wanted`, which may list alternatives as `this|that`, the preferred one first."""
    by_name = {normalize(column): column for column in reversed(list(columns))}
    return next((by_name[name] for name in map(normalize, wanted.split("|")) if name and name in by_name), None)
