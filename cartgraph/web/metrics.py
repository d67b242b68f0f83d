"""Prometheus metrics. With several workers they are kept in files, so that any worker can report the totals."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from fastapi import Request
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from cartgraph.core.errors import CartgraphError
from cartgraph.shop.api import Shop

# prometheus_client reads this when it is imported, and then keeps its values in that folder.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    """One application's counters. Labels hold endpoints' paths and statuses, never a caller's text."""

    def __init__(self) -> None:
        disable_created_metrics()  # a timestamp beside every counter would double the series
        self._registry = registry = CollectorRegistry()
        requests = Counter("cartgraph_requests", "Requests answered", ["endpoint", "status"], registry=registry)
        latency = Histogram(
            "cartgraph_request_seconds", "Time to answer", ["endpoint"], buckets=LATENCY_BUCKETS, registry=registry
        )
        self._rows = Counter("cartgraph_list_rows", "Rows served in lists", registry=registry)
        self._fallback_rows = Counter(
            "cartgraph_fallback_rows", "Rows served from a source other than their list's own", registry=registry
        )
        # Looking a label up costs more than counting.
        self._requests, self._latency = cache(requests.labels), cache(latency.labels)

    def count_request(self, endpoint: str, status: int, seconds: float) -> None:
        """Count one answered request, and add its duration to the latency histogram."""
        self._requests(endpoint, status).inc()
        self._latency(endpoint).observe(seconds)

    def count_rows(self, rows: int, fallback_rows: int) -> None:
        """Count rows served in lists. `fallback_rows` of them filled a short list from another source."""
        self._rows.inc(rows)
        if fallback_rows:
            self._fallback_rows.inc(fallback_rows)

    def exposition(self, shop: Shop) -> bytes:
        """Return all workers' counters and the shop's gauges, in Prometheus's text format."""
        source = MultiProcessCollector(None) if FOLDER_VARIABLE in os.environ else self._registry
        counters = list(source.collect())
        return generate_latest(_StaticCollector([*counters, _fallback_share(counters), *_shop_gauges(shop)]))


def count_rows(request: Request, rows: int, fallback_rows: int) -> None:
    """Count the rows that a list endpoint is about to answer with, and how many of them are fallbacks."""
    request.app.state.metrics.count_rows(rows, fallback_rows)


@dataclass(frozen=True)
class _StaticCollector:
    """A prometheus_client collector that returns a fixed list of metrics, since `generate_latest` needs a collector."""

    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def _fallback_share(counters: list[Metric]) -> Metric:
    """Return a gauge of the share of served rows that were fallbacks, computed from the two row counters."""
    totals = {sample.name: sample.value for counter in counters for sample in counter.samples}
    share = totals.get("cartgraph_fallback_rows_total", 0) / (totals.get("cartgraph_list_rows_total") or 1)
    return GaugeMetricFamily("cartgraph_fallback_ratio", "The share of fallback rows since the server started", share)


def _shop_gauges(shop: Shop) -> Iterator[Metric]:
    """Yield gauges for whether Neo4j is up and, if it is, for the model's age and the latest event's time."""
    try:
        status = shop.status()
    except CartgraphError:
        status = None
    yield GaugeMetricFamily("cartgraph_database_up", "Whether Neo4j answers", int(status is not None))
    if status and status.published:
        age = status.published.age_seconds
        yield GaugeMetricFamily("cartgraph_model_age_seconds", "Time since the model was published", age)
    if status and status.latest_event:
        latest = datetime.fromisoformat(status.latest_event).timestamp()
        yield GaugeMetricFamily("cartgraph_latest_event_timestamp_seconds", "When the latest event happened", latest)
