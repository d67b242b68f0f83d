"""Whether an order line was paid for, from the source's status columns and cancellation flags."""

import re

from cartgraph.core.vocabulary import PURCHASE
from cartgraph.loaders.columns.names import normalize
from cartgraph.loaders.columns.vocabulary import YES_OR_NO, order_status
from cartgraph.loaders.parsing.values import ValueParser

# In order of precedence: where files disagree about an order line, the greatest value wins.
FAILED, PAID, CANCELLED = range(3)
# Among one row's columns, the last of these wins instead: an order that was placed and whose payment failed is unpaid.
MEANINGS = {"paid": PAID, "unpaid": FAILED, "cancelled": CANCELLED}


def status_of_row(values: ValueParser, kind: str) -> str:
    """Return SQL for each purchase's status. `kind` is SQL for a row's kind, since only a purchase's status matters."""
    purchases = f"({kind}) = {PURCHASE}"
    status = values.coded("status", order_status, list(MEANINGS), purchases)
    flag = values.coded("cancelled", _flag_meaning, list(MEANINGS), purchases)
    return f"{list(MEANINGS.values())}[1 + greatest({status}, {flag}, 0)]"


def _flag_meaning(text: str) -> str | None:
    """Return "cancelled" or "paid" for a cell of a column such as `is_cancelled` or `refunded_amount`.

    Yes and any number but 0 mean cancelled. Other words are read as an order's status, which is None if unknown.
    """
    if re.search(r"\d", text):
        return "cancelled" if re.search("[1-9]", text) else "paid"
    return {"yes": "cancelled", "no": "paid"}.get(YES_OR_NO.get(normalize(text), "")) or order_status(text)
