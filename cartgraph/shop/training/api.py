"""The methods of `Shop` that train, evaluate and publish models."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, Unpack

from cartgraph.models.registry import DEFAULT_MODEL
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from cartgraph.shop.model_store import ModelRecord
    from cartgraph.shop.training.evaluate import Evaluation
    from cartgraph.shop.training.publish import PublishResult
    from cartgraph.shop.training.run import RunResult
    from cartgraph.shop.training.train import TrainOptions

Location = str | os.PathLike[str]


class TrainingApi(Workspace):
    """The training part of `Shop`. Each method imports its implementation, and so torch, only when it is called."""

    def train(self, model: str = DEFAULT_MODEL, **options: "Unpack[TrainOptions]") -> "ModelRecord":
        """Fit a model on the graph, or on a `snapshot` folder with no database, and save it for `publish` and `score`.

        `sampler` is cypher (the default) or memory. `hops` and `neighbours` override NACF's settings. The other
        options are `device` and `seed`.
        """
        from cartgraph.shop.training.train import train

        return train(self, model, **options)

    def evaluate(
        self,
        models: str | Sequence[str] = (),
        *,
        split: str | None = None,
        cut: str | date | None = None,
        test: "Location | pd.DataFrame | None" = None,
        save_split: Location | None = None,
        k: int | Sequence[int] = (),
        study: str | None = None,
        settings: Mapping[str, Any] | None = None,
        customers: int | None = None,
        not_bought: bool = False,
        new_only: bool = False,
        report: Location | None = None,
        sampler: str | None = None,
        device: str = "auto",
        seed: int = 0,
        snapshot: Location | None = None,
    ) -> "Evaluation":
        """Fit each model on part of the graph, and measure how well its lists find the rest. The graph is not changed.

        `split` is date (at `cut`), random (6:2:2) or customer (70/30); `test` gives the held-out events instead.
        `settings` override cartgraph.toml: `{"ease.l2": 4}` for one model, `{"epochs": 5}` for all that have the
        setting. With no `models`, the default model and the baselines are tested, on at most `customers` people.
        `not_bought` leaves a person's purchases out of their list, and `new_only` their views and carts as well.

        A `study` repeats the backtest while it varies one thing: attention, dimension, neighbours, hops, data (the
        share of the training set) or events (the kinds of event learned from).
        """
        from cartgraph.shop.training.evaluate import evaluate

        return evaluate(
            self,
            models,
            split=split,
            cut=cut,
            test=test,
            save_split=save_split,
            k=k,
            study=study,
            settings=settings,
            customers=customers,
            not_bought=not_bought,
            new_only=new_only,
            report=report,
            sampler=sampler,
            device=device,
            seed=seed,
            snapshot=snapshot,
        )

    def publish(self, model: Location | None = None, *, rollback: bool = False) -> "PublishResult":
        """Write lists from the model trained last, or from `model`: a version in this home, or a model's folder.

        `rollback` takes the model that was published before the present one.
        """
        from cartgraph.shop.training.publish import publish

        return publish(self, model, rollback=rollback)

    def run(
        self, model: str | None = None, *, full: bool = False, force: bool = False, **options: "Unpack[TrainOptions]"
    ) -> "RunResult":
        """Backtest a model beside simple baselines, fit the best on everything, and publish it.

        When little is new since the last run, its model is updated instead, unless `full`. A `model` that you name is
        not replaced by a baseline. `force` publishes even if the data has shrunk or the lift has fallen. The other
        options are those of `train`.
        """
        from cartgraph.shop.training.run import run

        return run(self, model, full=full, force=force, **options)
