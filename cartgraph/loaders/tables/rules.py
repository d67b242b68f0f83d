"""Parses and checks a file of merchandising rules, into the spool's table `rules`."""

import re
from dataclasses import replace
from typing import Any

from cartgraph.core.rules import ACTIONS, KINDS, Rule
from cartgraph.core.vocabulary import NEVER, UNDATED
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.sql import quoted_list
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong, unreadable

DEFAULT_BOOST, MAX_WEIGHT = 2, 1000
MAX_RULES = 100_000
# An end with no hour includes the whole of its day, however long the shop's time zone makes that.
HAS_HOUR = r"""contains("end", ':') OR regexp_full_match("end", '\d{9,}|\d+[.,]\d+')"""


def spool_rules(values: ValueParser) -> None:
    """Parse a file of merchandising rules into the spool. One faulty row refuses the whole file."""
    columns = {column.strip().lower() for column in values.spool.settings.keep_columns} - set(KINDS)
    kinds = (*KINDS, *sorted(columns))
    sort = f"if(lower(trim(kind)) IN {quoted_list(kinds)}, lower(trim(kind)), coalesce(normalized(kind), 'product'))"
    named = "CASE sort WHEN 'product' THEN {} WHEN 'category' THEN category_path(label({})) ELSE label({}) END"
    values.keep(
        "rules",
        {
            "verb": "normalized(action)",
            "about": "sort",
            "subject": named.format(values.id("target"), "unescape_formula(target)", "unescape_formula(target)"),
            "partner": values.id("with"),
            "force": values.number("weight"),
            "shown_in": "nullif(trim(unescape_formula(placement)), '')",
            "begins": values.time("start"),
            "ends": f"if({HAS_HOUR}, closing, milliseconds(to_timestamp(closing / 1000) + INTERVAL 1 DAY))",
        },
        [
            Check(
                f"verb IS NULL OR verb NOT IN {ACTIONS}", f"an action that is not {_either(ACTIONS)}", "typed_action"
            ),
            Check(f"about NOT IN {quoted_list(kinds)}", f"a kind that is not {_either(kinds)}", "typed_kind"),
            Check("verb = 'block' AND shown_in IS NOT NULL", "a block with a placement, but blocks hold everywhere"),
            Check("subject IS NULL", "no target"),
            overlong("subject", "partner"),
            Check("verb = 'pair' AND about != 'product'", "a pair that is not of products", "typed_kind"),
            Check("verb = 'pair' AND (partner IS NULL OR partner = subject)", "a pair with no other product in `with`"),
            Check("verb != 'pair' AND partner IS NOT NULL", "a `with`, which only a pair takes", "typed_with"),
            *map(unreadable, ("weight", "start", "end"), ("force", "begins", "ends")),
            Check(
                f"force <= 0 OR force > {MAX_WEIGHT}",
                f"a weight that is not above 0 and up to {MAX_WEIGHT}",
                "typed_weight",
            ),
            Check("ends <= begins", "an end that is not after its start", "typed_end"),
            Check(f"line > {MAX_RULES}", f"more than {MAX_RULES:,} rules"),
        ],
        [{"sort": sort, "closing": values.time("end")}],
        strict=True,
    )


def spooled(spool: Spool) -> list[Rule]:
    """Return the checked rules, in the order of their files and lines."""
    rows = spool.rows(f"""
        SELECT verb, about, subject, partner, coalesce(force, if(verb = 'boost', {DEFAULT_BOOST}, 1))::DOUBLE,
            coalesce(begins, {UNDATED}), coalesce(ends, {NEVER}), line, shown_in FROM rules ORDER BY source, line""")
    return [_rule(*row) for row in rows]


def _rule(action: str, kind: str, target: str, *others: Any) -> Rule:
    """Build a `Rule` from a row of the table `rules`. `others` are its remaining fields, ending with the placements.

    A `kind` that names a catalogue column becomes the tag "column:value", since that is how such columns are stored.
    """
    *same, placements = others
    if kind not in KINDS:
        kind, target = "tag", f"{kind}:{target}"
    names = tuple(sorted(set(re.findall(r"[^\s,;|]+", placements or ""))))
    return replace(Rule(action, kind, target, *same), placements=names)


def _either(names: tuple[str, ...]) -> str:
    """Join names as "a, b or c", for a message."""
    return f"{', '.join(names[:-1])} or {names[-1]}"
