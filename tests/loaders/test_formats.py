"""However a table is saved, it reads the same. What cannot be read is skipped by line, or refused."""

import bz2
import gzip
import io
import json
import lzma
import os
import tempfile
import zipfile
from datetime import UTC, datetime

import pandas as pd
import pytest
from filelock import FileLock

from cartgraph.core.errors import InputError
from cartgraph.loaders.formats import read_source
from cartgraph.loaders.formats.grid import ReadHints
from cartgraph.loaders.formats.rows import BATCH_BYTES, MAX_CHARACTERS

CLEAN = """customer_id,product_id,event,time,price
007,1e5,view,2024-03-25 14:30:00,1234.5
Na7,1234567890123456789,purchase,2024-04-02 09:05:00,0.99
"""
EXPECTED = [
    ("007", "1e5", "view", datetime(2024, 3, 25, 14, 30, tzinfo=UTC), 1234.5),
    ("Na7", "1234567890123456789", "purchase", datetime(2024, 4, 2, 9, 5, tzinfo=UTC), 0.99),
]
FRAME = pd.DataFrame(EXPECTED, columns=["customer_id", "product_id", "event", "time", "price"])
BY_HAND = (
    "\ufeffSales, March\r\n\r\n User ID ; SKU;Action ;DATE;Unit Price;\r\n"
    '007; 1e5;View ;25.03.2024 14:30;"1.234,50 €";\r\n;;;;;\r\n'
    "Na7;1234567890123456789;TRANSACTION;02.04.2024 09:05;0,99;\r\n\r\n"
)


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("events.csv", CLEAN)


FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "by hand": BY_HAND,
    "header repeated": CLEAN + CLEAN.splitlines()[0],
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": saved(zipped),
    "json lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "json array": FRAME.to_json(orient="records", indent=2, date_format="iso"),
    "parquet": saved(FRAME.to_parquet),
    "excel": saved(lambda to: FRAME.assign(time=FRAME.time.dt.tz_localize(None)).to_excel(to, index=False, startrow=2)),
    "frame": FRAME,
}


def rows(report):
    return [tuple(row[name] for name in FRAME.columns) for row in report.sample]


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_is_saved(dry, form):
    report = dry("events", FORMS[form])
    assert rows(report) == EXPECTED
    assert (report.read, report.skipped) == (2, {})


def test_another_encoding_is_refused_until_it_is_named(dry):
    content = "product_id,name\n1,Café\n".encode("cp1252")
    with pytest.raises(InputError, match="--encoding"):
        dry("products", content)
    assert dry("products", content, encoding="cp1252").sample[0]["name"] == "Café"


def test_json_numbers_stay_as_typed_and_nested_fields_can_be_mapped(dry):
    text = '{"user": {"id": 1256432.7346610140}, "item": 1e5, "event": "view"}'
    (row,) = dry("events", text, map={"customer_id": "user.id"}).sample
    assert (row["customer_id"], row["product_id"]) == ("1256432.7346610140", "1e5")


def test_a_stray_quote_costs_only_its_own_line(dry):
    report = dry("products", 'product_id,name\n1,"two\nlines"\n2,"never closed\n3,c\n4,"d"\n5,e,extra\n6,f\n7')
    assert [(row["product_id"], row["name"]) for row in report.sample] == [
        ("1", "two\nlines"),
        ("3", "c"),
        ("4", "d"),
        ("6", "f"),
    ]
    assert [note.rpartition("line ")[2] for note in report.notes] == ["4.", "7.", "9."]


def test_rows_with_line_breaks_survive_the_edges_of_chunks(dry):
    count = 3 * MAX_CHARACTERS // 1000
    name = "a word,\n" * 125
    report = dry("products", "product_id,name\n" + "".join(f'{n},"{name}"\n' for n in range(count)))
    assert (report.stored, report.skipped) == (count, {})


@pytest.mark.parametrize("form", ["json lines", "json array"])
def test_json_that_is_cut_off_keeps_its_whole_records(dry, form):
    report = dry("events", FORMS[form][:-30])
    assert rows(report) == EXPECTED[:1]
    assert sum(report.skipped.values()) == 1


def test_records_that_share_a_line_are_counted_apart(dry):
    report = dry("products", json.dumps([{"id": id} for id in ("a", "", "b", "", "c")]))
    assert (report.stored, report.skipped) == (3, {"no product id": 2})


def nested(depth):
    return '{"product_id": "p", "x": ' + "[" * depth + "]" * depth + "}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not UTF-8|not a table"),
        ("product_id,name\n1,a\n2\n3\n4\n", "3 of the 4 rows .*line 3: fewer fields"),
        (gzip.compress(b"product_id\n1\n" * 999)[:-20], "cannot be read"),
        (b"PAR1 and nothing else", "not a whole Parquet file"),
        ("product_id,name\n1," + "x" * 2 * MAX_CHARACTERS, "over 1,000,000 characters"),
        (json.dumps([{"product_id": "x" * 4 * MAX_CHARACTERS}]), "over 1,000,000 characters"),
        (nested(40), "more than 32 deep"),
        (nested(100_000), "more than 32 deep"),
        ("<rss>" + "<a>" * 40, "more than 32 deep"),
        ('<!DOCTYPE rss [<!ENTITY a "b">]><rss><item><id>&a;</id></item></rss>', "XML entities"),
        ("<html><body>Please sign in</body></html>", "no item or entry"),
        (CLEAN, "use cartgraph load events"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_file_of_the_wrong_kind_or_past_a_limit_is_refused(dry, content, cause):
    with pytest.raises(InputError, match=cause):
        dry("products", content)


def test_a_killed_loads_spool_is_deleted_and_a_running_ones_is_not(dry, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    killed, running = tmp_path / "cartgraph-load-killed", tmp_path / "cartgraph-load-running"
    for folder in (killed, running):
        folder.mkdir()
        (folder / "lock").touch()
        os.utime(folder, (0, 0))
    with FileLock(running / "lock"):
        dry("events", CLEAN)
    assert list(tmp_path.glob("cartgraph-load-*")) == [running]


@pytest.mark.parametrize("form", ["json lines", "parquet"])
def test_a_batch_of_long_records_is_bounded_in_bytes(tmp_path, form):
    frame, path = pd.DataFrame({"product_id": range(22), "name": "x" * 900_000}), tmp_path / "long"
    frame.to_parquet(path) if form == "parquet" else frame.to_json(path, orient="records", lines=True)
    sizes = [(len(batch), batch.nbytes) for batch in read_source(path, tmp_path, ReadHints(bool))]
    assert sum(rows for rows, _ in sizes) == 22 and max(size for _, size in sizes) < BATCH_BYTES + MAX_CHARACTERS


def test_an_opendocument_sheet_is_measured_with_its_repeats(dry):
    def repeated(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(
                "content.xml",
                '<t:table xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0">'
                '<t:table-row t:number-rows-repeated="900000"><t:table-cell t:number-columns-repeated="100">'
                "<p>x</p></t:table-cell></t:table-row></t:table>",
            )

    with pytest.raises(InputError, match="90,000,000 cells"):
        dry("events", saved(repeated))
