"""Whether an order line was paid for, from the file's status column."""

from cartgraph.loaders.parsing.values import ValueParser

# In order of precedence: where files disagree about an order line, the greatest stands.
FAILED, PAID, CANCELLED = range(3)


def status_of_row(values: ValueParser) -> str:
    """Return SQL for each row's status."""
    if "status" not in values.source.mapping:
        return str(PAID)
    return f"""CASE WHEN regexp_full_match(squash(status), '(wc)?(refunded|returned|cancell?ed|void(ed)?)')
        THEN {CANCELLED} WHEN regexp_full_match(squash(status), '(wc|payment)?(failed|declined|expired)')
        THEN {FAILED} ELSE {PAID} END"""
