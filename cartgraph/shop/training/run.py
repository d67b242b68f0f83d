"""`run`, the nightly job: check the data, update the published model or fit a new one, and publish."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.runtime import torchrun
from cartgraph.core.runtime.progress import log, spinner
from cartgraph.core.vocabulary import DAY, UNDATED
from cartgraph.evaluation.backtest import Trial, make_trials
from cartgraph.evaluation.results import BASELINE
from cartgraph.evaluation.splits import NothingToTest, at_date, make_split
from cartgraph.graphstore.shop_state import ShopState, read_state
from cartgraph.lists.edge_tables import require_publishing_memory
from cartgraph.models.base import Recommender
from cartgraph.models.registry import DEFAULT_MODEL
from cartgraph.models.routing import CUSTOMERS
from cartgraph.shop.ingest.unload import expire
from cartgraph.shop.model_store import ModelRecord, ModelStore
from cartgraph.shop.training import publish_checks
from cartgraph.shop.training.incremental import IncrementalNight
from cartgraph.shop.training.publish import PublishResult, publish_model
from cartgraph.shop.training.selection import list_exclusions, run_backtest, select_model
from cartgraph.shop.training.train import TrainingJob, TrainOptions
from cartgraph.shop.workspace import Workspace

# A model is updated, and not fitted afresh, until the log has grown or aged so much since its backtest.
MAX_GROWTH, MAX_AGE_DAYS = 1.1, 7
# Refunds and late events change the past a little. If more than this share has changed, the model is fitted afresh.
MAX_REWRITTEN = 0.01
MAX_ROUTINE_EXPIRY = 0.25  # the share of the log that `keep_days` may delete between two runs with no refit

Action = Literal["refitted", "updated", "unchanged"]


@dataclass(frozen=True)
class RunResult:
    """The result of `run`: whether the model was refitted, updated or left unchanged, and what was published.

    The figures of the latest backtest are in `trained.backtest` and `trained.kinds`.
    """

    trained: ModelRecord
    published: PublishResult
    why: str  # why this model was published: a clause that follows "because"
    ran_at: str  # when the run began: ISO 8601, UTC
    action: Action  # what was done to the model
    new_events: int | None  # after an update: how many events it took in
    # After an update: the NDCG@10 of yesterday's model and of best sellers on those events, if they allow a test.
    scores_on_new_events: dict[str, float]


@dataclass(frozen=True)
class _Trained:
    """A saved model that is ready to publish, and how it came about."""

    record: ModelRecord
    model: Recommender[Any]
    action: Action
    why: str
    new_events: int | None = None
    scores: dict[str, float] | None = None


def run(
    workspace: Workspace,
    model: str | None = None,
    *,
    full: bool = False,
    force: bool = False,
    **options: Unpack[TrainOptions],
) -> RunResult:
    """Update or refit the model, publish it, and return what was done. `Shop.run` describes the options."""
    ran_at = datetime.now(UTC).isoformat(timespec="seconds")
    job = TrainingJob(workspace, **options)
    wanted = job.make(model or DEFAULT_MODEL)
    store, model_store = workspace.store, ModelStore(workspace.home)
    if torchrun.is_leader():
        expire(workspace)
    # Under torchrun the others may not see the leader's home, and all must take the same path.
    state = torchrun.all_gather(read_state(store))[0]
    version = state.model_version
    last = torchrun.all_gather(model_store.record(version) if version in model_store.versions() else None)[0]
    if last and _deliberately_removed(state, last):
        last = None  # the log is another one now, so nothing is compared with it
    recipe = job.recipe(wanted) | {"named": model is not None, "lists": list_exclusions(job)}
    may_update = last is not None and last.recipe == recipe and not full and torchrun.world_size() == 1

    night = IncrementalNight(workspace, use_cache=may_update and not job.snapshot)
    graph = job.graph(wanted, read=night.read_graph)
    require_publishing_memory(graph, workspace.settings.publish)
    if last and not force:
        publish_checks.check_size(graph, last, expired=state.expired_events - last.expired_events)
    trained = _update(job, graph, state, last) if last and may_update else None
    if trained is None:
        if night.discard_cache():  # a new model also sees whatever was edited in Neo4j by hand
            del graph
            graph = job.graph(wanted, read=night.read_graph)
        # Another model by name, or lists that leave out other things, are meant to score differently.
        comparable = last and last.recipe.get("lists") == recipe["lists"] and model in (None, last.model)
        trained = _refit(job, graph, state, wanted, recipe, last if comparable and not force else None)

    if job.snapshot:
        graph = night.read_graph()
    published = publish_model(
        workspace, trained.record, trained.model, graph, night.refresh(graph), partial(night.save, graph)
    )
    return RunResult(
        trained.record, published, trained.why, ran_at, trained.action, trained.new_events, trained.scores or {}
    )


def _deliberately_removed(state: ShopState, last: ModelRecord) -> bool:
    """Whether `unload` has been used since the model was trained, or `keep_days` has removed more than is routine."""
    expired = state.expired_events - last.expired_events
    return state.unloads != last.unloads or not 0 <= expired <= MAX_ROUTINE_EXPIRY * last.events


def _refit(
    job: TrainingJob,
    graph: Graph,
    state: ShopState,
    wanted: Recommender[Any],
    recipe: dict[str, Any],
    last: ModelRecord | None,
) -> _Trained:
    """Select a model by a backtest, fit it on all the data and save it.

    `recipe` holds the training options to record. Raises `NotPublished` if the model's lift over best sellers is
    clearly below that of `last`.
    """
    record = {"recipe": recipe, "tested": {"events": len(graph.events), "until": graph.now}, **_counts(graph, state)}
    try:
        with spinner("Splitting off a test set"):
            split = make_split(job.studied(graph), seed=job.seed)
        selection = select_model(job, split, wanted, recipe["named"])
    except NothingToTest:
        saved = job.fit(wanted, graph, wanted.fit, **record)
        return _Trained(saved, wanted, "refitted", "there are too few purchases for a backtest yet")

    model, result = selection.model, selection.backtest
    if CUSTOMERS in result.kinds:
        lift = publish_checks.lift(result, model.name)
        if last:
            publish_checks.check_lift(lift, last)
        record["lift"] = asdict(lift)
        record["backtest"] = {
            label: {metric: round(float(samples[0]), 4) for metric, samples in trial.samples["all"].items()}
            for label, trial in result.results.items()
        }
    for kind, outcome in selection.kinds.items():
        if outcome["published"] != outcome["tested"]:
            log.info("For %s, %s clearly beat %s, and replaces it", kind, outcome["published"], outcome["tested"])
    saved = job.fit(model, graph, model.refit, kinds=selection.kinds, **record)
    return _Trained(saved, model, "refitted", selection.why)


def _update(job: TrainingJob, graph: Graph, state: ShopState, last: ModelRecord) -> _Trained | None:
    """Update the published model with the new events and return it, or return None if it should be refitted.

    It is refitted when the log has grown, aged or been rewritten too much, or when its lift on the new events has
    fallen.
    """
    model_store = ModelStore(job.workspace.home)
    if last.fingerprint == graph.fingerprint:
        return _Trained(last, model_store.open(last.version), "unchanged", "nothing has changed since it was trained")
    if not last.kinds or last.until == UNDATED:
        return None
    old_events = int(np.count_nonzero(graph.events.time <= last.until))
    rewritten = old_events + state.expired_events - last.expired_events - last.events_until
    grown = len(graph.events) > MAX_GROWTH * last.tested["events"]
    aged = graph.now - last.tested["until"] > MAX_AGE_DAYS * DAY
    if grown or aged or abs(rewritten) > MAX_REWRITTEN * last.events:
        return None

    new_events = len(graph.events) - old_events - (last.events - last.events_until)
    model, why, scores = model_store.open(last.version), f"it was updated with {new_events:,} new events", {}
    # The model has never seen the new events, so they are a fair test set, and a fall shows bad data or a stale model.
    with suppress(NothingToTest):
        trials = [Trial(model, fitted=True), *make_trials({BASELINE} - {model.name})]
        result = run_backtest(job, at_date(job.studied(graph), last.until + 1), trials)
        lift = publish_checks.lift(result, model.name)
        if publish_checks.has_fallen(lift, last):
            return None
        why += f", on which its lift over best sellers was {lift.value:.2f}"
        scores = result.kind_records()[CUSTOMERS]["scores"]
    kept = {name: getattr(last, name) for name in ("recipe", "tested", "backtest", "kinds", "lift")}
    saved = job.fit(model, graph, model.update, **kept, **_counts(graph, state))
    return _Trained(saved, model, "updated", why, new_events, scores)


def _counts(graph: Graph, state: ShopState) -> dict[str, Any]:
    """Return the fields of a model's record by which the next run tells what has changed since."""
    return {
        "events_until": int(np.count_nonzero(graph.events.time <= graph.now)),
        "unloads": state.unloads,
        "expired_events": state.expired_events,
    }
