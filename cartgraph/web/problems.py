"""Every failure as a status and one sentence."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError

from cartgraph.core.errors import CartgraphError, InputError

RETRY_AFTER_SECONDS = 2


@dataclass(frozen=True)
class Problem:
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    400: {"model": Problem, "description": "The body is not JSON"},
    401: {"model": Problem, "description": "The token is missing or wrong"},
    403: {"model": Problem, "description": "The Host or the Origin is not allowed"},
    413: {"model": Problem, "description": "The body is too large"},
    422: {"model": Problem, "description": "A parameter is wrong"},
    503: {"model": Problem, "description": "Neo4j is down or being written, or nothing is published. Try again"},
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # In ASCII, because the sentence may quote text that UTF-8 cannot hold.
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def for_parameters(error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return problem(400, f"The body is not JSON: {fault['ctx']['error']} at character {fault['loc'][-1]}.")
    name = ".".join(map(str, fault["loc"][1:]))[:200]
    cause = {
        "extra_forbidden": "there is no such parameter; /openapi.json lists them",
        "string_pattern_mismatch": "it should not be blank",
    }.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    if not name:
        return problem(422, "The body should be a JSON object, sent as Content-Type: application/json.")
    return problem(422, f"{name}: {cause[0].lower()}{cause[1:]}.")


def for_error(error: CartgraphError) -> Response:
    """Whatever is not the caller's mistake can be put right while the server runs."""
    if isinstance(error, InputError):
        return problem(422, str(error))
    return problem(503, str(error), {"Retry-After": str(RETRY_AFTER_SECONDS)})
