"""`cartgraph evaluate`, on a real database and in a real browser."""

import io
import json
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from cartgraph.models.base import Recommender
from cartgraph.shop.ingest.pipeline import load_events
from cartgraph.shop.training.evaluate import evaluate
from tests.models.tiny import events, random_events, shop

# One id that a spreadsheet would run, and one that it would take for a number.
LOG = random_events(seed=0, size=600, customers=60).replace({"product_id": {"p1": "=1+1", "p2": "007"}})
DATED = LOG.assign(time=pd.to_datetime(LOG.time, unit="ms", utc=True) + pd.Timedelta(days=20_000))


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    shop(LOG).save(folder := tmp_path_factory.mktemp("snapshot"))
    return folder


def test_a_saved_split_gives_the_same_figures_again(cli, workspace, tmp_path):
    load_events(workspace, DATED)

    def figures(*options):
        result = cli("evaluate", "--model", "popular,user-knn", "--format", "json", *options)
        assert result.exit_code == 0, result.stderr
        return [one["metrics"] for one in json.loads(result.stdout)["results"]]

    for split, test in (("date", "date/test.csv"), ("customer", "customer/test.csv"), ("random", "random")):
        assert figures("--split", split, "--save-split", tmp_path / split) == figures("--test", tmp_path / test)
    assert sum(len(pd.read_csv(path)) for path in (tmp_path / "random").iterdir()) == len(LOG)
    assert "'=1+1" in (tmp_path / "date/train.csv").read_text()


def test_a_file_of_bare_pairs_is_a_test_set(cli, workspace, tmp_path):
    load_events(workspace, events("ann tea", "bob tea", "bob pot", "cy pot", "cy tea", "dee cup"))
    (tmp_path / "truth.csv").write_text("customer_id,product_id\nann,cup\ndee,tea\n")
    printed = cli("evaluate", "--model", "popular", "--test", tmp_path / "truth.csv", "-k", 1, "--format", "csv").stdout
    # Ann gets the pot, for tea is hers already, and Dee gets tea.
    assert pd.read_csv(io.StringIO(printed)).set_index("group").at["all", "recall@1"] == 0.5


def test_the_cypher_sampler_hides_what_the_split_hides(workspace):
    """With K above every degree nothing is left to chance, so the two samplers must agree."""
    load_events(workspace, DATED)
    settings = {"epochs": 2, "dimension": 8, "hops": 2, "neighbours": 64}
    for split in ("date", "random"):
        tables = [
            evaluate(workspace, "nacf-paper", split=split, settings=settings, sampler=sampler).table
            for sampler in ("cypher", "memory")
        ]
        pd.testing.assert_frame_equal(*tables, atol=1e-3)


def test_settings_come_from_the_file_and_then_from_the_option(cli, workspace, snapshot):
    workspace.home.mkdir()
    (workspace.home / "cartgraph.toml").write_text("[models.ease]\nl2 = 3\nproducts = 9\n")
    options = ["--model", "ease", "--model", "trending", "--set", "ease.l2=5", "--set", "half_life=2"]
    record = json.loads(cli("evaluate", "--snapshot", snapshot, *options, "--format", "json").stdout)
    assert [one["settings"] for one in record["results"]] == [
        {"products": 9, "l2": 5, "half_life": 2},
        {"half_life": 2},
    ]
    [kept] = workspace.home.glob("reports/*.json")
    assert json.loads(kept.read_text())["results"] == record["results"]


def test_the_table_says_whether_a_model_beats_best_sellers(cli, snapshot):
    result = cli("evaluate", "--snapshot", snapshot, "--model", "popular,user-knn", "--cut", "1970-03-01", "-k", 5)
    assert result.stdout.splitlines()[3].split()[::11] == ["user-knn", "better"]
    assert "clearly above the best-seller list's" in result.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--cut 2100-01-01", "nothing to test"),
        ("--cut 01/02/2024", "not a date"),
        ("-k 0", "greater than or equal to 1"),
        ("--model nacff", "no model called nacff"),
        ("--model ease --set l2=-1", "greater than 0"),
        ("--set ease.l3=1 --model ease", "no setting l3"),
        ("--set kcf.view=1", "add --model kcf"),
        ("--set l2", "has no value"),
        ("--study hops", "no setting hops"),
        ("--test x.csv --split date", "fixes the split"),
        ("--test missing.csv", "missing.csv"),
        ("--report .", "Is a directory"),
        ("--save-split mine", "exists and is not part of this split"),
    ],
)
def test_a_mistake_is_refused_in_one_sentence_before_any_training(cli, snapshot, options, cause, monkeypatch, tmp_path):
    monkeypatch.setattr(Recommender, "fit", lambda *_: pytest.fail("training started"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/test.csv").write_text("my only copy")
    result = cli("evaluate", "--snapshot", snapshot, "--model", "popular", *options.split())
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr


@pytest.mark.parametrize("study", [None, "data"])
def test_the_report_shows_the_figures_and_its_charts_with_no_other_file_and_fits_a_phone(workspace, snapshot, study):
    found = evaluate(workspace, ["popular", "ease"], k=[10, 3], study=study, split="customer", snapshot=snapshot)
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(found.report.as_uri())
        widths = page.eval_on_selector_all("img", "pictures => pictures.map(picture => picture.naturalWidth)")
        best = page.locator("table:has-text('ndcg@10') tr.best").first.inner_text()
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            # Charts keep about their own size, and so does their text.
            assert page.evaluate("[...document.images].every(chart => chart.width > 0.85 * chart.naturalWidth)")
    assert len(widths) >= 2 and all(widths)
    assert requests == [found.report.as_uri()]
    top = found.table.query("group == 'all'").nlargest(1, "ndcg@10").iloc[0]
    assert best.startswith(top.model) and f"{top['ndcg@10']:.3f}" in best
