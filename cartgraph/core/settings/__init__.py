"""The settings file, `cartgraph.toml`, in a shop's home folder."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field

from cartgraph.core.errors import SettingsError
from cartgraph.core.settings.database import DatabaseSettings
from cartgraph.core.settings.load import LoadSettings
from cartgraph.core.settings.placements import Placements, ReasonTemplates
from cartgraph.core.settings.publish import PublishSettings
from cartgraph.core.settings.section import Section
from cartgraph.core.settings.serve import ServeSettings
from cartgraph.core.settings.train import TrainSettings


class Settings(Section):
    """All of a shop's settings, with a field for each table of `cartgraph.toml`."""

    database: DatabaseSettings = Field(default_factory=DatabaseSettings)
    load: LoadSettings = Field(default_factory=LoadSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    publish: PublishSettings = Field(default_factory=PublishSettings)
    serve: ServeSettings = Field(default_factory=ServeSettings)
    placements: Placements = Field(default_factory=dict)
    reasons: ReasonTemplates = Field(default_factory=dict)
    # `[models.NAME]` tables. A model's settings are declared beside it, and checked when it is made.
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)


def read_settings(path: Path) -> Settings:
    """Read and validate a settings file. With no file, return the defaults."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return Settings.checked(values, str(path))
