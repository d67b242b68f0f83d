"""Rule files, into the spool's `rules`."""

from cartgraph.core.rules import ACTIONS, KINDS, Rule
from cartgraph.core.vocabulary import NEVER, UNDATED
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong, unreadable

USUAL_BOOST, HEAVIEST = 2, 1000
MOST_RULES = 100_000
# An end with no hour includes the whole of its day, however long the shop's time zone makes that.
HAS_HOUR = r"""contains("end", ':') OR regexp_full_match("end", '\d{9,}|\d+[.,]\d+')"""


def spool_rules(values: ValueParser) -> None:
    named = "CASE sort WHEN 'product' THEN {} WHEN 'category' THEN category_path(label({})) ELSE label({}) END"
    values.keep(
        "rules",
        {
            "verb": "squash(action)",
            "about": "sort",
            "subject": named.format(values.id("target"), "revived(target)", "revived(target)"),
            "partner": values.id("with"),
            "force": values.number("weight"),
            "begins": values.time("start"),
            "ends": f"if({HAS_HOUR}, closing, milliseconds(to_timestamp(closing / 1000) + INTERVAL 1 DAY))",
        },
        [
            Check(
                f"verb IS NULL OR verb NOT IN {ACTIONS}", f"an action that is not {_either(ACTIONS)}", "typed_action"
            ),
            Check(f"about NOT IN {KINDS}", f"a kind that is not {_either(KINDS)}", "typed_kind"),
            Check("subject IS NULL", "no target"),
            overlong("subject", "partner"),
            Check("verb = 'pair' AND about != 'product'", "a pair that is not of products", "typed_kind"),
            Check("verb = 'pair' AND (partner IS NULL OR partner = subject)", "a pair with no other product in `with`"),
            Check("verb != 'pair' AND partner IS NOT NULL", "a `with`, which only a pair takes", "typed_with"),
            *map(unreadable, ("weight", "start", "end"), ("force", "begins", "ends")),
            Check(
                f"force <= 0 OR force > {HEAVIEST}",
                f"a weight that is not above 0 and up to {HEAVIEST}",
                "typed_weight",
            ),
            Check("ends <= begins", "an end that is not after its start", "typed_end"),
            Check(f"line > {MOST_RULES}", f"more than {MOST_RULES:,} rules"),
        ],
        [{"sort": "coalesce(squash(kind), 'product')", "closing": values.time("end")}],
        strict=True,
    )


def spooled(spool: Spool) -> list[Rule]:
    rows = spool.rows(f"""
        SELECT verb, about, subject, partner, coalesce(force, if(verb = 'boost', {USUAL_BOOST}, 1))::DOUBLE,
            coalesce(begins, {UNDATED}), coalesce(ends, {NEVER}), line FROM rules ORDER BY source, line""")
    return [Rule(*row) for row in rows]


def _either(names: tuple[str, ...]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"
