"""Save a split as CSV files, for other tools and for `evaluate --test`."""

from pathlib import Path

import pandas as pd

from cartgraph.core.data.histories import Histories
from cartgraph.core.errors import InputError
from cartgraph.core.spreadsheet import escape_formula
from cartgraph.core.vocabulary import UNDATED
from cartgraph.evaluation.splits import Split, event_table

TRAIN, VALIDATION, TEST = "train.csv", "validation.csv", "test.csv"


def save_split(split: Split, folder: Path) -> None:
    """Write the split's parts to a folder. An existing file with other content is an error, never overwritten."""
    parts = {TRAIN: split.train.histories, VALIDATION: split.validation, TEST: split.test}
    contents = {folder / name: _csv(part, name) for name, part in parts.items() if part is not None}
    for path in (folder / name for name in parts):
        if path.exists() and path.read_bytes() != contents.get(path):
            raise InputError(f"{path} exists and is not part of this split; save the split to another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)


def _csv(histories: Histories, name: str) -> bytes:
    """Return one part of the split as CSV, in the columns that `load events` reads by default.

    `name` is the part's file name, whose stem is put before each session id.
    """
    events, table = histories.events, event_table(histories)
    for column in ("customer_id", "product_id"):
        table[column] = table[column].map({id: escape_formula(id, is_id=True) for id in table[column].unique()})
    times = table["time"].to_numpy().astype("datetime64[ms]").astype(str)
    table["time"] = (pd.Series(times) + "Z").where(events.time != UNDATED)
    # A graph numbers its sessions anew, so the part's name keeps two parts' numbers apart.
    table["session_id"] = (f"{Path(name).stem}-" + pd.Series(events.session).astype(str)).where(events.session >= 0)
    table = table.assign(price=events.price, quantity=events.quantity)
    return table.dropna(axis="columns", how="all").to_csv(index=False).encode()
