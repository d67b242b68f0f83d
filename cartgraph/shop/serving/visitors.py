"""A visitor's few events as a history, without the loader's spool, which would cost more than the list."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from cartgraph.core.data.columns import Events
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.ids import stored_ids
from cartgraph.core.vocabulary import EVENT_NAMES, NEVER, UNDATED
from cartgraph.shop.identity.resolve import known_products
from cartgraph.shop.workspace import Workspace

VISITOR = "visitor"


def visitor_history(workspace: Workspace, events: Sequence[tuple[str, str, datetime | None]]) -> Histories:
    """From each event's product, name and time. They are one session, and equal events are one."""
    ids = stored_ids(product for product, _, _ in events)
    meant = known_products(workspace, ids)
    products, rows = Ids.encode([meant.get(id, id) for id in ids])
    kinds = [EVENT_NAMES.index(name) for _, name, _ in events]
    times = [UNDATED if time is None else round(time.timestamp() * 1000) for _, _, time in events]
    product, kind, time = np.unique(np.array([rows, kinds, times], np.int64), axis=1)
    zeros = np.zeros(len(product), np.int64)
    ones = np.ones(len(product), np.float32)
    table = Events(zeros, product, kind.astype(np.int8), time, zeros, ones, ones * np.nan, zeros + NEVER)
    return Histories(Ids([VISITOR]), products, table.in_order())
