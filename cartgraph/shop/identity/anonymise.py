"""Removes erased customers' ids from saved models."""

from cartgraph.core.ids import key_of, stored_id
from cartgraph.graphstore import graph_counts
from cartgraph.graphstore.administration import erasure
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.workspace import Workspace


def anonymise_forgotten(workspace: Workspace, version: str) -> None:
    """Replace every erased customer's id in a saved model with a random one.

    The model may have been trained before the erasure, or on another machine.
    """
    store, key = workspace.store, key_of(workspace.home)

    def forgotten(ids: list[str]) -> set[str]:
        """Return those of a model's ids that belong to erased customers."""
        hashed = {id: stored_id(id, key) for id in ids}  # a model from before format 2 has people's names as typed
        gone = erasure.forgotten(store, key, {*ids, *hashed.values()})
        return {id for id in ids if id in gone or hashed[id] in gone}

    if graph_counts.count(store, "Forgotten"):
        ModelStore(workspace.home).anonymise(version, forgotten)
