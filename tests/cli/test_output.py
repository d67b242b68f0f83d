"""Users' text stays text in every format."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartgraph.cli.output import show, show_frame
from cartgraph.core.spreadsheet import escape_formula, unescape_formula

ODD = ['say "hi", `x`', "$1", "two\nlines", "lone\rreturn", "🫖", "007", "[bold]x[/bold]", ":tea:"]


def read_csv(capsys):
    return list(csv.reader(io.StringIO(capsys.readouterr().out, newline="")))


def test_csv_carries_odd_text_unharmed(capsys):
    show(["product_id", "name"], [[text, text] for text in ODD], "csv")
    assert read_csv(capsys)[1:] == [[text, text] for text in ODD]


@pytest.mark.parametrize("text", ["=1+1", "+A1*2", "-2+3", "@SUM(A1)", "\t=1", " =1", '=HYPERLINK("x")'])
def test_a_formula_is_inert_in_csv_in_any_column_or_header(capsys, text):
    show(["product_id", text], [[text, text]], "csv")
    assert read_csv(capsys) == [["product_id", f"'{text}"], [f"'{text}", f"'{text}"]]


def test_numbers_and_token_ids_stay_as_they_are_in_csv(capsys):
    show(["customer_id", "score", "note"], [["-Nx3_a", -0.5, "-3"], ["+447700", -1, "+4.5"]], "csv")
    assert read_csv(capsys)[1:] == [["-Nx3_a", "-0.5", "-3"], ["+447700", "-1", "+4.5"]]


@settings(derandomize=True, max_examples=300)
@given(st.text("'=+-@ \t\ra1(", max_size=5), st.booleans())
def test_what_was_made_inert_can_be_read_back(text, is_id):
    assert unescape_formula(escape_formula(text, is_id)) == text
    assert not escape_formula(text, is_id).lstrip().startswith("=")


def test_json_is_exact_and_has_null_for_what_is_missing(capsys):
    show_frame(pd.DataFrame({"id": ["=1+1", None], "score": [np.nan, np.float32(0.5)], "n": [1, 2]}), "json")
    assert json.loads(capsys.readouterr().out) == [
        {"id": "=1+1", "score": None, "n": 1},
        {"id": None, "score": 0.5, "n": 2},
    ]


def test_no_rows_is_still_a_header_or_a_list(capsys):
    for format, expected in [("json", "[ ]"), ("csv", "id"), ("table", "id")]:
        show(["id"], [], format)
        assert " ".join(capsys.readouterr().out.split()) == expected


@pytest.mark.parametrize("terminal", [False, True])
def test_a_table_shows_markup_and_escapes_as_text(capsys, monkeypatch, terminal):
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    show(["name"], [["[red]x[/] :tea: \x1b[2J\x9b\u202e"]], "table")
    assert r"[red]x[/] :tea: \x1b[2J\x9b\u202e" in capsys.readouterr().out


def test_a_table_lines_up_and_keeps_prices_whole(capsys):
    show(["name", "price", "url"], [["茶", 129.95, None], ["teapot", 8.5, None]], "table")
    assert capsys.readouterr().out == "name     price\n茶      129.95\nteapot     8.5\n"
