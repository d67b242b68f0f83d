"""`cartgraph serve` starts safely, and outlives its database."""

import signal
import socket
import subprocess
import sys
import time

import httpx

from tests.lists.shops import tea_shop


def test_any_address_but_loopback_needs_a_good_token(cli, monkeypatch):
    monkeypatch.delenv("CARTGRAPH_TOKEN", raising=False)
    assert "needs a token; set CARTGRAPH_TOKEN" in cli("serve", "--host", "0.0.0.0").stderr
    monkeypatch.setenv("CARTGRAPH_TOKEN", "short")
    assert "too short" in cli("serve").stderr


def test_a_port_in_use_is_one_sentence(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert result.exit_code == 1
    assert "choose another --port" in result.stderr


def test_it_answers_503_until_there_are_lists_and_while_neo4j_is_down_and_then_recovers(managed):
    command = [sys.executable, "-m", "cartgraph", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().removeprefix("Serving on ").strip()
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                early = client.get("/health")
                assert (early.status_code, "cartgraph run" in early.json()["detail"]) == (503, True)
                tea_shop(managed)
                before = client.get("/api/recommend?customer=ann").json()["items"]

                managed.server.stop()
                assert client.get("/api/recommend?customer=ann").status_code == 503
                for _ in range(600):
                    if client.get("/health").status_code == 200:
                        break
                    time.sleep(0.2)
                assert client.get("/api/recommend?customer=ann").json()["items"] == before
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
