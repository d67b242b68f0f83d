"""The methods of `Shop` for the administration workflow."""

from cartgraph.shop.verb import Verb
from cartgraph.shop.workspace import Workspace


class AdministrationApi(Workspace):
    forget = Verb("administration.forget")
    impact = Verb("administration.impact")
    status = Verb("administration.status")
    backup = Verb("administration.backup")
    restore = Verb("administration.backup")
    db_start = Verb("administration.db")
    db_stop = Verb("administration.db")
    db_status = Verb("administration.db")
    db_env = Verb("administration.db")
