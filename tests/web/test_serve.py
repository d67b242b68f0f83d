"""`cartgraph serve` starts safely, acts as one server across its workers, and outlives them and its database."""

import operator
import os
import signal
import socket
import subprocess
import sys
import time

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cartgraph import CartgraphError
from cartgraph.web import workers
from cartgraph.web.server import _announce
from tests.lists.shops import tea_shop
from tests.web.keys import AS_PUBLIC, AS_SHOP, PUBLIC_KEY, TOKEN


@pytest.mark.parametrize(
    ("host", "token", "public_key", "complaint"),
    [
        ("0.0.0.0", "", "", "needs a token; set CARTGRAPH_TOKEN"),
        ("127.0.0.1", "short", "", "too short"),
        ("127.0.0.1", "", PUBLIC_KEY, "unless there is a token too"),
        ("127.0.0.1", TOKEN, TOKEN, "show the token to everyone"),
    ],
)
def test_it_does_not_start_with_keys_that_leave_it_open(cli, monkeypatch, host, token, public_key, complaint):
    monkeypatch.setenv("CARTGRAPH_TOKEN", token)
    monkeypatch.setenv("CARTGRAPH_PUBLIC_KEY", public_key)
    assert complaint in cli("serve", "--host", host).stderr


def test_a_port_in_use_is_one_sentence(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert result.exit_code == 1
    assert "choose another --port" in result.stderr


@pytest.mark.parametrize("served", [True, False])
def test_the_example_storefront_is_announced_only_when_it_is_served(caplog, served):
    with caplog.at_level("INFO", "cartgraph"):
        _announce("127.0.0.1", 8470, 1, served)
    assert ("/storefront/" in caplog.text) == served


def test_workers_start_where_there_is_no_fork(monkeypatch):
    """`operator.call` says that it is ready and ends, and `id` ends without saying so."""
    monkeypatch.setattr(workers, "START_METHOD", "spawn")
    with workers.WorkerPool(operator.call, 2):
        pass
    with pytest.raises(CartgraphError, match="while it was starting"), workers.WorkerPool(id, 1):
        pass


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def workers_of(server, port):
    """The server's descendants that hold its listening socket."""
    listening = (
        child
        for child in psutil.Process(server.pid).children(recursive=True)
        if any(one.status == "LISTEN" and one.laddr.port == port for one in child.net_connections())
    )
    return list(listening)


def ask_only(worker, all_workers, request):
    """Make a request while every other worker is suspended."""
    others = [other for other in all_workers if other != worker]
    for other in others:
        other.suspend()
    try:
        return request()
    finally:
        for other in others:
            other.resume()


def test_two_workers_act_as_one_server_and_recover_from_faults(managed):
    with (managed.home / "cartgraph.toml").open("a") as settings:
        settings.write("[serve]\npublic_rate = 0.01\n")  # one request, and then none for 90 seconds
    command = [sys.executable, "-m", "cartgraph", "serve", "--port", "0", "--workers", "2"]
    environment = os.environ | {"CARTGRAPH_TOKEN": TOKEN, "CARTGRAPH_PUBLIC_KEY": PUBLIC_KEY}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address = server.stdout.readline().removeprefix("Serving on ").strip()
            headers = AS_SHOP | {"Connection": "close"}
            with httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as client:
                early = client.get("/api/recommend?customer=ann")
                assert (early.status_code, "cartgraph run" in early.json()["detail"]) == (503, True)
                assert client.get("/health").status_code == 503
                tea_shop(managed)
                both = workers_of(server, client.base_url.port)

                def each(request):
                    return [ask_only(worker, both, request) for worker in both]

                assert each(lambda: client.post("/api/visitor", headers=AS_PUBLIC).status_code) == [200, 429]
                before, same = each(lambda: client.get("/api/recommend?customer=ann").json()["items"])
                assert before == same != []

                both[0].kill()
                eventually(lambda: both[0].is_running() is False and len(workers_of(server, client.base_url.port)) == 2)
                both = workers_of(server, client.base_url.port)
                for text in each(lambda: client.get("/metrics").text):
                    samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
                    visitors = {
                        one.labels["status"]: one.value
                        for one in samples
                        if one.name == "cartgraph_requests_total" and one.labels["endpoint"] == "/api/visitor"
                    }
                    assert visitors == {"200": 1, "429": 1}

                managed.server.stop()
                assert client.get("/api/recommend?customer=ann").status_code == 503
                eventually(lambda: each(lambda: client.get("/health").status_code) == [200, 200])
                assert client.get("/api/recommend?customer=ann").json()["items"] == before
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0
    assert not any(worker.is_running() for worker in both)
