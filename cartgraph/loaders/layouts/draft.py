"""Writes how a file was understood as a layout, for the user to edit and pass to `--layout`."""

from pathlib import Path
from typing import Any

import tomli_w

from cartgraph.core.errors import InputError
from cartgraph.loaders.columns.fields import KEPT_PREFIX
from cartgraph.loaders.columns.mapping import ColumnMapping
from cartgraph.loaders.options import LoadOptions


def save_draft(path: Path, mapping: ColumnMapping, options: LoadOptions) -> None:
    """Write a source's column mapping and options to a new layout file, for the user to edit.

    Any questions about its columns become comments, and are asked again until the edited layout answers them.
    """
    layout = mapping.layout.model_dump(mode="json", exclude_defaults=True) if mapping.layout else {}
    fields: dict[str, Any] = dict.fromkeys(sorted(mapping.absent), "")
    for name, source in mapping.sources.items():
        named = "+".join(column.strip() for column in source.columns)
        fields[name.removeprefix(KEPT_PREFIX)] = source.expression.model_dump() if source.expression else named
    layout |= {"name": layout.get("name", path.stem), "kind": mapping.spec.kind, "fields": fields}
    if mapping.candidates and not mapping.questions:
        layout["ignore"] = [*layout.get("ignore", ()), *(column.strip() for column in mapping.candidates)]
    layout["options"] = {
        name: value for name, value in options.given().items() if name not in ("map", "layout", "save_layout")
    }
    comments = [
        'A layout for cartgraph load --layout. Under [fields], field = "Column" says what --map field=Column does.',
        "Columns that are not used: " + (", ".join(column.strip() for column in mapping.unused) or "none"),
        "Fields that have no column: " + ", ".join(filter(mapping.is_open, mapping.spec.fields)),
        *(f"To answer: {question}" for question in mapping.questions),
    ]
    text = "".join(f"# {''.join(filter(str.isprintable, comment))}\n" for comment in comments)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(f"{text}\n{tomli_w.dumps(layout, multiline_strings=True)}")
    except OSError as error:
        raise InputError(f"The layout {path} cannot be written ({error.strerror}); choose another path.") from None
