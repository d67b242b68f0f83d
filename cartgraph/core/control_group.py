"""Who is in the control group."""

import hashlib
from collections.abc import Iterable

CONTROL = "control"  # the source of its lists' rows


def control_group(customers: Iterable[str], share: float) -> list[str]:
    """Those whose hash falls in the lowest `share` of all hashes. A larger share keeps a smaller one's members."""
    if not share:
        return []
    limit = share * 2**64
    return [id for id in customers if int.from_bytes(hashlib.sha256(f"holdout:{id}".encode()).digest()[:8]) < limit]
