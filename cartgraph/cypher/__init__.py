"""Every Cypher query, one commented file each. Those that shops run are at the top, and internal ones in folders."""

import re
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def query(name: str, **names: str | tuple[str, ...]) -> str:
    """Return the text of `NAME.cypher`, with its placeholders for labels and types filled in.

    A label or type given as a parameter uses no index in Neo4j 5, so a query may hold a placeholder between backticks.
    `query("sample/hop", Label="Brand")` fills it, quoted, and a tuple fills it with alternatives.
    """
    text = (FOLDER / f"{name}.cypher").read_text(encoding="utf-8")

    def fill(placeholder: re.Match[str]) -> str:
        """Return the quoted label or type for one placeholder. One that was given no value keeps its own name."""
        value = names.get(placeholder[1], placeholder[1])
        return "|".join(map(_quoted, [value] if isinstance(value, str) else value))

    return re.sub(r"`(\w+)`", fill, text)


@cache
def names_in_library() -> dict[str, list[str]]:
    """Return the `labels`, relationship `types` and `properties` that the queries for shops mention."""
    text = re.sub(r"//.*|'[^']*'", "", "\n".join(query(path.stem) for path in FOLDER.glob("*.cypher")))
    patterns = {"labels": r"[:|]([A-Z][a-z]\w*)", "types": r"[:|]([A-Z_]{2,})\b", "properties": r"\.([a-z_]+)\b"}
    return {kind: sorted(set(re.findall(pattern, text))) for kind, pattern in patterns.items()}


def _quoted(name: str) -> str:
    """Quote a label or relationship type for Cypher, so that no name can inject a query."""
    # Cypher expands Unicode escapes before it looks for backticks, so a backslash is itself written as one.
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"
