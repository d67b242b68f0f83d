"""Assigns customers to the A/B test's control group, by a hash of their id."""

import hashlib
from collections.abc import Iterable

CONTROL = "control"  # the `source` of the rows in a control customer's list


def control_group(customers: Iterable[str], share: float) -> list[str]:
    """Return the customers whose hash is in the lowest `share` of all hashes.

    The assignment is stable: a larger share keeps every member of a smaller one.
    """
    if not share:
        return []
    limit = share * 2**64
    return [id for id in customers if int.from_bytes(hashlib.sha256(f"holdout:{id}".encode()).digest()[:8]) < limit]
