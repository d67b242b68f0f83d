"""Every query, one commented file each. Those that shops run are at the top, and cartgraph's own are in folders."""

import re
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def query(name: str, **names: str | tuple[str, ...]) -> str:
    """The text of `NAME.cypher`.

    A label or type given as a parameter uses no index in Neo4j 5, so a query may hold a stand-in between backticks:
    `query("sample/hop", Label="Brand")` fills it, quoted, and a tuple fills it with alternatives.
    """
    text = (FOLDER / f"{name}.cypher").read_text(encoding="utf-8")

    def fill(stand_in: re.Match[str]) -> str:
        value = names.get(stand_in[1], stand_in[1])
        return "|".join(map(_quoted, [value] if isinstance(value, str) else value))

    return re.sub(r"`(\w+)`", fill, text)


def _quoted(name: str) -> str:
    # Cypher expands Unicode escapes before it looks for backticks, so a backslash is itself written as one.
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"
