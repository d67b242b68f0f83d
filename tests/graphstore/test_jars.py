"""Fetching jars, from a mirror that the test serves."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cartgraph.core.errors import DatabaseError
from cartgraph.graphstore.server import jars


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The address of `tmp_path/mirror`, which has the two jars of a stand-in lock file."""
    (tmp_path / "mirror/org").mkdir(parents=True)
    for name in "ab":
        (tmp_path / f"mirror/org/{name}.jar").write_text(name)
    lock = "".join(f"org/{name}.jar {hashlib.sha256(name.encode()).hexdigest()}\n" for name in "ab")
    (tmp_path / "jars.lock").write_text(lock)
    monkeypatch.setattr(jars, "LOCK", tmp_path / "jars.lock")
    monkeypatch.setattr(jars, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    ) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def cached(tmp_path):
    return {path.name: path.read_text() for path in (tmp_path / "cache").rglob("*.jar")}


def test_a_jar_is_fetched_once(mirror, tmp_path):
    folder = jars.library(mirror)
    (tmp_path / "mirror/org/a.jar").unlink()
    (folder / "b.jar").unlink()
    assert jars.library(mirror) == folder
    assert cached(tmp_path) == {"a.jar": "a", "b.jar": "b"}


def test_a_jar_with_the_wrong_checksum_is_not_kept(mirror, tmp_path):
    (tmp_path / "mirror/org/b.jar").write_text("something else")
    with pytest.raises(DatabaseError, match="wrong checksum"):
        jars.library(mirror)
    assert cached(tmp_path) == {"a.jar": "a"}


def test_a_failed_download_names_the_ways_out(mirror):
    with pytest.raises(DatabaseError, match=r"maven_mirror.*NEO4J_URI"):
        jars.library(f"{mirror}/nowhere")


def test_no_two_locked_jars_share_a_file_name():
    assert len({path.rpartition("/")[2] for path in jars.locked()}) == len(jars.locked()) > 200
