"""What an earlier release stored still opens, and what a later one stores is refused.

Each numbered folder holds that format: a backup with its graph and a blend; a snapshot; and the lists that they gave.
Never write a released one again. For a new format, `python -m tests.formats.test_samples FOLDER` adds another.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from cartgraph import Shop
from cartgraph.core.data.graph import Graph
from cartgraph.core.errors import ModelError
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.loaders.simulated import simulate
from cartgraph.models.registry import load_model

SAMPLES = sorted(Path(__file__).parent.glob("[0-9]*"))
ASKED = ["C1", "C2", "an alias", "a stranger"]


def lists(shop, live):
    return shop.recommend(ASKED, n=5, live=live)[["customer_id", "product_id", "reason", "source"]].to_dict("list")


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda folder: folder.name)
def test_a_stored_graph_model_snapshot_and_backup_open_and_give_the_same_lists(shop, sample):
    shop.restore(sample / "backup.zip")
    expected = json.loads((sample / "lists.json").read_text("utf-8"))
    assert lists(shop, live=False) == expected
    # A format 1 blend answers live requests from its NACF alone, with other lists that are as long and as personal.
    live = lists(shop, live=True)
    assert live == expected or (
        sample.name == "1" and all(live[key] == expected[key] for key in ("customer_id", "source"))
    )
    assert Graph.load(sample).fingerprint == read_graph(shop.store).fingerprint


def test_a_format_1_blend_explains_and_scores_until_the_next_run_refits_it_with_its_own_settings(shop):
    shop.restore(SAMPLES[0] / "backup.zip")
    explanation = shop.explain("C1", "P3")
    assert (explanation.model, bool(explanation.attention), 0 < explanation.score < 1) == ("nacf", True, True)
    result = shop.run("blend", sampler="memory")
    refitted = load_model(shop.home / "models" / result.trained.version)
    assert (result.action, refitted.name, refitted.settings.nacf.dimension) == ("refitted", "blend", 4)


@pytest.mark.parametrize(("kind", "load"), [("model", load_model), ("snapshot", Graph.load)])
def test_a_newer_format_is_refused(tmp_path, kind, load):
    (tmp_path / f"{kind}.json").write_text('{"format": 99}')
    with pytest.raises(ModelError, match=r"has format 99.*upgrade cartgraph"):
        load(tmp_path)


def write_sample(folder):
    tables = simulate(400, shape="grocer", products=40)
    with tempfile.TemporaryDirectory() as home, Shop(home, managed=True) as shop:
        (shop.home / "cartgraph.toml").write_text("[models.nacf]\ndimension = 4\n[publish]\nproduct_list_length = 2")
        try:
            shop.load_products(tables.products)
            shop.load_events(tables.events, simulate(900, products=40).events)
            shop.load_events(tables.events[:100])
            shop.load_customers(tables.customers)
            shop.load_triples(pd.DataFrame({"subject": ["P3", "clay"], "predicate": "made of", "object": "earth"}))
            shop.load_aliases(pd.DataFrame({"alias": ["an alias", "C4"], "id": "C3"}))
            shop.load_rules(pd.DataFrame({"action": ["pin", "block"], "target": ["P1", "P2"]}))
            shop.forget("C5")
            shop.run("blend")
            shop.export_snapshot(folder)
            shop.backup(folder / "backup.zip")
            (folder / "lists.json").write_text(json.dumps(lists(shop, live=False), indent=1), "utf-8")
        finally:
            shop.db_stop()


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]))
