"""Scores for given pairs of a customer and a product."""

import numpy as np
import pandas as pd

from cartgraph.core.errors import ModelError
from cartgraph.core.index import Pairs
from cartgraph.core.progress import log
from cartgraph.graphstore.reading import read_histories
from cartgraph.shop.archive import Archive
from cartgraph.shop.asking import Table
from cartgraph.shop.inputs import read_table
from cartgraph.shop.workspace import Workspace

IDS = ["customer_id", "product_id"]


def score(workspace: Workspace, pairs: Table) -> pd.DataFrame:
    """A file or DataFrame of `customer_id, product_id`, in its own order, with a `score` from the model trained last.

    A score lies between 0 and 1, and above 0.5 when the pair looks more real than random. It is not a chance of buying.
    """
    archive = Archive(workspace.home)
    trained = archive.latest()
    table = read_table(workspace, pairs, IDS, others=True)
    model, candidates = archive.open(trained.version), Pairs.from_ids(table["customer_id"], table["product_id"])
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
