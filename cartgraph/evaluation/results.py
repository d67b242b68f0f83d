"""The results of a backtest, as objects, as tables and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from cartgraph.core.model import Ranking
from cartgraph.evaluation.options import BacktestOptions, Group
from cartgraph.evaluation.queries import QuerySet
from cartgraph.evaluation.splits import Split

BASELINE = "popular"


@dataclass(frozen=True)
class Estimate:
    """A point estimate with its 95% bootstrap confidence interval, which is absent when the sample is too small."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, samples: np.ndarray) -> Self:
        """Take the percentile interval from an array of the value followed by its bootstrap samples."""
        resamples = samples[1:][np.isfinite(samples[1:])]
        bounds = np.quantile(resamples, [0.025, 0.975]).tolist() if len(resamples) else []
        return cls(float(samples[0]), *bounds)


@dataclass(frozen=True, eq=False)
class TrialResult:
    """One trial's lists, metrics and timings."""

    label: str  # the model's name, followed in a study by what was varied
    model: str
    variant: str
    settings: dict[str, Any]
    fit_seconds: float
    rank_seconds: float
    lists: dict[Group, Ranking]  # exactly those that were scored
    samples: dict[Group, dict[str, np.ndarray]]  # by metric, as `Estimate.of` takes them

    def estimate(self, metric: str, group: Group = "all") -> Estimate:
        """Return a metric's value and confidence interval for one group of customers."""
        return Estimate.of(self.samples[group][metric])

    def gain(self, other: "TrialResult", metric: str, group: Group = "all") -> Estimate:
        """Return this result's metric minus `other`'s, with a paired bootstrap interval.

        This result is clearly better when `low` is above 0.
        """
        return Estimate.of(self.samples[group][metric] - other.samples[group][metric])


@dataclass(frozen=True, eq=False)
class KindResult:
    """A comparison of rankers by NDCG on one kind of list, such as carts or "bought together".

    The first ranker in `samples` is the one under test, and the others are its baselines.
    """

    queries: int
    samples: dict[str, np.ndarray]  # by label, as `Estimate.of` takes them

    @property
    def tested(self) -> str:
        """The label of the ranker under test."""
        return next(iter(self.samples))

    @property
    def baseline(self) -> str | None:
        """The label of the best-scoring baseline, or None if only one ranker was tried."""
        return max(list(self.samples)[1:], key=lambda label: self.samples[label][0], default=None)

    def estimate(self, label: str) -> Estimate:
        """Return the NDCG and confidence interval of the ranker with this label."""
        return Estimate.of(self.samples[label])

    @property
    def verdict(self) -> str | None:
        """How the ranker under test compares with the best baseline, in the words of `verdict_of`.

        It is None if there is no baseline.
        """
        if self.baseline is None:
            return None
        return verdict_of(Estimate.of(self.samples[self.tested] - self.samples[self.baseline]), "too few to tell")

    @property
    def winner(self) -> str:
        """The label of the ranker to use: the one under test, unless the best baseline is clearly better."""
        return self.baseline if self.baseline and self.verdict == "worse" else self.tested

    def record(self, metric: str) -> dict[str, Any]:
        """Return the comparison as plain JSON data. `metric` is the name to report the scores under."""
        scores = {label: round(float(samples[0]), 4) for label, samples in self.samples.items()}
        return {
            "tested": self.tested,
            "baseline": self.baseline,
            "metric": metric,
            "score": scores[self.tested],
            "baseline_score": scores.get(self.baseline or ""),
            "verdict": self.verdict,
            "queries": self.queries,
            "scores": scores,
        }


def verdict_of(gain: Estimate, too_few: str) -> str:
    """Return "better", "worse" or "no clear difference", by where a difference's interval lies relative to 0.

    If the sample was too small for an interval, return the text `too_few`.
    """
    if gain.low is None or gain.high is None:
        return too_few
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "no clear difference"


@dataclass(frozen=True, eq=False)
class Backtest:
    """The results of all trials on one split."""

    split: Split
    options: BacktestOptions
    seed: int
    query_sets: dict[Group, QuerySet]
    results: dict[str, TrialResult]  # by label, in the order of the trials
    kinds: dict[str, KindResult]  # by kind of list, for those that the split could test

    @property
    def headline(self) -> str:
        """The name of the metric that models are compared by: NDCG at the first list length, such as "ndcg@10"."""
        return f"ndcg@{self.options.k[0]}"

    @property
    def has_baseline(self) -> bool:
        """Whether the best-seller baseline was one of the trials."""
        return BASELINE in self.results

    @property
    def distinct_groups(self) -> list[Group]:
        """The customer groups, leaving out any whose test is the same as an earlier group's.

        For example, the group "new" is the same test as "all" when repeat purchases are excluded.
        """
        first = {query_set: group for group, query_set in reversed(self.query_sets.items())}
        return [group for group in self.query_sets if group in first.values()]

    @property
    def summary(self) -> str:
        """A sentence that names the best model and compares it with the best-seller list."""
        if not self.query_sets:
            return "No known customer has a held-out purchase, so customers' lists were not tested."
        group = self.distinct_groups[0]
        best = self.best(group)
        sentence = f"{best.label} has the highest {self.headline}, {best.estimate(self.headline, group).value:.3f}."
        if (verdict := self.verdict(best, group)) is None:
            return sentence
        baseline = self.results[BASELINE].estimate(self.headline, group).value
        if verdict == "better":
            return f"{sentence} That is clearly above the best-seller list's {baseline:.3f}."
        return f"{sentence} This test cannot tell that from the best-seller list's {baseline:.3f}."

    def best(self, group: Group = "all") -> TrialResult:
        """The result with the highest headline metric."""
        return max(self.results.values(), key=lambda result: result.samples[group][self.headline][0])

    def verdict(self, result: TrialResult, group: Group = "all") -> str | None:
        """Compare a result with the best-seller baseline, in the words of `verdict_of`.

        Returns None if the baseline was not tried, or is this result.
        """
        baseline = self.results.get(BASELINE)
        if baseline is None or baseline is result:
            return None
        return verdict_of(result.gain(baseline, self.headline, group), "too few customers")

    def frame(self) -> pd.DataFrame:
        """A long table with a row for each trial, group and metric."""
        rows = [
            {"model": result.model, "variant": result.variant, "group": group, "metric": metric}
            | asdict(result.estimate(metric, group))
            for result in self.results.values()
            for group, samples in result.samples.items()
            for metric in samples
        ]
        return pd.DataFrame(rows)

    def table(self) -> pd.DataFrame:
        """A wide table with a row for each group and trial, and a column for each metric."""
        rows = []
        for group, query_set in self.query_sets.items():
            for result in self.results.values():
                headline = result.estimate(self.headline, group)
                row: dict[str, Any] = {
                    "group": group,
                    "customers": len(query_set.targets.people),
                    "model": result.label,
                }
                row |= {self.headline: headline.value, "low": headline.low, "high": headline.high}
                row |= {metric: samples[0] for metric, samples in result.samples[group].items()}
                rows.append(row | {"against_popular": self.verdict(result, group)})
        return pd.DataFrame(rows)

    def kind_records(self) -> dict[str, dict[str, Any]]:
        """The outcome for each kind of list, as plain JSON data."""
        return {kind: result.record(self.headline) for kind, result in self.kinds.items()}

    def record(self) -> dict[str, Any]:
        """Everything but the lists, as plain JSON data. It names no customer."""
        groups = {
            group: {"customers": len(query_set.targets.people), "answers": len(query_set.targets)}
            for group, query_set in self.query_sets.items()
        }
        return {
            "split": self.split.description,
            "seed": self.seed,
            "training_events": len(self.split.train.events),
            "groups": groups,
            "kinds": self.kind_records(),
            "results": [self._record(result) for result in self.results.values()],
        }

    def _record(self, result: TrialResult) -> dict[str, Any]:
        """Return one trial's settings, timings, metrics and gain over the baseline as plain JSON data."""
        record = {
            name: getattr(result, name) for name in ("model", "variant", "settings", "fit_seconds", "rank_seconds")
        }
        record["metrics"] = {
            group: {metric: asdict(result.estimate(metric, group)) for metric in samples}
            for group, samples in result.samples.items()
        }
        if self.has_baseline:
            record["gain_over_popular"] = {
                group: {self.headline: asdict(result.gain(self.results[BASELINE], self.headline, group))}
                for group in result.samples
            }
        return record
