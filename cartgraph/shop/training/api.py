"""The methods of `Shop` for the training workflow."""

from cartgraph.shop.verb import Verb
from cartgraph.shop.workspace import Workspace


class TrainingApi(Workspace):
    train = Verb("training.train")
    evaluate = Verb("training.evaluate")
    publish = Verb("training.publish")
    run = Verb("training.run")
