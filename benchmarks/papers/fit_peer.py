"""Fit one published baseline and write its scores. This runs in the baselines' environment, without cartgraph.

    python fit_peer.py FOLDER

FOLDER holds job.json and RecBole's atomic files, in which ids are row numbers. It never holds the test.
"""

import json
import sys
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# From a customer's row to their score for every product.
Scorer = Callable[[int], np.ndarray]

RECBOLE = {
    "benchmark_filename": ["train", "valid", "valid"],
    "load_col": {
        "inter": ["user_id", "item_id"],
        "user": ["user_id"],
        "item": ["item_id"],
    },
    "eval_args": {"mode": "uni50", "order": "RO"},
    "train_neg_sample_args": {"distribution": "uniform", "sample_num": 1},
    "metrics": ["NDCG"],
    "valid_metric": "NDCG@10",
    "epochs": 200,
    "eval_step": 3,
    "stopping_step": 2,
    "learning_rate": 0.005,
    "train_batch_size": 1024,
    "eval_batch_size": 8192,
    "use_gpu": False,
}
GRAPH_COLUMNS = {"kg": ["head_id", "relation_id", "tail_id"], "link": ["item_id", "entity_id"]}


def recbole(folder: Path, job: dict[str, Any]) -> Scorer:
    import torch
    from recbole.config import Config
    from recbole.data import create_dataset, data_preparation
    from recbole.data.interaction import Interaction
    from recbole.utils import ModelType, get_model, get_trainer, init_seed

    kind = get_model(job["model"])
    settings = RECBOLE | {"data_path": str(folder.parent), "seed": job["seed"]} | job["settings"]
    if kind.type == ModelType.KNOWLEDGE:
        settings["load_col"] = settings["load_col"] | GRAPH_COLUMNS
    config = Config(job["model"], folder.name, config_dict=settings)
    init_seed(job["seed"], reproducibility=True)
    dataset = create_dataset(config)
    train, validation, _ = data_preparation(config, dataset)
    model = kind(config, train._dataset)  # as RecBole's own quick start does
    checkpoints = {}

    def keep(epoch: int, score: float) -> None:
        if score > checkpoints.get("score", -1):
            checkpoints.update(score=score, weights=deepcopy(model.state_dict()))

    get_trainer(config["MODEL_TYPE"], config["model"])(config, model).fit(
        train, validation, verbose=False, saved=False, callback_fn=keep
    )
    model.load_state_dict(checkpoints["weights"])
    model.eval()
    items = torch.as_tensor(dataset.token2id("item_id", [str(row) for row in range(job["products"])]))

    @torch.no_grad()
    def scores(customer: int) -> np.ndarray:
        user = torch.tensor([dataset.token2id("user_id", str(customer))])
        try:
            return model.full_sort_predict(Interaction({"user_id": user}))[items].numpy()
        except NotImplementedError:
            return model.predict(Interaction({"user_id": user.expand(len(items)), "item_id": items})).numpy()

    return scores


def surprise(folder: Path, job: dict[str, Any]) -> Scorer:
    """Koren's SVD, which predicts the label of the pairs: 1 for a real one and 0 for a drawn one."""
    from surprise import SVD, Dataset, Reader

    train = Dataset.load_from_df(
        pd.read_csv(folder / "labelled.csv"), Reader(rating_scale=(0, 1))
    ).build_full_trainset()
    model = SVD(random_state=job["seed"], **job["settings"]).fit(train)
    vectors, biases = np.zeros((job["products"], model.n_factors)), np.zeros(job["products"])
    rows = [train.to_raw_iid(item) for item in train.all_items()]
    vectors[rows], biases[rows] = model.qi, model.bi
    users = {train.to_raw_uid(user): user for user in train.all_users()}
    return lambda row: biases + (vectors @ model.pu[users[row]] + model.bu[users[row]] if row in users else 0)


def main() -> None:
    folder = Path(sys.argv.pop())  # RecBole reads the command line too
    job = json.loads((folder / "job.json").read_text())
    scorer = (surprise if job["model"] == "SVD" else recbole)(folder, job)
    scores = np.lib.format.open_memmap(folder / "scores.npy", "w+", np.float32, (job["customers"], job["products"]))
    for customer in range(job["customers"]):
        scores[customer] = scorer(customer)
    scores.flush()


if __name__ == "__main__":
    main()
