"""Signed ids: random ids that only this shop can have issued, checked without storing them."""

import hmac
import secrets
from functools import cached_property

from cartgraph.core.ids import Key

RANDOM_BYTES = 12
MAC_BYTES = 12


class IdSigner:
    """Issues and verifies ids of the form `LABEL.RANDOM.MAC`, where the MAC is a truncated HMAC-SHA256.

    The signing key is derived from the home's id key and `purpose`, so an id is valid in every process of the shop
    and after a restore, and an id issued for one purpose is not valid for another.
    """

    def __init__(self, key: Key, purpose: str) -> None:
        self._key, self._purpose = key, purpose

    def issue(self, label: str) -> str:
        """Return a new random signed id that starts with `label`."""
        message = f"{label}.{secrets.token_hex(RANDOM_BYTES)}"
        return f"{message}.{self._mac(message)}"

    def label_of(self, signed_id: str) -> str | None:
        """Verify an id, and return the label that it was issued with, or None if this shop did not issue it."""
        message, _, mac = signed_id.rpartition(".")
        return message.rpartition(".")[0] if hmac.compare_digest(mac.encode(), self._mac(message).encode()) else None

    @cached_property
    def _signing_key(self) -> bytes:
        """The key for this purpose, derived from the shop's id key."""
        return hmac.digest(self._key(), f"signing {self._purpose}".encode(), "sha256")

    def _mac(self, message: str) -> str:
        """Return the message's truncated HMAC-SHA256, in hexadecimal."""
        return hmac.digest(self._signing_key, message.encode(), "sha256")[:MAC_BYTES].hex()
