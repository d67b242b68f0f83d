"""Error responses. Every failure is a status and `{"detail": "one sentence"}`, worded for a caller of the HTTP API."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError

from cartgraph.core.errors import CartgraphError, InputError

RETRY_AFTER_SECONDS = 2
POSTED_TABLE = "<DataFrame>"  # the loader's name for the rows of a post
# Command-line wording in the library's messages, and what it is called over HTTP.
HTTP_WORDING = {
    "`cartgraph load products FILE`": "POST /api/products",
    "`cartgraph load events FILE`": "POST /api/events",
    "run this again": "send this again",
    "cartgraph load events": "POST /api/events",
    POSTED_TABLE: "the request",
    "--from": "NEO4J_FROM_URI",
    **{f"--{name}": name for name in ("since", "until", "cypher", "complete", "only", "exclude", "wide")},
    "-n": "n",
}
# A quoted value is the caller's own text, and stays as it is.
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_WORDING = re.compile(rf"{_QUOTED}|(?<![\w-])(?:{'|'.join(map(re.escape, HTTP_WORDING))})(?![\w-])")
# Everything before the clause in which the first flag stands.
_CAUSE_BEFORE_FLAG = re.compile(r"(.*?)[;:] [^;:]*(?<![\w-])--[a-z]", re.DOTALL)


@dataclass(frozen=True)
class Problem:
    """The body of an error response."""

    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    400: {"model": Problem, "description": "The body is not JSON"},
    401: {"model": Problem, "description": "The token is missing or wrong"},
    403: {"model": Problem, "description": "The Host or the Origin is not allowed, or the public key may not do this"},
    413: {"model": Problem, "description": "The body is too large"},
    422: {"model": Problem, "description": "A parameter is wrong"},
    429: {"model": Problem, "description": "The public key's rate limit is spent"},
    503: {"model": Problem, "description": "Neo4j is down, nothing is published, or the server is full. Try again"},
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    """Build an error response. Its JSON is ASCII, because `detail` may quote text that UTF-8 cannot hold."""
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def for_parameters(error: RequestValidationError) -> Response:
    """Build the 400 or 422 response to a request that failed validation. It names the first wrong parameter."""
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return problem(400, f"The body is not JSON: {fault['ctx']['error']} at character {fault['loc'][-1]}.")
    name = ".".join(map(str, fault["loc"][1:]))[:200]
    cause = {
        "extra_forbidden": "there is no such parameter; /openapi.json lists them",
        "string_pattern_mismatch": "it should not be blank",
    }.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    if not name and fault["type"] == "value_error":
        return problem(422, f"The body: {cause}.")
    if not name:
        return problem(422, "The body should be a JSON object, sent as Content-Type: application/json.")
    return problem(422, f"{name}: {cause[0].lower()}{cause[1:]}.")


def for_error(error: CartgraphError, public: bool) -> Response:
    """Build the response to an error: 422 for the caller's mistake, and otherwise 503.

    The other errors are 503 because they can be put right while the server runs. A `public` caller, who has only the
    public key, is told nothing of the server's internals, and gets no suggestions, which could name products that are
    not on sale yet.
    """
    sentence = reword_for_http(str(error))
    if isinstance(error, InputError):
        return problem(422, _without_advice(sentence) if public else sentence)
    sentence = "The server cannot answer now; try again shortly." if public else sentence
    return problem(503, sentence, {"Retry-After": str(RETRY_AFTER_SECONDS)})


def reword_for_http(sentence: str) -> str:
    """Reword a "cause; advice" message for HTTP. Advice to pass a flag that has no HTTP form is left out."""
    reworded = _WORDING.sub(lambda found: HTTP_WORDING.get(found[0], found[0]), sentence)
    reworded = reworded[:1].upper() + reworded[1:] if sentence.startswith(POSTED_TABLE) else reworded
    cause = _CAUSE_BEFORE_FLAG.match(_mask_quotes(reworded))
    return f"{reworded[: cause.end(1)]}." if cause else reworded


def _without_advice(sentence: str) -> str:
    """Return the cause in a "cause; advice" message: the text up to its first semicolon outside quotes."""
    end = _mask_quotes(sentence).find(";")
    return sentence if end < 0 else f"{sentence[:end]}."


def _mask_quotes(sentence: str) -> str:
    """Return the sentence with every character of its quoted values replaced by x, so that a search skips them."""
    return re.sub(_QUOTED, lambda found: "x" * len(found[0]), sentence)
