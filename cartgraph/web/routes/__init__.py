"""The API's endpoints. Each module has a `router`, which app.py includes."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, StringConstraints

from cartgraph.core.ids import MAX_ID_BYTES
from cartgraph.shop.api import Shop

Id = Annotated[str, StringConstraints(pattern=r"\S", max_length=MAX_ID_BYTES)]


class Parameters(BaseModel):
    """The base of every request model. It refuses unknown names, since an ignored filter gives a plausible list."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


async def _current_shop(request: Request) -> Shop:  # async, or FastAPI would send it to a thread
    return request.app.state.shop


CurrentShop = Annotated[Shop, Depends(_current_shop)]
