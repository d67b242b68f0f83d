"""The home's trained models, a folder each under `models/`, named by version."""

import json
import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cartgraph.core.errors import ModelError
from cartgraph.core.runtime import torchrun
from cartgraph.core.vocabulary import UNDATED

if TYPE_CHECKING:
    from cartgraph.models.base import Recommender

# The names under which models keep customers' ids. `described` is from format 1.
CUSTOMER_ID_PARTS = ("customers", "described")
# Beside the models, the home keeps here the graph that `run` last published from. It names customers too.
CACHE_FOLDER = "cache"


@dataclass(frozen=True)
class ModelRecord:
    """A saved model's metadata, which can be read without opening the model.

    It says when the model was trained, on how many `events` and in how many `seconds`, and how it did in its backtest.
    """

    version: str  # the folder's name; later ones sort after earlier ones
    model: str
    trained: str  # ISO 8601, UTC
    events: int
    seconds: float
    sampler: str | None = None
    device: str = "cpu"
    available: int = 0  # products
    until: int = UNDATED  # the time of the latest event
    fingerprint: str = ""  # the graph's
    # The rest are from `run`.
    recipe: dict[str, Any] = field(
        default_factory=dict
    )  # the training options, by which the next run tells if they changed
    backtest: dict[str, Any] = field(default_factory=dict)  # model name -> metric name -> value
    lift: dict[str, Any] = field(default_factory=dict)  # over best sellers in that backtest: value, low and high
    tested: dict[str, int] = field(default_factory=dict)  # `events` and `until` at the time of that backtest
    kinds: dict[str, Any] = field(default_factory=dict)  # kind of list -> its backtest outcome and `published` ranker
    events_until: int = 0  # the events up to `until`, which leaves out any with a mistyped, later date
    unloads: int = 0  # the shop's state's counters when the graph was read
    expired_events: int = 0


class ModelStore:
    """The saved models of one home."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "models"

    def add(self, model: "Recommender[Any]", **record: Any) -> ModelRecord:
        """Save a model under a new version, with these fields in its record."""
        now = datetime.now(UTC)
        version = f"{now:%Y%m%dT%H%M%S%f}-{model.name}"
        trained = ModelRecord(version, model.name, now.isoformat(timespec="seconds"), **record)
        if not torchrun.is_leader():
            return trained
        # Renamed once it is whole, so a kill leaves no half-written model to be found.
        draft = self.folder / f".{version}"
        try:
            model.save(draft)
            (draft / "record.json").write_text(json.dumps(asdict(trained), indent=2), encoding="utf-8")
            draft.rename(self.folder / version)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return trained

    def prune(self, newest: int, published: Collection[str]) -> None:
        """Delete every saved model except the `newest` so many and the versions in `published`."""
        for version in set(self.versions()[:-newest]).difference(published):
            shutil.rmtree((self.folder / version).rename(self.folder / f".{version}"))
        self.drop_drafts(older_than=3600)  # a younger one may still be being written

    def drop_drafts(self, older_than: float) -> None:
        """Delete the half-written model folders that killed jobs left over `older_than` seconds ago."""
        for draft in self.folder.glob(".[0-9]*"):
            if time.time() - draft.stat().st_mtime >= older_than:
                shutil.rmtree(draft, ignore_errors=True)

    def anonymise(self, version: str, among: Callable[[list[str]], Collection[str]]) -> None:
        """Remove some customers' ids from a saved model.

        `among` is a function that takes the model's customer ids, and returns those to remove.
        """
        from cartgraph.core.data import storage

        storage.anonymise(self.folder / version, "model", CUSTOMER_ID_PARTS, among)

    def versions(self) -> list[str]:
        """Return the saved versions, oldest first."""
        return sorted(path.parent.name for path in self.folder.glob("[0-9]*/record.json"))

    def record(self, version: str) -> ModelRecord:
        """Read a saved model's record, or raise a `ModelError` if this home has no such version."""
        try:
            return ModelRecord(**json.loads((self.folder / version / "record.json").read_text(encoding="utf-8")))
        except FileNotFoundError:
            raise ModelError(
                f"The model {version} is not in {self.folder}; use the home that trained it, or run `cartgraph run`."
            ) from None

    def latest(self) -> ModelRecord:
        """Return the record of the model trained last, which `score` and `publish` use. Raise if there is none."""
        if not (versions := self.versions()):
            raise ModelError("No model has been trained yet; run `cartgraph run` or `cartgraph train`.")
        return self.record(versions[-1])

    def open(self, version: str) -> "Recommender[Any]":
        """Load and return the saved model of this version."""
        from cartgraph.models.registry import load_model

        return load_model(self.folder / self.record(version).version)
