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
    """Return a table of `customer_id, product_id`, in its own order, with calibrated scores from the latest model."""
    model_store = ModelStore(workspace.home)
    trained = model_store.latest()
    table = read_table(workspace, pairs, IDS, others=True)
    model, candidates = model_store.open(trained.version), Pairs.from_ids(table["customer_id"], table["product_id"])
    histories = read_histories(workspace.store, list(candidates.people))
    scores = model.score(histories, candidates)
    if not np.isfinite(scores).all():
        raise ModelError(f"The {model.name} model gave a score that is not a finite number; train it again.")

    new_customers = np.count_nonzero(np.diff(histories.starts) == 0)
    new_products = np.count_nonzero(model.products.rows_of(candidates.products) < 0)
    if new_customers or new_products:
        log.warning(
            "Scored as new: %d customers with no events, %d products unknown to the model.", new_customers, new_products
        )
    typed = {name: table[f"typed_{name}"] for name in IDS}
    return table.assign(**typed, score=scores).drop(columns=[column.name for column in typed.values()])
