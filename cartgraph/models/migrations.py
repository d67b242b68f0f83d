"""Upgrades the state of a model that was saved in an earlier format."""

from typing import Any

import numpy as np

from cartgraph.models.nacf.encoder import POSITIONS


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """Return a saved model's state in today's format. Format 2 changed only `blend` and `nacf`.

    A format 1 blend opens as the NACF inside it, which answers until the next `run` fits a new blend.
    """
    if state.get("name") == "blend" and "inputs" in state:
        state = state["inputs"]["models"]["nacf"]
    return _upgraded_nacf(state) if state.get("name") == "nacf" and "objective" not in state else state


def _upgraded_nacf(state: dict[str, Any]) -> dict[str, Any]:
    """Keep a format 1 NACF's embeddings and attention, for scoring. It gets no checkpoint to warm-start from."""
    encoder_weights = dict(state["weights"])
    if encoder_weights:  # `attention = "mean"` has none
        encoder_weights["attention.position"] = np.zeros(POSITIONS, np.float32)
    return {name: state[name] for name in ("name", "products", "now", "scale", "epochs", "vectors", "bias")} | {
        "settings": {name: value for name, value in state["settings"].items() if name != "candidate"},
        "objective": "set",
        "checkpoint": None,
        "encoder_weights": encoder_weights,
        "customers": state["described"],
        "segment_row": state["description"],
        "segment_vectors": state["descriptions"],
    }
