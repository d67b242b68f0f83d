"""Query-string parsing for the busiest endpoints.

FastAPI inspects every field of a `Query()` model again for each request, which takes longer than all else that a cached
list needs. This hands the query string straight to pydantic, with the same errors and the same OpenAPI description.
"""

from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)


class QueryString(Generic[Model]):
    """The query parameters of one endpoint, as the fields of a flat pydantic model."""

    def __init__(self, model: type[Model]) -> None:
        self._model, schema = model, model.model_json_schema()
        fields, required = schema["properties"], schema.get("required", ())
        self._lists = {name for name, field in fields.items() if _is_array(field)}
        # For the route's `openapi_extra`.
        self.openapi: dict[str, Any] = {
            "parameters": [
                {"name": name, "in": "query", "required": name in required, "schema": field}
                | {key: field[key] for key in field.keys() & {"description"}}
                for name, field in fields.items()
            ]
        }

    def parse(self, request: Request) -> Model:
        """Validate the request's parameters. A list collects a repeated parameter, and any other takes the last."""
        values: dict[str, Any] = {}
        for name, value in parse_qsl(request.scope["query_string"].decode("latin-1"), keep_blank_values=True):
            if name in self._lists:
                values.setdefault(name, []).append(value)
            else:
                values[name] = value
        try:
            return self._model.model_validate(values)
        except ValidationError as error:
            faults = [{**fault, "loc": ("query", *fault["loc"])} for fault in error.errors()]
            raise RequestValidationError(faults) from None


def _is_array(schema: dict[str, Any]) -> bool:
    """Return whether a field's JSON schema allows an array, as that of `list[str] | None` does."""
    return any(option.get("type") == "array" for option in schema.get("anyOf", [schema]))
