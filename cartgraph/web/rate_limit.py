"""The public key's rate limit, which all of a server's worker processes share."""

import ipaddress
import time
import zlib
from multiprocessing.sharedctypes import RawArray

BURST_SECONDS = 10  # a client that has been idle may spend this many seconds' allowance at once
BUCKETS = 2**18


class RateLimiter:
    """A token bucket for each client address, as the generic cell rate algorithm (GCRA).

    A bucket is one number in shared memory: the time at which it will be full again. Addresses are hashed into a fixed
    number of buckets, so none is kept and memory does not grow. There is no lock, which a killed worker could leave
    held; when two workers update one bucket in the same instant, one request goes uncounted.
    """

    def __init__(self, requests_per_second: float) -> None:
        self._interval = 1 / requests_per_second
        self._full_at = RawArray("d", BUCKETS)

    def seconds_to_wait(self, address: str) -> float:
        """Count a request and return 0, or return how long its client must wait before one is allowed."""
        bucket, now = zlib.crc32(_client_network(address)) % BUCKETS, time.monotonic()
        full_at = max(self._full_at[bucket], now)
        wait = full_at - now - max(BURST_SECONDS - self._interval, 0)
        if wait <= 0:
            self._full_at[bucket] = full_at + self._interval
        return max(wait, 0)


def _client_network(address: str) -> bytes:
    """Return the key that identifies one client: its IPv4 address, or its IPv6 /64 prefix.

    An IPv6 host can choose any address within that prefix.
    """
    if ":" not in address:
        return address.encode()
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:  # a proxy may forward any text
        return address.encode()
    return str(parsed.ipv4_mapped).encode() if parsed.ipv4_mapped else parsed.packed[:8]
