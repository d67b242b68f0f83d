"""Connecting, claiming the database, and the writers' lock."""

import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from neo4j import GraphDatabase

from cartgraph.core.errors import Busy, DatabaseError
from cartgraph.core.vocabulary import LABELS
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection import lock
from cartgraph.shop.workspace import Workspace


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(lock, "PATIENCE_SECONDS", 0)


def nodes(store):
    return [tuple(row) for row in store.read("MATCH (n) RETURN labels(n) AS labels, properties(n) ORDER BY labels")]


def only_sentence(result):
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    return line


def test_the_first_write_claims_the_database_with_one_node(store):
    for _ in range(2):
        with store.writing("test"):
            pass
    assert nodes(store) == [(["Cartgraph"], {"id": "shop", "format": schema.FORMAT})]


@pytest.mark.parametrize("label", LABELS)
def test_an_id_is_unique_within_its_label(store, label):
    with store.writing("test"), pytest.raises(DatabaseError, match="already exists"):
        store.write(f"CREATE (:{label} {{id: '1'}}), (:{label} {{id: '1'}})")


def test_reading_claims_nothing(store, cli):
    assert cli("status").exit_code == 0
    assert nodes(store) == []


def test_a_database_where_someone_else_uses_our_labels_is_refused_and_left_alone(store, cli):
    store.write("CREATE (:Product {sku: 1})")
    assert "has Product nodes that cartgraph did not write" in only_sentence(cli("status"))
    with pytest.raises(DatabaseError, match="did not write"), store.writing("test"):
        pass
    assert nodes(store) == [(["Product"], {"sku": 1})]


def test_clearing_the_shop_leaves_other_peoples_nodes(store):
    store.write("CREATE (:Invoice {n: 1})-[:NEXT]->(:Invoice {n: 1})")
    with store.writing("test"):
        store.write("MATCH (s:Cartgraph) SET s.model = 'old' CREATE (s)-[:TRENDING]->(:Product {id: 'p'})")
        schema.clear(store)
    assert nodes(store) == [(["Cartgraph"], {"id": "shop", "format": schema.FORMAT}), *[(["Invoice"], {"n": 1})] * 2]
    assert [row[0] for row in store.read("MATCH ()-[r]->() RETURN type(r)")] == ["NEXT"]


def test_a_graph_in_a_newer_format_is_refused(store, cli):
    store.write("CREATE (:Cartgraph {id: 'shop', format: $format})", format=schema.FORMAT + 1)
    assert only_sentence(cli("status")).endswith("upgrade cartgraph.")


def test_a_wrong_password_is_named_and_not_shown(cli, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "not-the-password")
    sentence = only_sentence(cli("status"))
    assert "refused the user name or password" in sentence
    assert "not-the-password" not in sentence


def test_a_server_wants_a_password(cli, monkeypatch):
    monkeypatch.delenv("NEO4J_PASSWORD")
    assert "NEO4J_PASSWORD" in only_sentence(cli("status"))


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_an_unreachable_server_is_named(cli, monkeypatch, scheme):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NEO4J_URI", uri := f"{scheme}://127.0.0.1:{silent.getsockname()[1]}")
        assert f"{uri} cannot be reached" in only_sentence(cli("status"))


def test_the_browsers_port_is_not_mistaken_for_bolt(cli, shared, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", f"bolt://127.0.0.1:{shared.server.running().http_port}")
    assert "Bolt port" in only_sentence(cli("status"))


@pytest.mark.parametrize("form", ["{}", "ftp://{}", "bolt://neo4j:hunter22@{}"])
def test_a_malformed_uri_is_named_without_its_password(cli, monkeypatch, form):
    monkeypatch.setenv("NEO4J_URI", form.format(os.environ["NEO4J_URI"].removeprefix("bolt://")))
    sentence = only_sentence(cli("status"))
    assert "NEO4J_URI" in sentence
    assert "hunter22" not in sentence


def test_an_unknown_database_is_named(cli, monkeypatch):
    monkeypatch.setenv("NEO4J_DATABASE", "elsewhere")
    assert "check NEO4J_DATABASE" in only_sentence(cli("status"))


def test_an_outside_server_is_reached_by_routing_and_no_managed_one_is_made(workspace, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", os.environ["NEO4J_URI"].replace("bolt:", "neo4j:"))
    monkeypatch.delenv("NEO4J_DATABASE")
    with workspace.store.writing("test"):
        assert lock.holder(workspace.store).startswith("`test`")
    assert not workspace.home.exists()


def test_the_callers_driver_is_used_and_left_open(wipe, tmp_path):
    address = wipe()
    with GraphDatabase.driver(address.uri, auth=(address.username, address.password)) as driver:
        with Workspace(tmp_path, driver=driver) as workspace, workspace.store.writing("test"):
            assert workspace.server is None
        assert driver.execute_query("MATCH (n:Cartgraph) RETURN count(n)").records[0][0] == 1


def test_a_read_cannot_write(store):
    with pytest.raises(DatabaseError, match="read access mode"):
        store.read("CREATE (:Thing)")


def test_arrays_go_in_as_lists(store):
    assert store.read("RETURN $a, $b", a=np.arange(3), b=np.float32(0.5))[0].values() == [[0, 1, 2], 0.5]


def test_a_transaction_that_fails_leaves_nothing(store):
    def work(tx):
        tx.run("CREATE (:Thing)").consume()
        tx.run("RETURN 1 / 0").consume()

    with pytest.raises(DatabaseError, match="by zero"):
        store.transaction(work)
    assert nodes(store) == []


def test_a_second_writer_is_told_who_holds_the_lock_and_readers_go_on(store, impatient):
    with Workspace() as other:
        with store.writing("load events"):
            with store.writing("nested"):
                pass
            told = rf"`load events` \(process {os.getpid()} on .*\) since \d{{4}}-"
            with pytest.raises(DatabaseError, match=told), other.store.writing("publish"):
                pass
            assert len(nodes(other.store)) == 1
        with other.store.writing("publish"):
            assert lock.holder(store).startswith("`publish`")


def test_writers_that_ask_in_the_same_instant_take_turns(store, monkeypatch):
    monkeypatch.setattr(lock, "holder", lambda store: None)  # neither sees the other coming

    def add_one(_):
        with Workspace() as mine, mine.store.writing("test"):
            total = mine.store.read("MATCH (s:Cartgraph) RETURN coalesce(s.total, 0)")[0][0]
            schema.mark(mine.store, total=total + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(12)))
    assert nodes(store)[0][1]["total"] == 12


def test_a_killed_writers_lock_frees_itself(store):
    script = """
from cartgraph.cli import import_driver_alone
from cartgraph.shop.workspace import Workspace
import_driver_alone()
with Workspace().store.writing("doomed"):
    input("held\\n")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert lock.holder(store).startswith("`doomed`")
        writer.kill()
    with store.writing("next"):
        assert lock.holder(store).startswith("`next`")


def test_a_writer_whose_lock_is_terminated_commits_nothing_more(store):
    with Workspace() as other, store.writing("doomed"):
        store.write("CREATE (:Thing {n: 1})")
        held = "SHOW TRANSACTIONS YIELD transactionId, metaData WHERE metaData.cartgraph_writer IS NOT NULL RETURN *"
        other.store.write("TERMINATE TRANSACTION $id", id=other.store.read(held)[0]["transactionId"])
        with other.store.writing("next"):
            other.store.write("CREATE (:Thing {n: 2})")
            with pytest.raises(DatabaseError, match="lost its lock"):
                store.write("CREATE (:Thing {n: 3})")
    assert store.read("MATCH (t:Thing) WITH t ORDER BY t.n RETURN collect(t.n)")[0][0] == [1, 2]


def test_the_event_lock_is_taken_in_turns_while_a_job_runs(store):
    def add_one(_):
        with store.event_lock(), store.event_lock():
            total = store.read("MATCH (s:Cartgraph) RETURN coalesce(s.total, 0)")[0][0]
            schema.mark(store, total=total + 1)

    with Workspace() as job, job.store.writing("publish"), ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(12)))
        with job.store.event_lock(), pytest.raises(Busy, match="`publish`"), store.event_lock(timeout=0.1):
            pass
    assert nodes(store) == [(["Cartgraph"], {"id": "shop", "format": schema.FORMAT, "total": 12})]


def test_a_write_outlasts_repeated_deadlocks_even_with_no_time_for_retries(store):
    store.write("UNWIND range(0, 20) AS n CREATE (:Thing {n: n})")
    touch, rivals = "MATCH (t:Thing) WHERE t.n IN $numbers SET t.touched = true", []

    def rival(holding):
        with store.session() as session, session.begin_transaction() as tx:
            tx.run(touch, numbers=list(range(1, 21))).consume()  # Neo4j spares the transaction with more locks
            holding.set()
            tx.run(touch, numbers=[0]).consume()

    def work(tx):
        tx.run(touch, numbers=[0]).consume()
        if len(rivals) < 3:
            rivals.append(pool.submit(rival, holding := threading.Event()))
            holding.wait()
            tx.run(touch, numbers=[1]).consume()

    with Workspace(retry_seconds=0) as hasty, ThreadPoolExecutor(1) as pool:
        hasty.store.transaction(work)
    assert [done.result() for done in rivals] == [None] * 3


def test_a_post_claims_a_new_database(store):
    with store.posting():
        assert nodes(store) == [(["Cartgraph"], {"id": "shop", "format": schema.FORMAT})]


def test_a_nearly_full_disk_stops_writes_and_not_reads(managed, monkeypatch):
    store = managed.store
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=5 * 2**20))
    with pytest.raises(DatabaseError, match="has 5 MB free"):
        store.write("CREATE (:Thing)")
    assert nodes(store) == []
