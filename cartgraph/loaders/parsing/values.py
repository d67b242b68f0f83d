"""Parses the text in a source's `fields` into checked values.

An ambiguous cell is read as the rest of its column is.
"""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import duckdb
import pyarrow as pa

from cartgraph.core.errors import InputError
from cartgraph.core.ids import FLOATED, MAX_ID_BYTES
from cartgraph.loaders.columns.mapping import SEPARATOR
from cartgraph.loaders.columns.names import normalize, split_column_name
from cartgraph.loaders.columns.profile import SERIAL_DAY
from cartgraph.loaders.columns.vocabulary import MISSING, NOBODY
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.sql import identifier, quoted, quoted_list, select_list
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.parsing.time_zones import zone_named

YEAR_1900, YEAR_2100 = -2_208_988_800_000, 4_102_444_800_000
SMALL_NUMBER = r"\d{1,8}([.,]\d+)?"
COMPACT_DAY = r"(19|20)\d\d[01]\d[0-3]\d"
# Small numbers that are probably dates, and the format that reads each kind.
SHORT_DATES = {
    r"(19|20)\d\d": "%Y",
    r"(19|20)\d\d(0[1-9]|1[012])": "%Y%m",
    r"[0-3]\d(0[1-9]|1[012])[0-3]\d": "%y%m%d",
    r"[0-3]?\d(0[1-9]|1[012])20\d\d": "%d%m%Y",
    r"[01]?\d[0-3]\d20\d\d": "%m%d%Y",
}
NUMBERS = ("price", "sale_price", "quantity", "weight")
DAY_AND_MONTH = r"^(\d\d?)[-./ ]+(\d\d?)[-./ ]+\d\d"
HAS_NO_ZONE = r"(?i)[^:]*[T ]\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"


class Check(NamedTuple):
    """A row validation: the rows for which the SQL condition `when` is true are skipped, with this `reason`.

    In `when`, `typed_FIELD` is a field's original text, and the field's own name is its parsed value. A skipped row is
    a `fault` if it is unreadable, and not if it is valid but unwanted. `shown` is SQL for the text to report with it.
    """

    when: str
    reason: str
    shown: str = "NULL"  # the text at fault, for the file of skipped rows
    fault: bool = True  # False for a row that is valid but not needed, which does not count as an error


def unreadable(field: str, value: str = "") -> Check:
    """Return a check that skips rows whose text in `field` could not be parsed.

    `value` is the name of the parsed value, where that is not the field's.
    """
    missing = f"{value or field} IS NULL AND stated_time(typed_{field}) IS NOT NULL"
    return Check(missing, f"unreadable {field}", f"typed_{field}")


def totals(id: str) -> Check:
    """Return a check that skips a spreadsheet's last row if its `id` column says "total"."""
    last = "line = (SELECT max(line) FROM fields)"
    return Check(f"lower({id}) IN ('total', 'totals', 'grand total') AND {last}", "a row of totals", fault=False)


def overlong(*ids: str) -> Check:
    """Return a check that skips rows in which any of these SQL values is longer than MAX_ID_BYTES."""
    return Check(
        " OR ".join(f"strlen({id}) > {MAX_ID_BYTES}" for id in ids), f"an id or label over {MAX_ID_BYTES:,} bytes"
    )


@dataclass(frozen=True)
class ValueParser:
    """Writes the SQL that parses each field of the source that is now in `fields`, and stores the parsed rows."""

    spool: Spool
    source: StagedSource

    @property
    def options(self) -> LoadOptions:
        return self.source.options

    def has(self, field: str) -> bool:
        """Return whether the source has a column for this field."""
        return field in self.source.mapping

    def id(self, field: str, personal: str = "false", of_person: str | None = None, nobody: Sequence[str] = ()) -> str:
        """Return SQL for the id in `field` in its stored form, in which personal details are hashed.

        An e-mail or IP address is hashed in the rows where the SQL condition `personal` holds. A person's name is
        hashed where `of_person` holds, which by default is the same rows. `nobody` lists lower-case placeholders,
        such as "guest", that become NULL.
        """
        if not self.has(field):
            return "NULL::VARCHAR"
        text = identifier(field)
        is_nobody = f"lower({text}) IN {quoted_list(nobody)}" if nobody else "false"
        floated = self._all_match(field, FLOATED, unless=is_nobody)
        stored = f"stored_id(unescape_formula({text}), {personal}, {of_person or personal}, {floated})"
        return f"if({is_nobody}, NULL, {stored})" if nobody else stored

    def customer_id(self, field: str) -> str:
        """Return SQL for a person's id, which is NULL for `NA`, `guest` and the like."""
        return self.id(field, "true", nobody=NOBODY)

    def number(self, field: str) -> str:
        """Return SQL for a number, with the decimal mark that the source's numbers show."""
        if not self.has(field):
            return "NULL::DOUBLE"
        mark = self.options.decimal or self._decimal_mark(field)
        return f"in_range(number({field}, '{mark}'), -1e15, 1e15)"

    def time(self, field: str) -> str:
        """Return SQL for a time in milliseconds since 1970, in the format that its column shows."""
        if not self.has(field):
            return "NULL::BIGINT"
        text, is_counter = identifier(field), self.options.time_format == "%s"
        if self.options.time_format and not is_counter:
            parsed = self._formatted_time(text, self.options.time_format)
        elif not is_counter and self._all_match(field, SERIAL_DAY, unless=f"stated_time({text}) IS NULL"):
            parsed = f"if(regexp_full_match({text}, '{SERIAL_DAY}'), from_serial({text}), NULL)"
        elif is_counter or self._is_counter(field):
            parsed = f"parse_time({text}, true, counter := true)"
        else:
            day_first = self.options.dates == "day-first" if self.options.dates else self._day_first(field)
            parsed = f"parse_time({self._with_zone(field)}, {day_first})"
        return f"in_range({parsed}, {YEAR_1900}, {YEAR_2100})"

    def coded(
        self, field: str, meaning_of: Callable[[str], str | None], meanings: Sequence[str], rows: str = ""
    ) -> str:
        """Return SQL that encodes a categorical field as the index of its meaning in `meanings`, or NULL if empty.

        A word's meaning comes from `--status-map`, or else from `meaning_of`. A word that neither knows is an error, if
        it is in a row that passes the SQL condition `rows`. If a field combines several columns, the highest index
        wins.
        """
        if not self.has(field):
            return "NULL::TINYINT"
        own = {normalize(word) or word: meaning for word, meaning in self.options.status_map.items()}
        if odd := [meaning for meaning in own.values() if meaning not in meanings]:
            raise InputError(f"--status-map names the meaning {odd[0]!r}; here it must be {' or '.join(meanings)}.")
        text, codes, unknown = identifier(field), dict[str, int](), dict[str, int]()
        for cell, line in self.spool.rows(f"""
            SELECT {text}, min(line) FROM fields WHERE {text} IS NOT NULL AND skip IS NULL AND {rows or "true"}
            GROUP BY ALL ORDER BY 2"""):
            for word in cell.split(SEPARATOR):
                # Numbers are compared as typed, since normalizing would drop the sign of -1.
                said = self.options.status_map.get(word) or (None if word[0] == "-" else own.get(normalize(word)))
                meaning = said or meaning_of(word)
                if not meaning and word.lower() in MISSING:
                    continue
                if meaning := meaning or own.get("*"):
                    codes[cell] = max(codes.get(cell, 0), meanings.index(meaning))
                else:
                    unknown.setdefault(word, line)
        if unknown:
            raise self._unknown_words(field, unknown, meanings)
        return self.lookup(field, codes)

    def lookup(self, field: str, codes: Mapping[str, int | None]) -> str:
        """Return SQL for the code that each row's text has in `codes`."""
        if len(codes) <= 8:  # A few comparisons are faster than a join.
            known = (f"WHEN {quoted(text)} THEN {code}" for text, code in codes.items() if code is not None)
            return f"(CASE {identifier(field)} WHEN NULL THEN NULL {' '.join(known)} END)::TINYINT"
        table = pa.table({"spelling": list(codes), "code": pa.array(codes.values(), pa.int8())})
        self.spool.run(f"DROP TABLE IF EXISTS codes_of_{field}")
        self.spool.db.from_arrow(table).create(f"codes_of_{field}")
        return f"(SELECT code FROM codes_of_{field} WHERE spelling = {identifier(field)})"

    def replace_fields(self, replacements: Mapping[str, str]) -> None:
        """Overwrite columns of the view `fields`. `replacements` maps each column's name to SQL for its new text."""
        self.spool.run(f"""
            CREATE TABLE replaced AS SELECT * REPLACE ({select_list(replacements)}) FROM fields ORDER BY line;
            DROP TABLE IF EXISTS laid_out; ALTER TABLE replaced RENAME TO laid_out;
            CREATE OR REPLACE VIEW fields AS FROM laid_out""")

    def keep(
        self,
        table: str,
        values: Mapping[str, str],
        checks: Sequence[Check],
        steps: Sequence[Mapping[str, str]] = (),
        strict: bool = False,
        optional: Sequence[str] = (),
    ) -> None:
        """Parse and validate the source's rows, adding the good ones to the view `table` and the others to `skipped`.

        `values` maps each output column to its SQL. `steps` are intermediate columns, computed in order, that the
        values can refer to. An unreadable cell of an `optional` field is noted, and its row is kept. The source is
        refused if most of its rows are faulty, or with `strict` if any is.
        """
        number, rows = self.source.number, "fields"
        for step in steps:
            rows = f"(SELECT *, {select_list(step)} FROM {rows})"
        verdict = " ".join(
            f"WHEN {when} THEN {{reason: {quoted(reason) if reason else 'typed_skip'}, "
            f"shown: left({shown}, 60), fault: {fault}}}"
            for when, reason, shown, fault in [Check("typed_skip IS NOT NULL", "", fault=False), *checks]
        )
        unread = " ".join(
            f"WHEN {field} IS NULL AND stated(typed_{field}) IS NOT NULL THEN ['{field}', left(typed_{field}, 40)]"
            for field in filter(self.has, optional)
        )
        self.spool.append(
            f"all_{table}",
            f"""SELECT {number} AS source, line, {", ".join(map(identifier, values))}, CASE {verdict} END AS verdict,
                {f"CASE {unread} END" if unread else "NULL::VARCHAR[]"} AS unread
            FROM (SELECT line, COLUMNS(*) AS 'typed_\\0', {select_list(values)} FROM {rows})""",
        )
        self.spool.run(f"""
            CREATE OR REPLACE VIEW {table} AS SELECT * EXCLUDE (verdict, unread) FROM all_{table} WHERE verdict IS NULL;
            INSERT INTO skipped SELECT DISTINCT ON (line) source, line, verdict.* FROM all_{table}
            WHERE source = {number} AND verdict IS NOT NULL;
            DROP TABLE IF EXISTS raw; DROP TABLE IF EXISTS laid_out""")
        if strict:
            self._refuse_any_fault()
        self._refuse_if_mostly_faulty()
        if unread:
            self._note_unread_cells(table)

    def _note_unread_cells(self, table: str) -> None:
        """Add a note for each optional field that has unreadable cells. Raise if most quantities are unreadable."""
        for field, count, (line, text) in self.spool.rows(f"""
            SELECT unread[1], count(*), min((line, unread[2])) FROM all_{table}
            WHERE source = {self.source.number} AND unread IS NOT NULL AND verdict IS NULL GROUP BY ALL ORDER BY 1"""):
            if field == "quantity" and count > max(1, self.source.rows / 2):
                raise InputError(
                    f"In {self.source.name}, most quantities cannot be read (line {line}: {text!r}); "
                    "choose another column with --map quantity=COLUMN, or none with --map quantity=."
                )
            cause = "is not an http, https or relative link" if field in ("url", "image") else "cannot be read"
            rows = "1 row" if count == 1 else f"{count:,} rows"
            self.source.notes.append(f"In {rows}, the {field} {cause} and is left out (line {line}: {text!r}).")

    def _unknown_words(self, field: str, unknown: Mapping[str, int], meanings: Sequence[str]) -> InputError:
        """Return the error for a field's unknown words. `unknown` maps each word to its first line."""
        words, columns = [word[:40] for word in list(unknown)[:8]], " + ".join(self.source.mapping[field])
        return InputError(
            f"In {self.source.name}, the column {columns} has the unknown {'values' if words[1:] else 'value'} "
            f"{', '.join(map(repr, words))} (from line {min(unknown.values())}); say what each means with --status-map "
            f"{shlex.quote(words[0])}=MEANING, where MEANING is {' or '.join(meanings)}, or pass --map {field}= "
            "to ignore the column."
        )

    def _refuse_any_fault(self) -> None:
        """Raise an InputError about the source's first faulty row, if it has one."""
        first = "SELECT line, reason, shown FROM skipped WHERE source = $n AND fault ORDER BY line LIMIT 1"
        for line, reason, shown in self.spool.rows(first, n=self.source.number):
            raise InputError(
                f"{self.source.name}, line {line}: {reason}{f' ({shown!r})' if shown else ''}; correct it, "
                "and load the file again."
            )

    def _refuse_if_mostly_faulty(self) -> None:
        """Raise an InputError that names the commonest fault, if over half of the source's rows are faulty."""
        ((faulty, reason),) = self.spool.rows(
            "SELECT count(*), mode(reason) FROM skipped WHERE source = $n AND fault", n=self.source.number
        )
        if faulty <= self.source.rows / 2:
            return
        ((line, shown),) = self.spool.rows(
            "SELECT line, shown FROM skipped WHERE source = $n AND reason = $reason ORDER BY line LIMIT 1",
            n=self.source.number,
            reason=reason,
        )
        fix = "correct the file, or choose other columns with --map"
        if reason == "unreadable time":
            has_letters = re.search(r":\d\d ?([AP]M )?[A-Z]{3,4}$", shown)
            fix = "name the zone with --timezone" if has_letters else "give its format, as in --time-format '%d.%m.%Y'"
        raise InputError(
            f"{faulty:,} of the {self.source.rows:,} rows of {self.source.name} cannot be read "
            f"(line {line}: {reason}{f' {shown!r}' if shown else ''}); {fix}."
        )

    def _all_match(self, field: str, pattern: str, unless: str = "false") -> bool:
        """Return whether every cell of a field matches a regular expression, but for the rows that pass `unless`."""
        odd = f"skip IS NULL AND NOT regexp_full_match({identifier(field)}, '{pattern}') AND NOT {unless}"
        return not self.spool.rows(f"SELECT 1 FROM fields WHERE {odd} LIMIT 1")

    def _formatted_time(self, text: str, format: str) -> str:
        """Return SQL that parses `text` to milliseconds by a strptime format. An invalid format is an error."""
        try:
            self.spool.rows(f"SELECT try_strptime('', {quoted(format)})")
        except duckdb.Error:
            raise InputError(f"--time-format {format!r} is not a format; write one like '%d.%m.%Y %H:%M'.") from None
        return f"milliseconds(try_strptime({text}, {quoted(format)})::TIMESTAMPTZ)"

    def _is_counter(self, field: str) -> bool:
        """Return whether a column's times are small numbers that only put its rows in order.

        If they could be dates instead, raise an InputError that asks which they are.
        """
        unstated = f"stated_time({identifier(field)}) IS NULL"
        if (
            field != "time"
            or not self._all_match(field, SMALL_NUMBER, unstated)
            or self._all_match(field, COMPACT_DAY, unstated)
        ):
            return False
        formats = [format for pattern, format in SHORT_DATES.items() if self._all_match(field, pattern, unstated)]
        column = " + ".join(self.source.mapping[field])
        if formats or {"day", "date", "week", "month", "year"} & set(split_column_name(column)):
            as_dates = f"--time-format {formats[0]} if they are such dates, or " if formats else ""
            raise InputError(
                f"In {self.source.name}, the times in {column} are small numbers; "
                f"pass {as_dates}--time-format %s if they only put the rows in order."
            )
        self.source.notes.append("The times are small numbers, and are read as seconds since 1970 to keep their order.")
        return True

    def _with_zone(self, field: str) -> str:
        """Return SQL for a time's text, followed by its zone where another column or its column's name gives one."""
        text = identifier(field)
        is_utc = {"utc", "gmt"} & set(split_column_name(" ".join(self.source.mapping[field])))
        if not is_utc and not self.has("timezone"):
            return text
        zone = "' UTC'" if is_utc else self._zone_of_row
        return f"if(regexp_full_match({text}, '{HAS_NO_ZONE}'), {text} || {zone}, {text})"

    @cached_property
    def _zone_of_row(self) -> str:
        """SQL for the suffix that puts a time in its row's zone.

        An unknown zone is an error, unless `--timezone` is given to use instead.
        """
        texts = [text for (text,) in self.spool.rows("SELECT DISTINCT stated(timezone) FROM fields") if text]
        zones = {text: zone_named(text) for text in texts[:1000]}
        if (unknown := [text for text in texts if not zones.get(text)]) and not self.options.timezone:
            raise InputError(
                f"In {self.source.name}, the time zone {unknown[0][:40]!r} is not known; "
                "name it with --timezone, as in --timezone America/Chicago."
            )
        cases = " ".join(f"WHEN {quoted(text)} THEN {quoted(' ' + zone)}" for text, zone in zones.items() if zone)
        return f"CASE timezone WHEN '' THEN '' {cases} ELSE '' END"

    @cached_property
    def _decimal_marks(self) -> dict[str, dict[str, tuple[int, str]]]:
        """For each numeric field, a map from each decimal mark in use to the (line, text) of its first occurrence."""
        sql = """SELECT decimal_mark(bare_number(text)), min((line, text)) FROM (
            SELECT {0} AS text, min(line) AS line FROM fields WHERE skip IS NULL GROUP BY ALL) GROUP BY ALL"""
        return {field: dict(self.spool.rows(sql.format(field))) for field in filter(self.has, NUMBERS)}

    def _decimal_mark(self, field: str) -> str:
        """Return the field's decimal mark, "." or ",", as shown by its own numbers or else by the source's others.

        Raises an InputError if a number could be read either way.
        """
        own = self._decimal_marks.get(field, {})
        proven = {".", ","} & set(own) or {".", ","} & set().union(*self._decimal_marks.values())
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
        """Return whether a column's dates have the day before the month, as shown by any day after the 12th."""
        # A rule's start and end share one date order, and so do an order's time and its cancellation.
        alike = (
            ("start", "end") if field in ("start", "end") else ("time", field) if field == "cancelled_at" else (field,)
        )
        texts = " UNION ALL ".join(f"SELECT line, {identifier(one)} AS text FROM fields" for one in alike)
        ((day_first, month_first, line, text),) = self.spool.rows(f"""
            SELECT count(*) FILTER (a > 12 AND b <= 12), count(*) FILTER (b > 12 AND a <= 12),
                min(line) FILTER (open), arg_min(text, line) FILTER (open)
            FROM (
                SELECT line, text, regexp_extract(text, '{DAY_AND_MONTH}', 1)::INT AS a,
                    regexp_extract(text, '{DAY_AND_MONTH}', 2)::INT AS b, a != b AND greatest(a, b) <= 12 AS open
                FROM ({texts}) WHERE CASE WHEN NOT text ^@ '202' THEN regexp_matches(text, '{DAY_AND_MONTH}') END)""")
        if bool(day_first) != bool(month_first) or not (line or day_first):
            return bool(day_first)
        cause = (
            "has dates both day first and month first"
            if day_first
            else f"has {text!r} on line {line}, which could be read two ways"
        )
        raise InputError(f"{self.source.name} {cause}; pass --dates day-first or --dates month-first.")
