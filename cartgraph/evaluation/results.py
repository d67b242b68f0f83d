"""What a backtest found, as objects, as a table and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from cartgraph.core.model import Ranking
from cartgraph.evaluation.plan import Group, Plan
from cartgraph.evaluation.questions import Question
from cartgraph.evaluation.splits import Split

BASELINE = "popular"


@dataclass(frozen=True)
class Figure:
    """A value and its 95% bootstrap interval over customers."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, draws: np.ndarray) -> Self:
        """From the value, followed by its bootstrap samples."""
        samples = draws[1:][np.isfinite(draws[1:])]
        bounds = np.quantile(samples, [0.025, 0.975]).tolist() if len(samples) else []
        return cls(float(draws[0]), *bounds)


@dataclass(frozen=True, eq=False)
class Result:
    """One trial's outcome."""

    label: str  # the model's name, followed in a study by what was varied
    model: str
    variant: str
    settings: dict[str, Any]
    fit_seconds: float
    rank_seconds: float
    lists: dict[Group, Ranking]  # exactly those that were scored
    draws: dict[Group, dict[str, np.ndarray]]  # by metric, as `Figure.of` takes them

    def figure(self, metric: str, group: Group = "all") -> Figure:
        return Figure.of(self.draws[group][metric])

    def gain(self, other: "Result", metric: str, group: Group = "all") -> Figure:
        """This result less another, customer for customer. It is clearly better when `low` is above 0."""
        return Figure.of(self.draws[group][metric] - other.draws[group][metric])


@dataclass(frozen=True, eq=False)
class Backtest:
    split: Split
    plan: Plan
    seed: int
    questions: dict[Group, Question]
    results: dict[str, Result]  # by label, in the order of the trials

    @property
    def headline(self) -> str:
        """The metric that models are compared by."""
        return f"ndcg@{self.plan.k[0]}"

    @property
    def has_baseline(self) -> bool:
        return BASELINE in self.results

    @property
    def distinct_groups(self) -> list[Group]:
        """Without `new` where every answer is new, which makes it `all` again."""
        first = {question: group for group, question in reversed(self.questions.items())}
        return [group for group in self.questions if group in first.values()]

    @property
    def summary(self) -> str:
        """The outcome in words."""
        group = self.distinct_groups[0]
        best = self.best(group)
        said = f"{best.label} has the highest {self.headline}, {best.figure(self.headline, group).value:.3f}."
        if (verdict := self.verdict(best, group)) is None:
            return said
        baseline = self.results[BASELINE].figure(self.headline, group).value
        if verdict == "better":
            return f"{said} That is clearly above the best-seller list's {baseline:.3f}."
        return f"{said} This test cannot tell that from the best-seller list's {baseline:.3f}."

    def best(self, group: Group = "all") -> Result:
        return max(self.results.values(), key=lambda result: result.draws[group][self.headline][0])

    def verdict(self, result: Result, group: Group = "all") -> str | None:
        """Whether a result beats the best-seller list, if that was tried too."""
        baseline = self.results.get(BASELINE)
        if baseline is None or baseline is result:
            return None
        gain = result.gain(baseline, self.headline, group)
        if gain.low is None or gain.high is None:
            return "too few customers"
        return "better" if gain.low > 0 else "worse" if gain.high < 0 else "no clear difference"

    def frame(self) -> pd.DataFrame:
        """A row for each trial, group and metric."""
        rows = [
            {"model": result.model, "variant": result.variant, "group": group, "metric": metric}
            | asdict(result.figure(metric, group))
            for result in self.results.values()
            for group, draws in result.draws.items()
            for metric in draws
        ]
        return pd.DataFrame(rows)

    def table(self) -> pd.DataFrame:
        """A row for each group and trial, with a column for each metric."""
        rows = []
        for group, question in self.questions.items():
            for result in self.results.values():
                headline = result.figure(self.headline, group)
                row: dict[str, Any] = {"group": group, "customers": len(question.answers.people), "model": result.label}
                row |= {self.headline: headline.value, "low": headline.low, "high": headline.high}
                row |= {metric: draws[0] for metric, draws in result.draws[group].items()}
                rows.append(row | {"against_popular": self.verdict(result, group)})
        return pd.DataFrame(rows)

    def record(self) -> dict[str, Any]:
        """Everything but the lists, as JSON's types. It names no customer."""
        groups = {
            group: {"customers": len(question.answers.people), "answers": len(question.answers)}
            for group, question in self.questions.items()
        }
        return {
            "split": self.split.description,
            "seed": self.seed,
            "training_events": len(self.split.train.events),
            "groups": groups,
            "results": [self._record(result) for result in self.results.values()],
        }

    def _record(self, result: Result) -> dict[str, Any]:
        record = {
            name: getattr(result, name) for name in ("model", "variant", "settings", "fit_seconds", "rank_seconds")
        }
        record["metrics"] = {
            group: {metric: asdict(result.figure(metric, group)) for metric in draws}
            for group, draws in result.draws.items()
        }
        if self.has_baseline:
            record["gain_over_popular"] = {
                group: {self.headline: asdict(result.gain(self.results[BASELINE], self.headline, group))}
                for group in result.draws
            }
        return record
