"""A source's `fields` to checked values. What one cell leaves open, the rest of its column settles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cartgraph.core.errors import InputError
from cartgraph.core.ids import FLOATED, MAX_ID_BYTES
from cartgraph.loaders.layouts.layout import quoted, selected
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource

YEAR_1900, YEAR_2100 = -2_208_988_800_000, 4_102_444_800_000
# A spreadsheet's count of days, from 1982 to 2119.
SERIAL_DAY = r"[3-7]\d{4}([.,]\d+)?"
NUMBERS = ("price", "sale_price", "quantity", "weight")
DAY_AND_MONTH = r"^(\d\d?)[-./ ]+(\d\d?)[-./ ]+\d\d"


class Check(NamedTuple):
    """A reason to skip a row. In `when`, a field's text is `typed_FIELD`, and its value has the field's name."""

    when: str
    reason: str
    shown: str = "NULL"  # the text at fault, for the file of skipped rows
    fault: bool = True  # False for a row that is sound, and of no use to us


def unreadable(field: str, value: str = "") -> Check:
    """`value` is its value's name, where that is not the field's."""
    missing = f"{value or field} IS NULL AND stated(typed_{field}) IS NOT NULL"
    return Check(missing, f"unreadable {field}", f"typed_{field}")


def totals(id: str) -> Check:
    last = "line = (SELECT max(line) FROM fields)"
    return Check(f"lower({id}) IN ('total', 'totals', 'grand total') AND {last}", "a row of totals", fault=False)


def overlong(*ids: str) -> Check:
    return Check(
        " OR ".join(f"strlen({id}) > {MAX_ID_BYTES}" for id in ids), f"an id or label over {MAX_ID_BYTES:,} bytes"
    )


@dataclass(frozen=True)
class ValueParser:
    """Writes the SQL that reads each field of the source that is now in `fields`."""

    spool: Spool
    source: StagedSource
    options: LoadOptions

    def id(self, field: str, personal: str = "false") -> str:
        """`personal` is SQL that says whether the id may be a person's address."""
        if field not in self.source.mapping:
            return "NULL::VARCHAR"
        return f"stored_id(revived({_column(field)}), {personal}, {self._all(field, FLOATED)})"

    def number(self, field: str) -> str:
        if field not in self.source.mapping:
            return "NULL::DOUBLE"
        mark = self.options.decimal or self._decimal_mark(field)
        return f"bounded(number(stated({field}), '{mark}'), -1e15, 1e15)"

    def time(self, field: str) -> str:
        if field not in self.source.mapping:
            return "NULL::BIGINT"
        if self._all(field, SERIAL_DAY):
            return f"if(regexp_full_match({_column(field)}, '{SERIAL_DAY}'), from_serial({_column(field)}), NULL)"
        day_first = self.options.dates == "day-first" if self.options.dates else self._day_first(field)
        return f"bounded(moment(stated({_column(field)}), {day_first}), {YEAR_1900}, {YEAR_2100})"

    def keep(
        self,
        table: str,
        values: Mapping[str, str],
        checks: Sequence[Check],
        steps: Sequence[Mapping[str, str]] = (),
        strict: bool = False,
    ) -> None:
        """Add the source's values to `table`, and its skipped rows to `skipped`. Refuse it if most are faulty,
        or with `strict` if any is.

        `steps` are worked out first, one after another, for what the values use more than once.
        """
        number, rows = self.source.number, "fields"
        for step in steps:
            rows = f"(SELECT *, {selected(step)} FROM {rows})"
        verdicts = [Check("typed_skip IS NOT NULL", "", fault=False), *checks]
        verdict = " ".join(
            f"WHEN {when} THEN {{reason: {quoted(reason) if reason else 'typed_skip'}, "
            f"shown: left({shown}, 60), fault: {fault}}}"
            for when, reason, shown, fault in verdicts
        )
        self.spool.append(
            f"all_{table}",
            f"""SELECT {number} AS source, line, {", ".join(values)}, CASE {verdict} END AS verdict
            FROM (SELECT line, COLUMNS(*) AS 'typed_\\0', {selected(values)} FROM {rows})""",
        )
        self.spool.run(f"""
            CREATE OR REPLACE VIEW {table} AS SELECT * EXCLUDE verdict FROM all_{table} WHERE verdict IS NULL;
            INSERT INTO skipped SELECT DISTINCT ON (line) source, line, verdict.* FROM all_{table}
            WHERE source = {number} AND verdict IS NOT NULL;
            DROP TABLE IF EXISTS raw; DROP TABLE IF EXISTS laid_out""")
        if strict:
            self._refuse_any_fault()
        self._refuse_if_mostly_faulty()

    def _refuse_any_fault(self) -> None:
        first = "SELECT line, reason, shown FROM skipped WHERE source = $n AND fault ORDER BY line LIMIT 1"
        for line, reason, shown in self.spool.rows(first, n=self.source.number):
            raise InputError(
                f"{self.source.name}, line {line}: {reason}{f' ({shown!r})' if shown else ''}; correct it, "
                "and load the file again."
            )

    def _refuse_if_mostly_faulty(self) -> None:
        ((faulty, reason),) = self.spool.rows(
            "SELECT count(*), mode(reason) FROM skipped WHERE source = $n AND fault", n=self.source.number
        )
        if faulty > self.source.rows / 2:
            ((line, shown),) = self.spool.rows(
                "SELECT line, shown FROM skipped WHERE source = $n AND reason = $reason ORDER BY line LIMIT 1",
                n=self.source.number,
                reason=reason,
            )
            raise InputError(
                f"{faulty:,} of the {self.source.rows:,} rows of {self.source.name} cannot be read "
                f"(line {line}: {reason}{f' {shown!r}' if shown else ''}); correct the file, or choose other columns "
                "with --map."
            )

    def _all(self, field: str, pattern: str) -> bool:
        odd = f"skip IS NULL AND NOT regexp_full_match({_column(field)}, '{pattern}')"
        return not self.spool.rows(f"SELECT 1 FROM fields WHERE {odd} LIMIT 1")

    @cached_property
    def _marks(self) -> dict[str, dict[str, tuple[int, str]]]:
        """For each column of numbers, the first line and text that shows each decimal mark."""
        sql = """SELECT decimal_mark(figure(text)), min((line, text)) FROM (
            SELECT {0} AS text, min(line) AS line FROM fields WHERE skip IS NULL GROUP BY ALL) GROUP BY ALL"""
        return {field: dict(self.spool.rows(sql.format(field))) for field in NUMBERS if field in self.source.mapping}

    def _decimal_mark(self, field: str) -> str:
        own = self._marks[field]
        proven = {".", ","} & set(own) or {".", ","} & set().union(*self._marks.values())
        if len(proven) == 1 or "?" not in own:
            return min(proven, default=".")
        line, text = own["?"]
        # Programs write 1.234 for a fraction. Only where semicolons part the fields might it be a thousand.
        if not proven and "," not in text and self.source.delimiter != ";":
            return "."
        raise InputError(
            f"In {self.source.name}, the {field} {text!r} on line {line} could be read two ways; "
            "name the decimal mark with --decimal . or --decimal ,"
        )

    def _day_first(self, field: str) -> bool:
        # One day that settles it will do for a rule's start and its end.
        alike = ("start", "end") if field in ("start", "end") else (field,)
        texts = " UNION ALL ".join(f"SELECT line, {_column(one)} AS text FROM fields" for one in alike)
        ((day_first, month_first, line, text),) = self.spool.rows(f"""
            SELECT count(*) FILTER (a > 12 AND b <= 12), count(*) FILTER (b > 12 AND a <= 12),
                min(line) FILTER (open), arg_min(text, line) FILTER (open)
            FROM (
                SELECT line, text, regexp_extract(text, '{DAY_AND_MONTH}', 1)::INT AS a,
                    regexp_extract(text, '{DAY_AND_MONTH}', 2)::INT AS b, a != b AND greatest(a, b) <= 12 AS open
                FROM ({texts}) WHERE regexp_matches(text, '{DAY_AND_MONTH}'))""")
        if bool(day_first) != bool(month_first) or not (line or day_first):
            return bool(day_first)
        cause = (
            "has dates both day first and month first"
            if day_first
            else f"has {text!r} on line {line}, which could be read two ways"
        )
        raise InputError(f"{self.source.name} {cause}; pass --dates day-first or --dates month-first.")


def _column(field: str) -> str:
    return f'"{field}"'  # `with` and `end` are words of SQL's
