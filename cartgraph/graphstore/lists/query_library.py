"""The queries that shops run, and the parameters that each one's header declares."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

from cartgraph.core.errors import InputError
from cartgraph.core.reason_templates import DEFAULT_TEMPLATES
from cartgraph.core.request import MAX_ROWS
from cartgraph.cypher import FOLDER, query
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import Store

# "// $n (integer, 10): how many rows". With no default it is required. "$customer.n" is a key of the map $customer.
DECLARATION = re.compile(r"^// \$(?:(\w+)\.)?(\w+) \((\w+)(?:, (\w+))?\): (.+)$", re.MULTILINE)
KINDS = {
    "integer": f"a whole number from 1 to {MAX_ROWS:,}",
    "count": f"a whole number from 0 to {MAX_ROWS:,}",
    "number": "a number",
    "boolean": "true or false",
}


@dataclass(frozen=True)
class Parameter:
    """One parameter of a query, as its header declares it."""

    name: str
    kind: str  # text, texts, or one of KINDS
    required: bool
    default: Any
    meaning: str
    within: str  # the parameter of whose map this is a key, or ""

    def parsed(self, given: Any) -> Any:
        """Convert a value, or its text, to this parameter's type, or raise InputError.

        Given several values, a parameter of kind "texts" keeps them all, and any other takes the last.
        """
        values = list(given) if isinstance(given, list | tuple) else [given]
        if self.kind == "texts":
            return list(map(str, values))
        text = str(values[-1]) if values else ""
        with suppress(ValueError):
            match self.kind:
                case "text":
                    return text
                case "integer" if 1 <= int(text) <= MAX_ROWS:
                    return int(text)
                case "count" if 0 <= int(text) <= MAX_ROWS:
                    return int(text)
                case "number" if math.isfinite(float(text)):
                    return float(text)
                case "boolean" if text.lower() in ("true", "false"):
                    return text.lower() == "true"
        raise InputError(f"{self.name} is {text!r}; give {KINDS[self.kind]}.")


@dataclass(frozen=True)
class NamedQuery:
    """One of the Cypher queries that shops run, with the summary and parameters from its header comment."""

    name: str
    summary: str
    parameters: dict[str, Parameter]
    text: str

    def values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Check the given values, and add the defaults of the other parameters."""
        for name in given.keys() - self.parameters.keys():
            raise InputError(f"{self.name} has no parameter {name}; it takes {', '.join(self.parameters)}.")
        values = {}
        for name, parameter in self.parameters.items():
            if given.get(name) is None and parameter.required:
                raise InputError(f"{self.name} needs {name}; add {name}=VALUE.")
            values[name] = parameter.default if given.get(name) is None else parameter.parsed(given[name])
        return values

    def arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values as the query's Cypher parameters, with those declared as `$map.key` nested in their map."""
        arguments = {name: value for name, value in values.items() if not self.parameters[name].within}
        for name, value in values.items():
            if within := self.parameters[name].within:
                if not isinstance(arguments[within], dict):
                    arguments[within] = {"id": arguments[within]}
                arguments[within][name] = value
        return arguments


@cache
def library() -> dict[str, NamedQuery]:
    """Return every query that shops run, by its name."""
    return {path.stem: _parse_query_file(path.stem) for path in sorted(FOLDER.glob("*.cypher"))}


def named(name: str) -> NamedQuery:
    """Return the query of this name, or raise with the nearest name."""
    plain = name.removesuffix(".cypher").replace("-", "_")
    if plain not in library():
        near = get_close_matches(plain, library(), n=1)
        hint = f"did you mean {near[0]}?" if near else "`cartgraph query` lists them."
        raise InputError(f"There is no query called {name}; {hint}")
    return library()[plain]


def prepare_library(store: Store, reason_templates: Mapping[str, str]) -> None:
    """Store the shop's own reason templates on the `Cartgraph` node, where the named queries read them."""
    schema.mark(store, **{f"reason_{code}": reason_templates.get(code) for code in DEFAULT_TEMPLATES})


def _parse_query_file(name: str) -> NamedQuery:
    """Read a query's file, and parse its summary and parameter declarations from the header comment."""
    text = query(name)
    parameters = {
        key: Parameter(key, kind, not default, json.loads(default or "null"), meaning, within)
        for within, key, kind, default, meaning in DECLARATION.findall(text)
    }
    return NamedQuery(name, text.partition("\n")[0].removeprefix("// "), parameters, text)
