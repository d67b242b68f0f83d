"""Scores for given pairs of a customer and a product."""

import numpy as np
import pandas as pd

from cartgraph.core.data.id_index import Pairs
from cartgraph.core.errors import ModelError
from cartgraph.core.runtime.progress import log
from cartgraph.graphstore.graph_reader import read_histories
from cartgraph.shop.ingest.input_tables import read_table
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.serving.requests import Table
from cartgraph.shop.workspace import Workspace

IDS = ["customer_id", "product_id"]


def score(workspace: Workspace, pairs: Table) -> pd.DataFrame:
    """A file or DataFrame of `customer_id, product_id`, in its own order, with a `score` from the model trained last.

    A score lies between 0 and 1, and above 0.5 when the pair looks more real than random. It is not a chance of buying.
    """
    model_store = ModelStore(workspace.home)
    trained = model_store.latest()
    table = read_table(workspace, pairs, IDS, others=True)
    model, candidates = model_store.open(trained.version), Pairs.from_ids(table["customer_id"], table["product_id"])
    histories = read_histories(workspace.store, list(candidates.people))
    scores = model.score(histories, candidates)
    if not np.isfinite(scores).all():
        raise ModelError(f"The {model.name} model gave a score that is not a finite number; train it again.")

    strangers = np.count_nonzero(np.diff(histories.starts) == 0)
    unseen = np.count_nonzero(model.products.rows_of(candidates.products) < 0)
    if strangers or unseen:
        log.warning("Scored as new: %d customers with no events, %d products unknown to the model.", strangers, unseen)
    typed = {name: table[f"typed_{name}"] for name in IDS}
    return table.assign(**typed, score=scores).drop(columns=[column.name for column in typed.values()])
