"""Reads web server logs in the common and combined formats, with or without a virtual host before each line."""

import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.loaders.formats.rows import LINE, fault_batch, line_chunks

_QUOTED = r'(?:[^"\\]|\\.)*'
LOG_LINE = (
    r"^(?:\S+ )?(?P<remote_host>\S+) \S+ (?P<remote_user>\S+) \[(?P<request_time>[^\]]+)\] "
    rf'"(?P<request_line>{_QUOTED})" (?P<response_status>\d{{3}}) \S+'
    rf'(?: "{_QUOTED}" "(?P<user_agent>{_QUOTED})"(?: .*)?)?\s*$'
)


def is_web_log(head: str) -> bool:
    """Return whether any of the first ten lines of a file's start is a line of a web server's log."""
    return any(re.match(LOG_LINE, line) for line in head.splitlines()[:10])


def read_web_log(text: TextIO) -> Iterator[pa.Table]:
    """Yield batches with a column for each named group of LOG_LINE."""
    passed = 0
    for lines in line_chunks(text):
        numbers = np.arange(len(lines)) + passed + 1
        parts = pc.extract_regex(pa.array(lines), LOG_LINE)
        matched = parts.is_valid().to_numpy(zero_copy_only=False)
        yield pa.Table.from_struct_array(parts.filter(matched)).append_column(LINE, pa.array(numbers[matched]))
        if odd := [(int(line), "not a log line") for line in numbers[~matched] if lines[line - passed - 1].strip()]:
            yield fault_batch(odd)
        passed += len(lines)
