"""The middleware that every request passes: access control, limits, security headers and metrics."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cartgraph.web.access import CALLER_KEY, OPEN, PUBLIC, SIGNATURE_HEADER, AccessPolicy
from cartgraph.web.metrics import Metrics
from cartgraph.web.problems import problem
from cartgraph.web.rate_limit import RateLimiter

MAX_BODY_BYTES = 2**20
BODY_TIMEOUT_SECONDS = 30
# Pages and their files hold nothing private, and the graph browser must load before it can ask for the token.
OPEN_FILES = ("/", "/openapi.json", "/cartgraph.js", "/storefront")
OPEN_FOLDERS = ("/static/", "/storefront/")
SECURITY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' http: https:; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]
NO_STORE = (b"cache-control", b"no-store")
SIGNATURE = SIGNATURE_HEADER.lower().encode()


class Guard:
    """ASGI middleware that refuses a request as early as it can, and otherwise passes it on with its `Caller`.

    It works on raw ASGI messages, because building Starlette's request objects would take as long as serving a cached
    list. `paths` is the "paths" section of the OpenAPI document, which says which endpoints need no token (`OPEN`) and
    which accept the public key (`PUBLIC`).
    """

    def __init__(
        self,
        app: ASGIApp,
        paths: Mapping[str, Mapping[str, Any]],
        policy: AccessPolicy,
        rate_limiter: RateLimiter,
        max_pending: int,
        metrics: Metrics,
    ) -> None:
        self._app, self._policy, self._metrics = app, policy, metrics
        self._rate_limiter, self._max_pending = rate_limiter, max_pending
        self._security = {
            path: {method.upper(): operation.get("security") for method, operation in operations.items()}
            for path, operations in paths.items()
        }
        self._pending = Counter[str]()  # unanswered requests, by endpoint

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Check access, read the body, and run the endpoint or send a refusal. Every request is counted in metrics."""
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        endpoint = scope["path"] if scope["path"] in self._security else "other"
        started, status = time.perf_counter(), 500

        async def send_with_headers(message: Message) -> None:
            """Send a message, adding the security and cache headers to a response and noting its status."""
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], message["headers"]
                message["headers"] = [*headers, *SECURITY_HEADERS]
                if not any(name == NO_STORE[0] for name, _ in headers):
                    message["headers"].append(NO_STORE)
            await send(message)

        try:
            headers = dict(scope["headers"])
            self._check_access(scope, headers)
            if b"content-length" in headers or b"transfer-encoding" in headers:
                receive = await _buffer_body(receive, int(headers.get(b"content-length", 0)))
            await self._admit(endpoint, scope, receive, send_with_headers)
        except HTTPException as refusal:
            await problem(refusal.status_code, refusal.detail, refusal.headers)(scope, receive, send_with_headers)
        finally:
            self._metrics.count_request(endpoint, status, time.perf_counter() - started)

    def _check_access(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        """Check the request's origin, token and rate limit, and raise an HTTPException if it is refused.

        An endpoint that is not marked as open or public needs the token. The `Caller` is left in `scope`.
        """

        def header(name: bytes) -> str:
            return headers.get(name, b"").decode("latin-1")

        path, method = scope["path"], "GET" if scope["method"] == "HEAD" else scope["method"]
        # A proxy may rewrite Host, so that our own pages' Origin no longer matches it. Their browser vouches for them.
        foreign = b"origin" in headers and header(b"sec-fetch-site") != "same-origin"
        self._policy.check_site(header(b"host"), header(b"origin") if foreign else None)
        security = self._security.get(path, {}).get(method)
        if security == OPEN["security"] or path in OPEN_FILES or path.startswith(OPEN_FOLDERS):
            return
        caller = scope[CALLER_KEY] = self._policy.authenticate(header(b"authorization"), header(SIGNATURE))
        if not caller.is_public:
            return
        if security != PUBLIC["security"]:
            raise HTTPException(403, "The public key does not open this endpoint; call it from your server.")
        if wait := self._rate_limiter.seconds_to_wait(scope["client"][0]):
            sentence = "This address has sent too many requests with the public key; try again shortly."
            raise HTTPException(429, sentence, {"Retry-After": str(math.ceil(wait))})

    async def _admit(self, endpoint: str, scope: Scope, receive: Receive, send: Send) -> None:
        """Admission control: pass the request on, unless too many are pending.

        Each endpoint has its own limit, so a flood of slow posts takes nothing from lists or the health check.
        """
        if self._pending[endpoint] >= self._max_pending:
            raise HTTPException(503, "The server is at its capacity; try again shortly.", {"Retry-After": "1"})
        self._pending[endpoint] += 1
        try:
            # Let the requests that arrived with this one be counted too. Otherwise those that are answered from
            # memory would queue in the event loop, unseen, one behind the other.
            await asyncio.sleep(0)
            await self._app(scope, receive, send)
        finally:
            self._pending[endpoint] -= 1


async def _buffer_body(receive: Receive, declared_bytes: int) -> Receive:
    """Read the whole body, and return an ASGI `receive` function that replays it.

    Reading it first means that a slow sender never counts as a pending request. A body that is too large, too slow or
    cut short raises an HTTPException.
    """
    parts: list[bytes] = []
    size, more = 0, True
    try:
        async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
            while more and max(size, declared_bytes) <= MAX_BODY_BYTES:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise HTTPException(400, "The connection closed before the body had arrived.")
                parts.append(message.get("body", b""))
                size, more = size + len(parts[-1]), message.get("more_body", False)
    except TimeoutError:
        raise HTTPException(408, f"The body did not arrive within {BODY_TIMEOUT_SECONDS} seconds.") from None
    if max(size, declared_bytes) > MAX_BODY_BYTES:
        raise HTTPException(413, f"The body is over {MAX_BODY_BYTES:,} bytes; send it in smaller parts.")
    unread = [{"type": "http.request", "body": b"".join(parts)}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
