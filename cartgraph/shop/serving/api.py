"""The methods of `Shop` for the serving workflow."""

from cartgraph.shop.verb import Verb
from cartgraph.shop.workspace import Workspace


class ServingApi(Workspace):
    recommend = Verb("serving.recommend")
    score = Verb("serving.score")
    explain = Verb("serving.explain")
    query = Verb("serving.query")
    similar = Verb("serving.related")
    together = Verb("serving.related")
