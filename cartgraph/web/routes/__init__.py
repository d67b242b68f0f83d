"""The API's endpoints. Each module has a `router`, which app.py includes."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, StringConstraints

from cartgraph.core.ids import MAX_ID_BYTES
from cartgraph.shop.workspace import Workspace

Id = Annotated[str, StringConstraints(pattern=r"\S", max_length=MAX_ID_BYTES)]


class Parameters(BaseModel):
    """A misspelt filter is refused, since ignoring it would give a list that looks right."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


async def _workspace(request: Request) -> Workspace:  # async, or FastAPI would send it to a thread
    return request.app.state.workspace


Shop = Annotated[Workspace, Depends(_workspace)]
