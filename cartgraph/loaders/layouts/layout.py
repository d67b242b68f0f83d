"""A layout: a TOML file that says how to recognise an export, and where each of our fields is in it."""

import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from cartgraph.core.errors import InputError
from cartgraph.loaders.options import LoadOptions

# How SQL in a layout names one of the file's columns. With a leading `?`, it is whether the file has that column.
COLUMN_REFERENCE = re.compile(r"`(\??)([^`]+)`")


class Expression(BaseModel, frozen=True, extra="forbid"):
    """A field that DuckDB SQL computes from the file's columns."""

    sql: str


class Layout(BaseModel):
    """One export's description. Built-in layouts and users' have the same form, which docs/layouts.md documents."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    kind: Literal["events", "products", "customers", "triples", "aliases", "rules"]
    match: tuple[str, ...] = ()  # a file with all of these columns has this layout
    fields: dict[str, str | Expression] = {}
    required: tuple[str, ...] = ()  # fields without which the file is refused
    ignore: tuple[str, ...] = ()  # columns never to ask about, with * for any text
    options: LoadOptions = LoadOptions()
    other_names: dict[str, tuple[str, ...]] = {}  # translations of a column's name
    # For a header in any other language: the orders in which the export writes its columns, and a regular expression
    # for the values of the columns by which an order is confirmed.
    column_orders: tuple[tuple[str, ...], ...] = ()
    column_values: dict[str, str] = {}
    unnest: str = ""  # a column of JSON lists, each item of which becomes a row
    unpivot: str = ""  # the name, less its number, of numbered columns that each hold one line of an order
    rows: str = "raw"  # the SQL relation that the fields are selected from
    file: str = ""  # a file with no header is known by this name, and `match` then names its columns
    beside: str = ""  # another such file in the same folder, which `rows` reads as the table `beside`
    sparse: bool = False  # each row states one thing about a product, so an empty field says nothing

    def ignores(self, column: str) -> bool:
        """Return whether a column matches `ignore`, so that the user is never asked about it."""
        name = column.strip().lower()
        return any(name == pattern.lower() or fnmatchcase(name, pattern.lower()) for pattern in self.ignore)

    @property
    def sql(self) -> str:
        """The layout's `rows` query and field expressions as one text, to search for the names that they use."""
        return " ".join([self.rows, *(one.sql for one in self.fields.values() if isinstance(one, Expression))])


def read_layout(path: Path) -> Layout:
    """Read and validate a layout file. Its name defaults to the file's."""
    try:
        return Layout.model_validate({"name": path.name} | tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"The layout {path} cannot be read ({error.strerror}); check the path.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"The layout {path} is not valid TOML ({error}); correct it there.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"][:2]))
        raise InputError(f"In the layout {path}, {key} is wrong ({fault['msg']}); see docs/layouts.md.") from None
