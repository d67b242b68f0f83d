"""Past its capacity the server refuses promptly, and /metrics says what it has done."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

from prometheus_client.parser import text_string_to_metric_families

from cartgraph.web import guard


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_requests_past_an_endpoints_capacity_get_503_while_other_endpoints_answer(serving, shop, monkeypatch):
    client, release, rules = serving(max_pending=3), threading.Event(), shop.rules
    monkeypatch.setattr(shop, "rules", lambda: release.wait(60) and rules())
    with ThreadPoolExecutor(8) as pool:
        answers = as_completed([pool.submit(client.get, "/api/rules") for _ in range(8)])
        refused = [next(answers).result() for _ in range(5)]
        assert client.get("/health").status_code == 200
        release.set()
        assert [answer.result().status_code for answer in answers] == [200] * 3
    assert {(answer.status_code, answer.headers["Retry-After"]) for answer in refused} == {(503, "1")}
    assert client.get("/api/rules").status_code == 200


def test_a_stalled_sender_takes_no_capacity_and_is_timed_out(serving, monkeypatch):
    monkeypatch.setattr(guard, "BODY_TIMEOUT_SECONDS", 0.3)
    client = serving(max_pending=1)
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as stalled:
        stalled.sendall(b"POST /api/visitor HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{")
        assert client.post("/api/visitor").status_code == 200
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")


def test_metrics_count_requests_and_date_the_model_and_the_latest_event(serving):
    client = serving()
    for address in ("/api/similar?product=pot", "/api/similar?product=pot", "/api/similar", "/ann@example.com"):
        client.get(address)
    found = metrics(client)
    requests = {key[1:]: count for key, count in found.items() if key[0] == "cartgraph_requests_total"}
    assert requests == {("/api/similar", "200"): 2, ("/api/similar", "422"): 1, ("other", "404"): 1}
    assert found["cartgraph_request_seconds_count", "/api/similar"] == 3
    assert 0 <= found["cartgraph_model_age_seconds",] < 600
    assert found["cartgraph_latest_event_timestamp_seconds",] == 1_740_960_000  # 2025-03-03


def test_metrics_give_the_share_of_fallback_rows(serving):
    client = serving()
    client.get("/api/recommend?customer=stranger&n=1")
    client.post("/api/page", json={"placements": ["best_sellers"], "n": 3})
    found = metrics(client)
    assert (found["cartgraph_list_rows_total",], found["cartgraph_fallback_ratio",]) == (4, 0.25)
