"""The managed server: private, shared between commands, and able to heal."""

import ipaddress
import json
import os
import re
import socket
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from cartgraph.core.errors import DatabaseError
from cartgraph.core.runtime import memory
from cartgraph.core.settings.database import DatabaseSettings
from cartgraph.graphstore.server import Server, configuration, jars, java, staging
from cartgraph.graphstore.server.state import State
from cartgraph.shop.workspace import Workspace

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_it_listens_on_loopback_only_and_talks_to_no_other_host(managed):
    state = managed.store and managed.server.running()
    sockets = psutil.Process(state.pid).net_connections("inet")
    assert {each.laddr.port for each in sockets} == {state.bolt_port, state.http_port}
    assert all(is_loopback(end.ip) for each in sockets for end in (each.laddr, each.raddr) if end)


def test_telemetry_is_off(store):
    names = ["dbms.usage_report.enabled", "client.allow_telemetry", "server.bolt.telemetry.enabled"]
    found = store.read("SHOW SETTINGS YIELD name, value WHERE name IN $names RETURN name, value", names=names)
    assert dict(map(tuple, found)) == dict.fromkeys(names, "false")


def test_neo4j_browser_is_served_and_led_to_our_port_and_http_wants_the_password(managed):
    state = managed.server.running()
    with httpx.Client(base_url=f"http://127.0.0.1:{state.http_port}", trust_env=False) as client:
        assert "Neo4j Browser" in client.get(state.browser).text
        assert client.get("/", headers={"accept": "application/json"}).json()["bolt_direct"] == state.address.uri
        for password, status in [("neo4j", 401), (state.password, 200)]:
            assert client.post("/db/neo4j/tx/commit", json={}, auth=("neo4j", password)).status_code == status


@posix
def test_its_secrets_are_readable_by_their_owner_alone(managed):
    folder = managed.server.folder
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE((folder / name).stat().st_mode) for name in ("server.json", "data/dbms/auth.ini")} == {0o600}


def test_only_db_env_shows_the_password(managed, cli):
    state = managed.server.running()
    assert f"export NEO4J_PASSWORD={state.password}\n" in cli("db", "env").stdout
    shown = [cli(*command).output for command in (["db", "start"], ["db", "status"], ["status"])]
    assert state.password not in "".join(
        [*shown, *psutil.Process(state.pid).cmdline(), repr(state), repr(state.address)]
    )
    files = [path for path in managed.server.folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
    assert [path.name for path in files if state.password.encode() in path.read_bytes()] == ["server.json"]


@posix
def test_a_server_is_shared_by_commands_that_start_at_once_and_heals_what_it_can(small_home):
    server = Server(home := small_home("boutique à côté"))
    command = [sys.executable, "-m", "cartgraph", "--home", home, "db", "start", "--format", "json"]
    as_cron = os.environ | {"LC_ALL": "C"}
    starters = [subprocess.Popen(command, stdout=subprocess.PIPE, env=as_cron) for _ in range(2)]
    first, second = (json.loads(starter.communicate()[0]) for starter in starters)
    before = server.running()
    assert first["pid"] == second["pid"] == before.pid

    with Workspace(home) as workspace:
        workspace.store.write("CREATE (:Note {text: 'acknowledged'})")
    server.stop(seconds=0)  # no time to end by itself, so it is killed
    replace(before, pid=os.getpid()).save(server.folder)  # the pid has gone to another process
    assert server.running() is None
    with socket.create_server(("127.0.0.1", before.bolt_port)), Workspace(home) as workspace:
        assert workspace.store.read("MATCH (n:Note) RETURN n.text")[0][0] == "acknowledged"
    after = server.running()
    assert after.bolt_port != before.bolt_port
    assert (after.http_port, after.password) == (before.http_port, before.password)

    assert server.stop()
    assert "Stopped." in server.output.read_text(encoding="utf-8")

    (server.folder / "data/databases/neo4j/neostore").write_text("damage that cannot be healed")
    with pytest.raises(DatabaseError, match=r"cannot open the graph \(Failed to load data from"):
        Workspace(home).address()
    assert not server.stop()


def test_a_failed_start_shows_the_cause(tmp_path):
    server = Server(tmp_path)
    server.folder.mkdir()
    State("a password").save(server.folder)
    with pytest.raises(DatabaseError, match=r"failed to start \(Unrecognized VM option 'Turbo'\); its log is"):
        server.start(DatabaseSettings(java_options=("-XX:+Turbo",)))
    assert server.running() is None


def test_the_cause_in_a_stack_trace_is_the_innermost():
    trace = (
        "2025-01-01 ERROR Failed to start Neo4j on 127.0.0.1:7474.\n"
        "Caused by: org.neo4j.kernel.lifecycle.LifecycleException: Component failed\n\tat a.B.c(B.java:1)\n"
        "Caused by: java.net.BindException: Address already in use\n\t... 7 more\n2025-01-01 INFO  Stopped.\n"
    )
    assert java.cause(trace) == "Address already in use"


def test_a_port_from_the_settings_is_never_swapped_for_another():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(DatabaseError, match="change http_port"):
        configuration.choose_ports(DatabaseSettings(http_port=taken.getsockname()[1]), 0, 0)


def test_memory_is_sized_from_a_containers_share(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", tmp_path / "memory.max")
    memory.CONTAINER_LIMIT.write_text(f"{1536 * 2**20}\n")
    assert (configuration.heap_mb(DatabaseSettings()), configuration.page_cache_mb(DatabaseSettings())) == (512, 256)


def test_asking_about_or_stopping_a_server_that_never_ran_makes_nothing(workspace, cli):
    assert json.loads(cli("db", "status", "--format", "json").stdout)["running"] is False
    assert "No Neo4j was running" in cli("db", "stop").stderr
    assert not workspace.home.exists()


def test_a_failed_import_leaves_the_old_graph_serving(managed):
    managed.store.write("CREATE (:Note)")
    before = managed.server.running()
    with pytest.raises(DatabaseError, match=r"neo4j-admin database import` failed: .*missing\.csv"):
        managed.server.rebuild(managed.settings.database, ["--nodes=missing.csv"])
    assert managed.server.running() == before
    assert len(managed.store.read("MATCH (n:Note) RETURN n")) == 1


@pytest.mark.parametrize(
    ("killed_with", "survivor"),
    [
        (["databases/neo4j", "transactions/neo4j", "databases/staging"], "neo4j"),
        (["ready", "databases/neo4j", "transactions/neo4j", "databases/staging", "transactions/staging"], "staging"),
        (["ready", "transactions/neo4j", "databases/staging", "transactions/staging"], "staging"),
    ],
)
def test_a_swap_that_was_killed_ends_in_one_whole_graph(tmp_path, killed_with, survivor):
    for name in killed_with:
        if name == "ready":
            staging.commit(tmp_path)
        else:
            (tmp_path / "data" / name / f"from-{Path(name).name}").mkdir(parents=True)
    staging.apply_or_discard(tmp_path)
    left = sorted(path.relative_to(tmp_path / "data").as_posix() for path in tmp_path.glob("data/*/*/*"))
    assert left == [f"databases/neo4j/from-{survivor}", f"transactions/neo4j/from-{survivor}"]


def test_docker_compose_runs_the_same_neo4j_on_loopback_with_no_default_password():
    compose = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text(encoding="utf-8"))
    (version,) = (path.split("/")[3] for path in jars.locked() if path.startswith("org/neo4j/neo4j/"))
    assert compose["services"]["neo4j"]["image"] == f"neo4j:{version}-community"
    for service in compose["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert re.findall(r"\$\{NEO4J_PASSWORD(..)", str(service)) == [":?"]
