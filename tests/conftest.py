"""One real Neo4j for each process of the test run, emptied for each test that uses it."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from cartgraph import Shop
from cartgraph.cli import main
from cartgraph.graphstore.server import configuration
from cartgraph.shop.workspace import Workspace

# The tests run side by side, and threads that wait for each other would only slow them.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Java's quick compiler alone, since a test run is over before the thorough one pays off; and no bytecode checks.
SMALL_SERVER = """
[database]
heap_mb = 512
page_cache_mb = 64
java_options = ["-XX:TieredStopAtLevel=1", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]
"""

# Each of these files restarts the shared server, which then spends half a minute planning every query again.
RESTARTING_FILES = ["test_load.py", "test_backup.py", "test_server.py", "test_serve.py"]


def pytest_collection_modifyitems(items):
    """Run the files that restart the server last, so that the others find it warm."""
    items.sort(key=lambda item: RESTARTING_FILES.index(item.path.name) if item.path.name in RESTARTING_FILES else -1)


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    """Tests wipe databases, so the developer's own must be out of their reach."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE", "CARTGRAPH_HOME"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def _lasting_plans(tmp_path_factory):
    """Each wipe changes the graph's statistics, and Neo4j would spend a sixth of its time planning queries again."""
    template = tmp_path_factory.mktemp("conf") / "neo4j.conf"
    template.write_bytes(configuration.TEMPLATE.read_bytes() + b"dbms.cypher.min_replan_interval=1h\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(configuration, "TEMPLATE", template)
        yield


@pytest.fixture(scope="session")
def small_home(tmp_path_factory, _lasting_plans):
    """`small_home(name)` makes a home whose managed server is small, and is stopped when the run ends."""
    homes = []

    def make(name="home"):
        homes.append(tmp_path_factory.mktemp("shop") / name)
        homes[-1].mkdir()
        (homes[-1] / "cartgraph.toml").write_text(SMALL_SERVER, encoding="utf-8")
        return homes[-1]

    yield make
    for home in homes:
        Workspace(home, managed=True).server.stop()


@pytest.fixture(scope="session")
def shared(small_home):
    """The workspace that manages the run's server. Its home has a space and an accent, as users' do.

    With CARTGRAPH_TEST_HOME set, the server lives in that folder and keeps running, so the next run starts at once.
    """
    if lasting := os.environ.get("CARTGRAPH_TEST_HOME"):
        home = Path(lasting, os.environ.get("PYTEST_XDIST_WORKER", "main"), "café shop")
        home.mkdir(parents=True, exist_ok=True)
        (home / "cartgraph.toml").write_text(SMALL_SERVER, encoding="utf-8")
    else:
        home = small_home("café shop")
    with Workspace(home, managed=True) as workspace:
        yield workspace


@pytest.fixture(scope="session")
def wipe(shared):
    """`wipe()` empties the run's server and returns its address, for fixtures that outlive one test."""

    def wipe():
        address = shared.address()
        shared.store.write("MATCH (node) DETACH DELETE node")
        return address

    return wipe


@pytest.fixture
def workspace(wipe, tmp_path, monkeypatch):
    """A fresh home on the emptied server, reached through NEO4J_URI, which subprocesses inherit."""
    for name, value in {**wipe().variables(), "CARTGRAPH_HOME": str(tmp_path / "home")}.items():
        monkeypatch.setenv(name, value)
    with Workspace() as workspace:
        yield workspace


@pytest.fixture
def managed(shared, wipe, small_home, monkeypatch):
    """Instead of `workspace`: a fresh home for which the emptied server is its own managed one."""
    wipe()
    home = small_home()
    (home / "neo4j").symlink_to(shared.server.folder, target_is_directory=True)
    monkeypatch.setenv("CARTGRAPH_HOME", str(home))
    before = shared.server.running()
    with Workspace() as workspace:
        yield workspace
    if shared.server.running() != before:
        shared.close()  # its connections went with the old server


@pytest.fixture
def shop(workspace):
    with Shop() as shop:
        yield shop


@pytest.fixture(scope="module")
def module_shop(wipe, tmp_path_factory):
    """An empty shop that a module's tests share, and that the command line finds too."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {**wipe().variables(), "CARTGRAPH_HOME": str(tmp_path_factory.mktemp("home"))}.items():
            patch.setenv(name, value)
        with Shop() as shop:
            yield shop


@pytest.fixture
def store(workspace):
    return workspace.store


@pytest.fixture
def cli(request):
    """`cli(*args)` runs the command line in process, on the home of `workspace` or `managed`.

    It returns click's result, with `exit_code`, `stdout` and `stderr`. An unexpected exception fails the test.
    """
    if "managed" not in request.fixturenames:
        request.getfixturevalue("workspace")
    return lambda *args, **options: CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)
