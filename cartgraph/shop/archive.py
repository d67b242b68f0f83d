"""The home's trained models, a folder each under `models/`, named by version."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cartgraph.core.errors import ModelError

if TYPE_CHECKING:
    from cartgraph.models.base import Recommender


@dataclass(frozen=True)
class Trained:
    """A saved model's record, which can be read without opening the model."""

    version: str  # the folder's name; later ones sort after earlier ones
    model: str
    trained: str  # ISO 8601, UTC
    events: int
    seconds: float
    sampler: str | None = None
    device: str = "cpu"
    backtest: dict[str, Any] = field(default_factory=dict)  # from `run`: model name -> metric name -> value


class Archive:
    def __init__(self, home: Path) -> None:
        self.folder = home / "models"

    def add(self, model: "Recommender[Any]", **record: Any) -> Trained:
        now = datetime.now(UTC)
        version = f"{now:%Y%m%dT%H%M%S%f}-{model.name}"
        trained = Trained(version, model.name, now.isoformat(timespec="seconds"), **record)
        # Renamed once it is whole, so a kill leaves no half-written model to be found.
        draft = self.folder / f".{version}"
        model.save(draft)
        (draft / "record.json").write_text(json.dumps(asdict(trained), indent=2), encoding="utf-8")
        draft.rename(self.folder / version)
        return trained

    def versions(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("[0-9]*/record.json"))

    def record(self, version: str) -> Trained:
        try:
            return Trained(**json.loads((self.folder / version / "record.json").read_text(encoding="utf-8")))
        except FileNotFoundError:
            raise ModelError(
                f"The model {version} is not in {self.folder}; use the home that trained it, or run `cartgraph run`."
            ) from None

    def latest(self) -> Trained:
        """The model trained last, which `score` and `publish` take."""
        if not (versions := self.versions()):
            raise ModelError("No model has been trained yet; run `cartgraph run` or `cartgraph train`.")
        return self.record(versions[-1])

    def open(self, version: str) -> "Recommender[Any]":
        from cartgraph.models.registry import load_model

        return load_model(self.folder / self.record(version).version)
