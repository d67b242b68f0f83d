"""The papers' baselines as cartgraph models, so that they get the same splits, lists and metrics as ours."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Pairs
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.evaluation.pairs import without
from cartgraph.models.base import Recommender
from cartgraph.models.validation import hold_out, with_negatives


class PeerSettings(Section):
    library: dict[str, Any]  # passed on as they are


class Peer(Recommender[PeerSettings]):
    """`fit_peer.py`, run by another Python. It stops early on `validation`, or on pairs set aside from training."""

    Settings = PeerSettings

    def __init__(self, name: str, python: Path, validation: Pairs | None = None, **library: Any) -> None:
        super().__init__(PeerSettings(library=library))
        self.name, self.python, self.validation = name, python, validation

    def _fit(self, graph: Graph, training: FitOptions) -> None:
        self.customers, self._scratch = graph.customers, TemporaryDirectory()
        folder = Path(self._scratch.name, "data")
        folder.mkdir()
        validation = self.validation or hold_out(graph, training.seed, share=0.05)
        _export(graph, validation, folder, training.seed)
        sizes = {"customers": len(graph.customers), "products": len(graph.products)}
        job = {"model": self.name, "seed": training.seed, "settings": self.settings.library, **sizes}
        (folder / "job.json").write_text(json.dumps(job))
        command = [self.python.absolute(), "-W", "ignore", Path(__file__).with_name("fit_peer.py"), folder]
        subprocess.run(command, cwd=self._scratch.name, check=True)
        self.table = np.load(folder / "scores.npy", mmap_mode="r")

    def scores(self, histories: Histories) -> np.ndarray:
        """Someone with no training event gets the mean customer's scores."""
        rows = self.customers.rows_of(histories.people)
        found = np.array(self.table[rows])
        if (rows < 0).any():
            found[rows < 0] = self.table.mean(axis=0)
        return found


def _export(graph: Graph, validation: Pairs, folder: Path, seed: int) -> None:
    """Every kind of event is an interaction, for these models know only one."""

    def atomic(suffix: str, **columns: np.ndarray) -> None:
        pd.DataFrame(columns).add_suffix(":token").to_csv(folder / f"data.{suffix}", sep="\t", index=False)

    train, products = without(graph.histories.pairs(), validation), np.arange(len(graph.products))
    for name, pairs in (("train", train), ("valid", validation)):
        person, product = pairs.known_in(graph.customers, graph.products)
        atomic(f"{name}.inter", user_id=person, item_id=product)
    atomic("user", user_id=np.arange(len(graph.customers)))
    atomic("item", item_id=products)
    atomic("link", item_id=products, entity_id=products)
    atomic("kg", head_id=graph.triples.subject, relation_id=graph.triples.predicate, tail_id=graph.triples.object)
    pairs, real = with_negatives(train, graph.histories, graph.products, seed)
    labelled = pd.DataFrame({"user": pairs.person, "item": pairs.product, "label": real.astype(int)})
    labelled.to_csv(folder / "labelled.csv", index=False)
