"""The base of every group of settings."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from cartgraph.core.errors import SettingsError


class Section(BaseModel):
    """A frozen group of settings that refuses an unknown key."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        """Refuse an unknown key, and suggest the nearest known one."""
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                near = get_close_matches(key, cls.model_fields, n=1)
                hint = (
                    f"did you mean {near[0]}?" if near else f"the settings are {', '.join(cls.model_fields) or 'none'}"
                )
                raise ValueError(f"there is no setting {key}; {hint}")
        return values

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str) -> Self:
        """Validate a user's values, or raise a one-sentence `SettingsError` that names their source, `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ", ".join(filter(None, [where, ".".join(map(str, fault["loc"]))]))
            cause = fault["msg"].removeprefix("Value error, ")
            raise SettingsError(
                f"In {place}: {cause[0].lower()}{cause[1:]}{'' if cause[-1] in '.?' else '.'}"
            ) from None
