"""The A/B test of the lists: did customers who got them buy more than the control group?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

# With fewer buyers than this in a group, a few large orders decide its mean, and the intervals do not hold.
FEWEST_BUYERS = 20
TOO_SMALL = "too few to tell"


@dataclass(frozen=True)
class Comparison:
    """The A/B test's result for one measure, such as conversion.

    `lists` is the mean among the customers who got recommendations, and `control` the mean in the control group. `low`
    and `high` bound the 95% confidence interval of their `difference`.
    """

    measure: str
    lists: float | None
    control: float | None
    difference: float | None
    low: float | None
    high: float | None
    verdict: str  # higher, lower, no clear difference, or TOO_SMALL


def compare(control: np.ndarray, bought: np.ndarray, revenue: np.ndarray) -> list[Comparison]:
    """Compare conversion and revenue between the customers who got lists and the control group.

    Each array has a row per customer: whether they are in the control group, whether they bought, and for how much.
    """
    enough = min(bought[control].sum(), bought[~control].sum()) >= FEWEST_BUYERS
    measures = {"conversion": bought.astype(float), "net revenue per customer": revenue}
    return [_compare(name, values[~control], values[control], enough) for name, values in measures.items()]


def _compare(measure: str, treated: np.ndarray, control: np.ndarray, enough: bool) -> Comparison:
    """Compare the means of the treated and control groups, with a 95% t interval for their difference.

    `enough` says whether both groups have enough buyers for a verdict. Without it the verdict is TOO_SMALL.
    """
    means = [float(group.mean()) if len(group) else None for group in (treated, control)]
    if min(len(treated), len(control)) < 2:
        return Comparison(measure, means[0], means[1], None, None, None, TOO_SMALL)
    difference, sizes = float(treated.mean() - control.mean()), np.array([len(treated), len(control)])
    variances = np.array([treated.var(ddof=1), control.var(ddof=1)])
    # Spending has a long tail. A small group that happens to lack it has a low mean and a low variance too, which
    # Welch's interval takes for an effect. So each variance is pulled halfway to the pooled one.
    variances = (variances + np.average(variances, weights=sizes - 1)) / 2
    margin = float(stdtrit(sizes.min() - 1, 0.975) * np.sqrt((variances / sizes).sum()))
    low, high = difference - margin, difference + margin
    verdict = TOO_SMALL if not enough else "higher" if low > 0 else "lower" if high < 0 else "no clear difference"
    return Comparison(measure, means[0], means[1], difference, low, high, verdict)
