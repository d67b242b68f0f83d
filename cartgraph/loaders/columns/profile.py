"""A column's profile: its commonest values in a sample of the rows, and what kind of values they are."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from cartgraph.loaders.columns.names import normalize
from cartgraph.loaders.columns.vocabulary import YES_OR_NO

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]\.?m\.?)?"
DAY = (
    r"((19|20)\d\d[-./年]\d\d?[-./月]\d\d?日?|\d\d?[-./]\d\d?[-./](19|20)?\d\d|(19|20)\d\d(0\d|1[012])[0-3]\d"
    rf"|([a-z]+,? )?(\d\d?[-./ ]+{_MONTH}[-./, ]+|{_MONTH}[. ]+\d\d?[a-z]*,? )(19|20)?\d\d)"
)
DATE = rf"{DAY}([T ,:]+\d.*|\d{{2,6}})?"
# Seconds to nanoseconds since 1970, for the years 1995 to 2039.
EPOCH = r"([89]\d{8}|(1\d|2[01])\d{8})(\d{3}){0,3}(\.\d+)?"
# A spreadsheet's count of days, from 1982 to 2119.
SERIAL_DAY = r"[3-7]\d{4}([.,]\d+)?"
NUMBER = r"-?\d+([.,]\d+)?"
WHOLE_NUMBER = r"-?\d+([.,]0+)?"
EMAIL = r"[^@\s]+@[^@\s]+\.\w+"
ZONE = r"(africa|america|asia|atlantic|australia|europe|pacific|us|etc)/[\w/+-]+|(utc|gmt)?[+-]\d\d:\d\d"


@dataclass(frozen=True)
class ColumnProfile:
    """The commonest values of a column, commonest first, with their counts. Missing values are left out."""

    counts: dict[str, int] = field(default_factory=dict)

    def share(self, test: Callable[[str], object]) -> float:
        """Return the share of the rows whose value passes the test."""
        return sum(count for value, count in self.counts.items() if test(value)) / max(sum(self.counts.values()), 1)

    def mostly(self, pattern: str) -> bool:
        """Return whether nearly every value matches a regular expression, so that a few typos change nothing."""
        return self.share(re.compile(pattern, re.IGNORECASE).fullmatch) >= 0.8

    def only(self, test: Callable[[str], object]) -> bool:
        """Return whether the column has values, and all of them pass the test."""
        return bool(self.counts) and all(map(test, self.counts))

    @property
    def is_flag(self) -> bool:
        """Whether it holds only yes and no, or 1, 0 and -1."""
        return self.only(lambda value: normalize(value) in YES_OR_NO or re.fullmatch(r"'?-?[01](\.0)?", value))

    @property
    def is_categorical(self) -> bool:
        """Whether it holds a few different words, as a column of statuses or of event names does."""
        return 1 < len(self.counts) <= 12 and self.only(re.compile(r"[^\d@/]{1,40}").fullmatch)

    @property
    def has_repeats(self) -> bool:
        """Whether any value occurs more than once."""
        return max(self.counts.values(), default=0) > 1

    @property
    def is_count(self) -> bool:
        """Whether it holds small whole numbers of which 1 is the commonest, as a column of quantities does."""
        ones = sum(count for value, count in self.counts.items() if re.fullmatch(r"1([.,]0+)?", value))
        is_commonest = ones == max(self.counts.values(), default=0) and list(self.counts.values()).count(ones) == 1
        return len(self.counts) > 1 and is_commonest and self.mostly(r"-?\d{1,3}([.,]0+)?")
