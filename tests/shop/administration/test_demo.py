"""`demo`."""

import json

import pytest

from cartgraph.loaders.simulated import simulate
from cartgraph.shop.administration.status import status
from cartgraph.shop.model_store import ModelStore


def test_it_takes_a_simulated_shop_from_files_to_lists_whatever_the_environment_says(managed, cli, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", "not an address")
    monkeypatch.setenv("CARTGRAPH_HOME", str(managed.home / "a real shop"))
    result = cli("demo", "--home", managed.home, "--events", 600, "--model", "buy-again")
    assert result.stdout.count("Simulated customer") == 3
    assert f"export CARTGRAPH_HOME={managed.home}" in result.stderr
    assert not (managed.home / "a real shop").exists()

    # Another size replaces the first shop, and does not mix with it.
    result = cli("demo", "--home", managed.home, "--events", 400, "--model", "buy-again", "--format", "json")
    assert [row["rank"] for row in json.loads(result.stdout) if row["reason"]] == [1, 2, 3, 4, 5] * 3
    monkeypatch.delenv("NEO4J_URI")
    found = status(managed)
    assert found.simulated
    assert found.events == simulate(400).events["event"].value_counts().to_dict()
    assert ModelStore(managed.home).versions() == [found.published.version]


@pytest.mark.parametrize("marks", [{}, {"simulated": "an earlier demo"}])
def test_it_refuses_a_home_that_holds_real_data(managed, cli, marks):
    with managed.store.writing("test"):
        managed.store.write("MATCH (s:Cartgraph) SET s += $marks CREATE (:Customer {id: '17850'})", marks=marks)
    result = cli("demo", "--home", managed.home, "--events", 400)
    assert (result.exit_code, "another --home" in result.stderr) == (1, True)
    assert status(managed).nodes["Customer"] == 1
