"""Every query, one commented file each. Those that shops run are at the top, and cartgraph's own are in folders."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def query(name: str, **names: str) -> str:
    """The text of `NAME.cypher`.

    A label given as a parameter uses no index in Neo4j 5, so a query may hold a stand-in between backticks:
    `query("sample/hop", Label="Brand")` fills it. That is for our own labels and types; users' text is a parameter.
    """
    text = (FOLDER / f"{name}.cypher").read_text(encoding="utf-8")
    for stand_in, value in names.items():
        if not value.isidentifier():
            raise ValueError(f"{value!r} is not a label or a relationship type")
        text = text.replace(f"`{stand_in}`", value)
    return text
