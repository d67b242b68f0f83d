"""Authentication and authorisation: the token, the public key, visitor ids and customers' signatures."""

import hmac
import ipaddress
import os
import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

from fastapi import HTTPException, Request

from cartgraph.core.errors import SettingsError
from cartgraph.core.signing import IdSigner

TOKEN_VARIABLE = "CARTGRAPH_TOKEN"
PUBLIC_KEY_VARIABLE = "CARTGRAPH_PUBLIC_KEY"
SIGNATURE_HEADER = "X-Customer-Signature"
MIN_KEY_LENGTH = 16
# A later expiry is most likely in milliseconds, and such a signature would never expire.
MAX_SIGNATURE_DAYS = 31
VISITOR_LABEL = "visitor"
CALLER_KEY = "cartgraph.caller"  # where the guard leaves the `Caller` in a request's ASGI scope

# An endpoint needs the token unless its decorator has `openapi_extra=PUBLIC` or `openapi_extra=OPEN`. The guard
# reads these marks from the OpenAPI document, so the document and the behaviour cannot disagree.
PUBLIC: dict[str, Any] = {"security": [{"token": []}, {"publicKey": []}]}
OPEN: dict[str, Any] = {"security": [{}]}


def is_loopback(host: str) -> bool:
    """Whether a host name or address can only mean this machine."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Credentials:
    """The server's two bearer tokens.

    `token` opens every endpoint. `public_key` opens only those marked `PUBLIC`, so it is safe to put in a web page.
    """

    token: str | None = None
    public_key: str | None = None

    @classmethod
    def from_environment(cls, host: str) -> Self:
        """Read both tokens from the environment.

        Raises SettingsError if they would leave a server on `host` unprotected.
        """
        token, public_key = _read_key(TOKEN_VARIABLE), _read_key(PUBLIC_KEY_VARIABLE)
        if not token and not is_loopback(host):
            raise SettingsError(
                f"Other machines could reach {host}, so it needs a token; {_key_advice(TOKEN_VARIABLE)}"
            )
        if public_key and not token:
            raise SettingsError(
                f"A public key limits nothing unless there is a token too; {_key_advice(TOKEN_VARIABLE)}"
            )
        if public_key and token and token in public_key:
            raise SettingsError(f"The public key would show the token to everyone; {_key_advice(PUBLIC_KEY_VARIABLE)}")
        return cls(token, public_key)


def _read_key(variable: str) -> str | None:
    """Return the token in an environment variable, or None if it is unset. A short or non-ASCII one is an error."""
    key = os.environ.get(variable, "").strip()
    if key and (len(key) < MIN_KEY_LENGTH or not key.isascii()):
        raise SettingsError(f"{variable} is too short, or not ASCII; {_key_advice(variable)}")
    return key or None


def _key_advice(variable: str) -> str:
    """Return the end of an error message, which says how to set a token's environment variable."""
    return f"set {variable} to {MIN_KEY_LENGTH} or more random letters and digits."


class Caller:
    """The authenticated sender of a request.

    This base class is the shop's own server, which may act for any customer.
    """

    is_public = False

    def authorise(self, customer: str | None) -> bool:
        """Raise a 403 unless the caller may read lists and post events for `customer`.

        Returns whether the id may be resolved through aliases to the customer that it was merged into.
        """
        return True


@dataclass(frozen=True)
class PublicCaller(Caller):
    """A shopper's browser, which sent the public key.

    It may act only for a visitor id that this server issued, or for a customer whose id the shop has signed.
    """

    token: str
    visitor_ids: IdSigner
    signature: str  # the value of SIGNATURE_HEADER, or ""

    is_public = True

    def authorise(self, customer: str | None) -> bool:
        """Raise a 403 unless `customer` is None, a visitor id that this server issued, or a validly signed customer id.

        Returns whether the id may be resolved through aliases, which is true only for a signed customer.
        """
        # A visitor id outlives a login in the browser, where the next person must not get the customer's lists.
        if customer is None or self.visitor_ids.label_of(customer):
            return False
        if fault := self._signature_fault(customer):
            raise HTTPException(403, fault)
        return True

    def _signature_fault(self, customer: str) -> str | None:
        """Return a sentence that says why the signature is not valid for `customer`, or None if it is valid.

        A signature has the form `EXPIRES.HMAC_SHA256(token, "EXPIRES:CUSTOMER")`.
        """
        if not self.signature:
            return f"With the public key, a customer is an id from POST /api/visitor, or needs {SIGNATURE_HEADER}."
        expires, _, given = self.signature.partition(".")
        expected = hmac.digest(self.token.encode(), f"{expires}:{customer}".encode(), "sha256").hex()
        if not re.fullmatch(r"[0-9]{1,20}", expires) or not _constant_time_equal(given.lower(), expected):
            return f"{SIGNATURE_HEADER} is not this customer's signature."
        seconds_left = int(expires) - time.time()
        if seconds_left <= 0:
            return f"{SIGNATURE_HEADER} has expired; sign the customer's id again."
        if seconds_left > MAX_SIGNATURE_DAYS * 86_400:
            return f"{SIGNATURE_HEADER} should expire within {MAX_SIGNATURE_DAYS} days, given in seconds since 1970."
        return None


THE_SHOP = Caller()


def caller_of(request: Request) -> Caller:
    """Return the caller that the `Guard` middleware authenticated. Requests to `OPEN` endpoints have none."""
    return request.scope[CALLER_KEY]


@dataclass(frozen=True)
class AccessPolicy:
    """Decides from a request's headers whether it is allowed, and who sent it."""

    credentials: Credentials
    origins: Collection[str]
    visitor_ids: IdSigner

    def check_site(self, host: str, origin: str | None) -> None:
        """Raise a 403 for a cross-site request: a forbidden Origin, or a foreign Host on a server with no token."""
        # DNS rebinding: another site can point a name of its own at this machine, and would then count as our origin.
        if not self.credentials.token and not is_loopback(re.sub(r":\d+$", "", host)):
            advice = f"use localhost, or set {TOKEN_VARIABLE}"
            raise HTTPException(403, f"The Host {host!r} is not this machine's own; {advice}.")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}", *self.origins):
            raise HTTPException(403, f"The Origin {origin!r} is not allowed; add it to origins under [serve].")

    def authenticate(self, authorization: str, signature: str) -> Caller:
        """Return the caller that an Authorization header identifies, or raise a 401.

        `signature` is the value of SIGNATURE_HEADER. A server with no token listens only on loopback, and treats every
        caller as the shop.
        """
        token, public_key = self.credentials.token, self.credentials.public_key
        if not token:
            return THE_SHOP
        scheme, _, given = authorization.partition(" ")
        if scheme.lower() == "bearer" and _constant_time_equal(given, token):
            return THE_SHOP
        if scheme.lower() == "bearer" and public_key and _constant_time_equal(given, public_key):
            return PublicCaller(token, self.visitor_ids, signature)
        sentence = "The token is missing or wrong; send it as `Authorization: Bearer TOKEN`."
        raise HTTPException(401, sentence, {"WWW-Authenticate": "Bearer"})


def _constant_time_equal(given: str, secret: str) -> bool:
    """Return whether two texts are equal, in a time that does not reveal where they differ."""
    return hmac.compare_digest(given.encode(), secret.encode())
