"""The storefront of the fault benchmark: threads that post events over HTTP and read stored lists throughout."""

import random
import threading
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

import httpx

from cartgraph import CartgraphError
from cartgraph.core.vocabulary import EVENT_NAMES, EVENT_TYPES

# Posted events are told from loaded ones by their session.
POSTED_SESSION = "posted"
RESTORING = "A restore is under way"
LISTS = """
UNWIND $customers AS id
MATCH (c:Customer {id: id})
WITH c, c.version AS version
RETURN c.id, version, COLLECT {
  MATCH (c)-[r:RECOMMENDED]->(p:Product) WHERE r.version = version RETURN [r.rank, p.id] ORDER BY r.rank
}"""


class Client(threading.Thread):
    """Calls `step` again and again inside a `with` block, and raises at its end if a step failed."""

    def __init__(self, pause):
        super().__init__()
        self._pause, self._done, self._error = pause, threading.Event(), None

    def run(self):
        try:
            while not self._done.wait(self._pause):
                self.step()
        except BaseException as error:
            self._error = error

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self.join()
        if self._error:
            raise self._error


class ListReader(Client):
    """Reads some customers' stored lists as the README's query does. A list must be whole, and never go missing."""

    def __init__(self, shop, customers, length):
        super().__init__(pause=0.02)
        self._shop, self._customers, self._length = shop, customers, length
        self._by_version, self._have_lists = {}, set()
        self.reads = 0

    def step(self):
        with suppress(CartgraphError):  # Neo4j is down
            for customer, version, rows in self._shop.store.read(LISTS, customers=self._customers):
                if rows or customer in self._have_lists:
                    self._check(customer, version, rows)

    def _check(self, customer, version, rows):
        assert [rank for rank, _ in rows] == list(range(1, self._length + 1)), f"{customer} has part of a list: {rows}"
        assert len({product for _, product in rows}) == len(rows), f"{customer} has a product twice: {rows}"
        assert self._by_version.setdefault((customer, version), rows) == rows, f"{customer}'s list changed in place"
        self._have_lists.add(customer)
        self.reads += 1


class EventPoster(Client):
    """Posts one event at a time, and sends it again until it gets a 200, as a storefront should.

    Most events are on the given `pairs` of a customer and a product, whose relationships the loads rewrite too.
    Their times count up from `first_time`, in milliseconds.
    """

    def __init__(self, url, pairs, first_time, seed):
        super().__init__(pause=0.05)
        self._http = httpx.Client(base_url=url, timeout=120, trust_env=False)
        self._pairs, self._time, self._rng = pairs, first_time, random.Random(seed)
        self._unanswered = None
        self.sent = set()
        self.acknowledged = set()  # since the last restore began, which discards the earlier ones
        self.stored = 0
        self.refusals = Counter()  # by the sentence that came with each 503

    def step(self):
        customer, type, product, event_time = event = self._unanswered = self._unanswered or self._new_event()
        body = {
            "customer_id": customer,
            "product_id": product,
            "event": EVENT_NAMES[EVENT_TYPES.index(type)],
            "time": datetime.fromtimestamp(event_time / 1000, UTC).isoformat(),
            "session_id": POSTED_SESSION,
        }
        self.sent.add(event)
        with suppress(httpx.TransportError):  # the server was killed
            response = self._http.post("/api/events", json={"events": [body]})
            if response.status_code == 503:
                self.refusals[detail := response.json()["detail"]] += 1
                if detail.startswith(RESTORING):
                    self.acknowledged = set()
                return
            assert response.status_code == 200 and response.json()["stored"] == 1, response.text
            self.acknowledged.add(event)
            self.stored, self._unanswered = self.stored + 1, None

    def _new_event(self):
        customer, product = self._rng.choice(self._pairs)
        self._time += 1000
        if self._rng.random() < 0.2:
            customer = f"newcomer-{self._time}"
        return customer, self._rng.choice(EVENT_TYPES), product, self._time
