"""Detects placeholder ids, such as `0`, that mean "none" in one source although they are real ids in another."""

from cartgraph.loaders.columns.vocabulary import NOBODY
from cartgraph.loaders.parsing.sql import quoted_list
from cartgraph.loaders.parsing.values import ValueParser

POSSIBLE_PLACEHOLDERS = ("0", "0.0", "-1", "-1.0", "00000000-0000-0000-0000-000000000000")
# What shows that one id is shared by many people. For each field that can show it: the fewest distinct values that
# the id must have there, and how many times as many as any other id has.
EVIDENCE = {
    "customer_id": {
        "email": (2, 1),
        "visitor_id": (5, 3),
        "session_id": (10, 5),
        "order_id": (10, 5),
        "line": (100, 10),
    },
    "visitor_id": {"customer_id": (2, 2), "session_id": (10, 5), "line": (100, 10)},
    "session_id": {"customer_id": (2, 2), "visitor_id": (2, 2)},
    "order_id": {"customer_id": (2, 2), "email": (2, 2), "visitor_id": (2, 2), "session_id": (2, 2)},
}


def placeholder_ids(values: ValueParser, field: str) -> list[str]:
    """Return the values of an id field that mean "no id" in this source.

    They are the usual words, such as "guest", and any of POSSIBLE_PLACEHOLDERS that many people evidently share.
    """
    if field not in EVIDENCE or not values.has(field):
        return list(NOBODY)
    present = values.spool.rows(
        f"SELECT DISTINCT {field} FROM fields WHERE {field} IN {quoted_list(POSSIBLE_PLACEHOLDERS)}"
    )
    shared = [id for (id,) in present if _is_shared(values, field, id)]
    values.source.notes.extend(f"The {field} {id} stands for many people, and is read as none." for id in shared)
    return [*NOBODY, *shared]


def _is_shared(values: ValueParser, field: str, id: str) -> bool:
    """Return whether an id has far more addresses, visitors, orders or rows than any real one."""
    for other, (fewest, times) in EVIDENCE[field].items():
        if other == "line" or values.has(other):
            ((own, most),) = values.spool.rows(
                f"""SELECT max(n) FILTER (id = $id),
                    coalesce(max(n) FILTER (lower(id) NOT IN {quoted_list(NOBODY + POSSIBLE_PLACEHOLDERS)}), 0)
                FROM (SELECT {field} AS id, count(DISTINCT lower(stated({other}::VARCHAR))) AS n
                    FROM fields GROUP BY 1)""",
                id=id,
            )
            if own >= fewest and own >= times * most and own > most:
                return True
    return False
