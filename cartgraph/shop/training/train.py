"""Fit a model and save it in the home."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from cartgraph.core.data.graph import Graph
from cartgraph.core.errors import InputError, ModelError
from cartgraph.core.model import FitOptions
from cartgraph.core.runtime import torchrun
from cartgraph.core.runtime.memory import free_bytes, require_memory
from cartgraph.core.runtime.progress import log
from cartgraph.models.base import Recommender
from cartgraph.models.device import choose_device
from cartgraph.models.registry import DEFAULT_MODEL, make_model
from cartgraph.models.sampling.blocks import load_dgl
from cartgraph.shop.model_store import ModelRecord, ModelStore
from cartgraph.shop.workspace import Workspace

# A log that is too large for the memory is sampled, but never to fewer events than this.
MIN_AUTOMATIC_SAMPLE = 100_000
SAMPLE_MEMORY_SHARE = 0.7  # of what is free once the graph is read


class TrainOptions(TypedDict, total=False):
    """The keyword options that `train` and `run` share. docs/models.md describes them."""

    sampler: str | None
    hops: int | None
    neighbours: int | None
    device: str
    seed: int
    snapshot: str | os.PathLike[str] | None


def train(workspace: Workspace, model: str = DEFAULT_MODEL, **options: Unpack[TrainOptions]) -> ModelRecord:
    """Fit a model on the graph, or on a `snapshot` folder with no database, and save it for `publish` and `score`.

    `sampler` is cypher (the default) or memory. `hops` and `neighbours` override NACF's settings. The other
    options are `device` and `seed`.
    """
    job = TrainingJob(workspace, **options)
    unfitted = job.make(model)
    return job.fit(unfitted, job.graph(unfitted), unfitted.fit)


@dataclass
class TrainingJob:
    """One training request. It checks its `TrainOptions`, reads the graph, and fits and saves models."""

    workspace: Workspace
    sampler: str | None = None
    hops: int | None = None
    neighbours: int | None = None
    device: str = "auto"
    seed: int = 0
    snapshot: str | os.PathLike[str] | None = None
    _automatic_sample: int | None = field(default=None, init=False)  # in events; `graph` sets it

    def __post_init__(self) -> None:
        choose_device(self.device)
        if self.sampler not in (None, "cypher", "memory"):
            raise InputError(f"There is no sampler called {self.sampler}; choose cypher or memory.")
        if self.snapshot and self.sampler == "cypher":
            raise InputError("A snapshot is sampled in memory; leave out --sampler cypher, or --snapshot.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"The seed {self.seed} is out of range; choose one from 0 to {2**31 - 1}.")

    @property
    def training(self) -> FitOptions:
        """The fit options for a backtest: this job's seed and device, with neighbours sampled in memory."""
        return FitOptions(self.seed, self.device)

    def make(self, name: str) -> Recommender[Any]:
        """Return an unfitted model with the home's settings and this job's overrides."""
        tables = self.workspace.settings.models
        given = {key: value for key in ("hops", "neighbours") if (value := getattr(self, key)) is not None}
        if name == "blend":
            return make_model(name, {**tables.get(name, {}), "nacf": tables.get("nacf", {}) | given})
        return make_model(name, tables.get(name, {}) | given)

    def recipe(self, model: Recommender[Any]) -> dict[str, Any]:
        """Return the model's name, its settings and this job's options as JSON data, to compare between runs.

        They are everything besides the graph that decides what is learned.
        """
        options = {"seed": self.seed, "sampler": self.sampler, "device": self.device, "events": self._most_events}
        return {"model": model.name, "settings": model.settings.model_dump(mode="json"), **options}

    @property
    def _most_events(self) -> int | None:
        """The `[train] events` setting: the most events to train on, or None for no limit."""
        return self.workspace.settings.train.events

    def graph(self, *models: Recommender[Any], read: Callable[[], Graph] | None = None) -> Graph:
        """Return the whole graph, from the snapshot folder, from the function `read` or else from Neo4j.

        If these models could not be fitted on all of it in the free memory, this also sets the sample size for
        `studied`.
        """
        if self.snapshot:
            graph = Graph.load(Path(self.snapshot))
        else:
            from cartgraph.graphstore import graph_counts, graph_reader

            edges = graph_counts.count_event_edges(self.workspace.store)
            self._require_memory(models, edges, edges * graph_reader.BYTES_KEPT)
            graph = read() if read else graph_reader.read_graph(self.workspace.store)
        self._require_memory(models, len(graph.events))
        self._automatic_sample = None if self._most_events else _sample_size(models, len(graph.events))
        if not len(graph.events):
            raise ModelError("The graph has no events to learn from; load some with `cartgraph load events FILE`.")
        if torchrun.world_size() > 1 and len(set(torchrun.all_gather(graph.fingerprint))) > 1:
            raise ModelError("The processes read different graphs; pause loading while they start, or use --snapshot.")
        return graph

    def _require_memory(self, models: Sequence[Recommender[Any]], events: int, unread: int = 0) -> None:
        """Raise if training on even the smallest allowed sample would not fit in memory.

        `unread` is how many bytes the graph will take, if it is still to be read.
        """
        each = sum(model.bytes_an_event for model in models)
        events = min(events, self._most_events or MIN_AUTOMATIC_SAMPLE)
        about = "at least " if unread and events != self._most_events else ""  # an edge may hold several
        require_memory(
            unread + events * each,
            f"Training {', '.join(model.name for model in models)} on {about}{events:,} events",
            f"lower events under [train] in cartgraph.toml, where each million takes {each / 1000:.1f} GB",
        )

    def studied(self, graph: Graph) -> Graph:
        """Return the subsample of the graph that models learn from, as `[train] events` or the memory limits it."""
        return graph.subsample(self._most_events or self._automatic_sample or len(graph.log))

    def fit(
        self, model: Recommender[Any], graph: Graph, learn: Callable[[Graph, FitOptions], None], **record: Any
    ) -> ModelRecord:
        """Train the model on the graph's training sample, save it, and return its record.

        `learn` is the model's `fit`, `refit` or `update` method. `record` holds further fields for the saved record.
        """
        started, training = time.monotonic(), replace(self.training, calibrate=True)
        sampler = (self.sampler or ("memory" if self.snapshot else "cypher")) if model.samples else None
        device = choose_device(self.device).type if model.samples else "cpu"
        if sampler == "cypher":
            from cartgraph.graphstore.sampler import CypherSampler

            training = replace(training, sampler=partial(CypherSampler, self.workspace.store))
        blocks = "DGL" if device == "cpu" and sampler and load_dgl() else "plain"
        how = f", from the {sampler} sampler in {blocks} blocks on the {device.upper()}" if sampler else ""
        studied = self.studied(graph)
        log.info("Training %s on %s events%s", model.name, f"{len(studied.events):,}", how)
        learn(studied, training)
        return ModelStore(self.workspace.home).add(
            model,
            events=len(graph.events),
            seconds=round(time.monotonic() - started, 1),
            sampler=sampler,
            device=device,
            available=int(graph.catalogue.available.sum()),
            until=graph.now,
            fingerprint=graph.fingerprint,
            **record,
        )


def _sample_size(models: Sequence[Recommender[Any]], events: int) -> int | None:
    """Return how many events to train on if they do not all fit in the free memory, and say so; otherwise None."""
    each, free = sum(model.bytes_an_event for model in models), min(torchrun.all_gather(free_bytes()))
    if events * each <= free or events <= MIN_AUTOMATIC_SAMPLE:
        return None
    # Sizes go in steps of a half, so that small changes in the free memory give the same sample every night.
    size = MIN_AUTOMATIC_SAMPLE
    while 1.5 * size * each <= SAMPLE_MEMORY_SHARE * free:
        size += size // 2
    log.warning(
        "Training on all %s events needs about %.1f GB and %.1f GB is free, so the models learn from a sample of "
        "customers with %s events. Everyone still gets a list. Set events under [train] in cartgraph.toml to choose.",
        f"{events:,}",
        events * each / 1e9,
        free / 1e9,
        f"{size:,}",
    )
    return size
