"""The shop's "now": the time of its latest event, leaving out a few that lie far after all the others.

Every age, time decay and default split is measured from it, so one mistyped year must not move it.
"""

import numpy as np

from cartgraph.core.vocabulary import DAY, UNDATED

# Only the latest events are candidates for being outliers: a twentieth of the log, within these bounds.
MIN_CANDIDATES, MAX_CANDIDATES = 10, 1000
# A gap between consecutive events is abnormal when it is over a day, and this many times the longest recent one.
GAP_FACTOR = 3
RECENT_EVENTS = 10_000
LONGEST_HOLIDAY = 90 * DAY


def robust_now(times: np.ndarray) -> int:
    """Return the latest of the event `times` that is not an outlier, or UNDATED if no event is dated.

    Outliers are the events that follow an abnormally long gap near the log's end. With no such gap, the result is the
    maximum. A long gap is not abnormal when it looks like a holiday, because the day after it has over half a usual
    day's events.
    """
    dated = times[times != UNDATED]
    if len(dated) < MIN_CANDIDATES:  # too few to tell what is usual
        return int(dated.max(initial=UNDATED))
    candidates = min(max(len(dated) // 20, min(MIN_CANDIDATES, len(dated) // 4)), MAX_CANDIDATES)
    # What is usual is read from the later half of the other events, since the earliest may be mistyped too.
    recent = min((len(dated) - candidates) // 2 + 1, RECENT_EVENTS)
    first = len(dated) - candidates - recent
    latest = np.sort(np.partition(dated, first)[first:])  # (recent + candidates,)
    longest_usual_gap = np.diff(latest[:recent]).max(initial=0)
    usual_day = np.median(np.unique(latest[:recent] // DAY, return_counts=True)[1])

    tail = latest[recent - 1 :]  # (1 + candidates,): the last trusted time, and then the candidates'
    gaps = np.diff(tail)  # (candidates,): the gap before each
    # The number of events in the day that starts at each candidate.
    next_day = np.searchsorted(tail, tail[1:] + DAY) - np.arange(1, len(tail))  # (candidates,)
    is_holiday = (gaps <= LONGEST_HOLIDAY) & (next_day > max(usual_day / 2, MIN_CANDIDATES))
    abnormal = np.flatnonzero((gaps > max(GAP_FACTOR * longest_usual_gap, DAY)) & ~is_holiday)
    return int(tail[abnormal[0]] if len(abnormal) else tail[-1])
