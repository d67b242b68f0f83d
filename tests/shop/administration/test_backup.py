"""Backup, wipe, restore."""

import json
import os
import stat
from itertools import count
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from cartgraph.core.errors import Busy, DatabaseError, InputError
from cartgraph.graphstore import event_totals
from cartgraph.graphstore.administration import backup_batches
from cartgraph.shop.administration import restore as restores
from cartgraph.shop.administration.backup import backup
from cartgraph.shop.administration.forget import forget
from cartgraph.shop.administration.restore import restore
from cartgraph.shop.workspace import Workspace

ODD = 'O\'Neil "x" `y` $z\n=1+1 🫖'
GRAPH = r"""
MATCH (shop:Cartgraph) SET shop.model = 'popular', shop.model_version = '1-popular', shop.published = datetime('2025-03-01T10:00:00.123456789Z')
CREATE (ann:Customer:Regular {id: $odd, version: 3, since: date('2020-02-29')}), (guest:Customer {id: '007', guest: true}),
       (pot:Product {id: '007', name: $odd, price: 30.0, available: true, none: []}), (tea:Product {id: 'tea', keeps: duration('P1Y')}),
       (ann)-[:BOUGHT {count: 2, first: datetime('2025-01-01T00:00Z'), times: [-4611686018427387904, 1735689600000], sessions: ['', $odd], prices: [-1.0, 0.1]}]->(pot),
       (guest)-[:BOUGHT {count: 1}]->(tea), (guest)-[:BOUGHT {count: 1}]->(pot),
       (ann)-[:RECOMMENDED {rank: 1, score: 0.30000000000000004, version: 3}]->(tea),
       (ann)-[:RECOMMENDED {rank: 1, score: 1e-300, version: 2}]->(tea),
       (shop)-[:BEST_SELLER {rank: 1}]->(pot), (pot)-[:`MADE IN ``X```]->(:Entity {id: '007'})
"""  # noqa: E501


def fill(workspace):
    with workspace.store.writing("test"):
        workspace.store.write(GRAPH, odd=ODD)
        event_totals.recount(workspace.store)
    (workspace.home / "models/1-popular/evidence").mkdir(parents=True)
    (workspace.home / "models/1-popular/record.json").write_text("{}")
    (workspace.home / "models/1-popular/evidence/arrays").write_bytes(bytes(range(256)))
    (workspace.home / "id.key").write_text("the key")


def graph(store):
    """Every node and relationship, as text in which 1 and 1.0 differ."""
    rows = store.read("MATCH (n) RETURN labels(n), properties(n)") + store.read(
        "MATCH (a)-[r]->(b) RETURN [labels(a)[0], a.id, type(r), labels(b)[0], b.id], properties(r)"
    )
    return sorted(repr((sorted(map(str, what)), sorted(properties.items()))) for what, properties in rows)


def files(home):
    paths = [*home.glob("models/**/*"), home / "id.key"]
    return {path.relative_to(home): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def saved(workspace, tmp_path):
    fill(workspace)
    backup(workspace, tmp_path / "shop.zip")
    return tmp_path / "shop.zip"


def test_backup_wipe_restore_gives_the_same_graph_models_and_key(workspace, wipe, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(backup_batches, "ROWS", 2)
    fill(workspace)
    (workspace.home / "cartgraph.toml").write_text("# ours")
    before = graph(workspace.store)
    made = json.loads(cli("db", "backup", tmp_path / "shop.zip", "--format", "json").stdout)
    assert (made["nodes"], made["relationships"], made["models"]) == (6, 7, 1)
    wipe()
    assert cli("db", "restore", tmp_path / "shop.zip", "--home", tmp_path / "new").exit_code == 0
    assert graph(workspace.store) == before
    assert files(tmp_path / "new") == files(workspace.home)
    assert (tmp_path / "new/cartgraph.toml").read_text() == "# ours"
    if os.name == "posix":
        assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("shop.zip", "new/id.key")} == {0o600}


def test_a_backup_in_format_1_still_opens(workspace, wipe):
    fill(workspace)
    expected = graph(workspace.store)
    wipe()
    restore(workspace, Path(__file__).with_name("backup-format-1.zip"), replace=True)
    assert graph(workspace.store) == expected


def test_a_restore_overwrites_nothing_unasked(workspace, saved, wipe):
    with pytest.raises(InputError, match="already has a graph; add --replace"):
        restore(workspace, saved)
    wipe()
    with pytest.raises(InputError, match="already has a trained model"):
        restore(workspace, saved)
    (workspace.home / "models/1-popular/record.json").unlink()
    (workspace.home / "id.key").write_text("a newer key")
    with pytest.raises(InputError, match="already has another id key"):
        restore(workspace, saved)


def test_replacing_drops_what_came_since_and_keeps_other_peoples_nodes(workspace, saved):
    workspace.store.write("CREATE (:Invoice {n: 1})")
    before, models = graph(workspace.store), files(workspace.home)
    workspace.store.write("MATCH (s:Cartgraph) SET s.later = true CREATE (:Customer {id: 'later'})")
    (workspace.home / "models/1-popular/later").write_text("")
    restore(workspace, saved, replace=True)
    assert (graph(workspace.store), files(workspace.home)) == (before, models)


def test_a_backup_and_a_restore_purge_a_forgotten_customers_bytes_and_keep_other_writers_out(
    managed, tmp_path, monkeypatch
):
    forgotten = "Someone, #1" * 10  # too long for Neo4j to pack into fewer than eight bits a letter

    def traces():
        paths = [path for path in managed.server.folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
        return [path for path in paths if forgotten.encode() in path.read_bytes()]

    fill(managed)
    managed.store.write("CREATE (:Customer {id: $id})", id=forgotten)
    assert forget(managed, forgotten).customers == 1
    before = graph(managed.store)
    assert traces()
    backup(managed, tmp_path / "shop.zip")
    take_lock = managed.store.take_lock

    def let_others_try_first():
        with Workspace() as other:
            with pytest.raises(DatabaseError, match="restore is under way"), other.store.writing("load events"):
                pass
            with pytest.raises(Busy, match="restore is under way"), other.store.posting():
                pass
        take_lock()

    monkeypatch.setattr(managed.store, "take_lock", let_others_try_first)
    restore(managed, tmp_path / "shop.zip", replace=True)
    assert traces() == []
    assert graph(managed.store) == before


def test_an_older_backup_brings_back_no_forgotten_customer_and_the_lost_events_are_counted(shop, tmp_path, cli):
    def load(*rows):
        shop.load_events(pd.DataFrame(rows, columns=["customer_id", "product_id", "time"]), event="view")

    load(("ann@example.com", "pot", "2025-01-01"), ("bob", "pot", "2025-01-02"), ("cookie", "cup", "2025-01-03"))
    shop.load_aliases(pd.DataFrame({"alias": ["cookie"], "id": ["ann@example.com"]}))
    shop.backup(tmp_path / "shop.zip")
    load(("bob", "pot", "2025-01-04"), ("cy", "pot", "2025-01-02"), ("cy", "cup", "2024-01-01"))
    shop.forget(["ann@example.com", "di"])
    done = cli("db", "restore", tmp_path / "shop.zip", "--replace", "--format", "json")
    assert "discarded 3 newer events" in done.stderr
    assert json.loads(done.stdout)["forgotten_customers"] == 1
    status = shop.status()
    assert (status.events["view"], status.latest_event) == (1, "2025-01-02T00:00:00+00:00")
    load(("cookie", "cup", "2025-02-01"), ("di", "cup", "2025-02-01"), ("bob", "cup", "2025-02-01"))
    assert shop.store.read("MATCH (n:Customer|Alias) RETURN collect(n.id)")[0][0] == ["bob"]


def test_a_backup_holds_both_ends_of_the_events_that_are_posted_meanwhile(workspace, tmp_path, monkeypatch):
    fill(workspace)
    stream, posted = workspace.store.stream, count()

    def post_before_each_read(*args, **parameters):
        workspace.store.write("CREATE (:Customer {id: $id})-[:VIEWED]->(:Product {id: $id})", id=str(next(posted)))
        return stream(*args, **parameters)

    with monkeypatch.context() as patch:
        patch.setattr(workspace.store, "stream", post_before_each_read)
        made = backup(workspace, tmp_path / "shop.zip")
    restore(workspace, tmp_path / "shop.zip", replace=True)
    assert workspace.store.read("MATCH ()-[r]->() RETURN count(r)")[0][0] == made.relationships > 7


def test_a_restore_that_is_cut_short_stops_writers_until_it_is_run_again(workspace, saved, cli, monkeypatch):
    before = graph(workspace.store)

    def die_at_the_first_edge(store, batch):
        if not batch.holds_nodes:
            raise KeyboardInterrupt
        backup_batches.write_batch(store, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(restores, "write_batch", die_at_the_first_edge)
        restore(workspace, saved, replace=True)
    assert "a restore; run it again" in cli("status").stdout
    with pytest.raises(DatabaseError, match="cut short"), workspace.store.writing("publish"):
        pass
    with pytest.raises(Busy, match="restore is under way"), workspace.store.posting():
        pass
    assert "restore is under way" in cli("train", "--model", "popular").stderr
    restore(workspace, saved, replace=True)
    assert graph(workspace.store) == before


def newer(path, key):
    with ZipFile(path.with_name("newer.zip"), "w") as zipped, ZipFile(path) as old:
        zipped.writestr("backup.json", json.dumps(json.loads(old.read("backup.json")) | {key: 99}))
    return path.with_name("newer.zip").read_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.read_bytes()[:-40], "damaged"),
        (lambda path: path.read_bytes()[:100] + b"!!" + path.read_bytes()[102:], "damaged"),
        (lambda path: b"customer_id,product_id\n", "not a cartgraph backup"),
        (lambda path: newer(path, "format"), "upgrade cartgraph"),
        (lambda path: newer(path, "graph_format"), "upgrade cartgraph"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_deleted(workspace, saved, spoil, message):
    before = graph(workspace.store), files(workspace.home)
    saved.write_bytes(spoil(saved))
    with pytest.raises(InputError, match=message):
        restore(workspace, saved, replace=True)
    assert (graph(workspace.store), files(workspace.home)) == before


def test_an_old_backup_survives_unless_a_whole_new_one_is_asked_to_replace_it(workspace, saved, wipe):
    old = saved.read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        backup(workspace, saved)
    workspace.store.write("MATCH (p:Product) SET p.depot = point({x: 1, y: 2})")
    with pytest.raises(DatabaseError, match="depot of Product is a POINT"):
        backup(workspace, saved, overwrite=True)
    wipe()
    with pytest.raises(InputError, match="no shop to back up"):
        backup(workspace, saved, overwrite=True)
    assert saved.read_bytes() == old
    assert sorted(path.name for path in saved.parent.iterdir()) == ["home", "shop.zip"]
