"""Who may ask, and how much: Host, Origin, the token and the size of a body."""

import hmac
import ipaddress
import re
from collections.abc import Collection
from dataclasses import dataclass

from fastapi import HTTPException, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cartgraph.web.problems import problem

TOKEN_VARIABLE = "CARTGRAPH_TOKEN"
MAX_BODY_BYTES = 2**20
TOO_LARGE = f"The body is over {MAX_BODY_BYTES:,} bytes; send it in smaller parts."
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' http: https:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Guard:
    """Middleware. With a token the API needs it; with none, it answers only to this machine's own names."""

    app: ASGIApp
    token: str | None
    origins: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_limited() -> Message:
            nonlocal size  # a chunked body does not say its length
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive_limited, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # Another site can point a name of its own at this machine, and its pages would then count as ours.
        if not self.token and not is_loopback(re.sub(r":\d+$", "", host)):
            return problem(403, f"The Host {host!r} is not this machine's own; use localhost, or set {TOKEN_VARIABLE}.")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}", *self.origins):
            return problem(403, f"The Origin {origin!r} is not allowed; add it to origins under [serve].")
        # The page's own files hold nothing of the shop's, and it must load to ask for the token.
        if self.token and path.startswith("/api/"):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), self.token.encode()):
                sentence = "The token is missing or wrong; send it as `Authorization: Bearer TOKEN`."
                return problem(401, sentence, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, TOO_LARGE)
        return None
