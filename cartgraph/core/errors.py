"""Errors that a user can put right. Each message is one sentence that names the cause and the fix."""


class CartgraphError(Exception):
    """The base of every error that the command line shows without a traceback."""

    exit_code = 1


class InputError(CartgraphError):
    """A file, an id or an argument is wrong."""


class SettingsError(CartgraphError):
    """A setting is misspelt or out of range."""


class DatabaseError(CartgraphError):
    """Neo4j cannot be started, reached or used."""


class ModelError(CartgraphError):
    """A model cannot be trained, found or opened."""


class NotPublished(CartgraphError):
    """`run` refused to publish, because the data has shrunk or the model has got worse. The old lists stay."""

    exit_code = 3


class LoadRefused(InputError):
    """A load's safety checks found that it would change the shop's data too drastically, so nothing was written."""

    exit_code = 3


class Busy(DatabaseError):
    """Another job holds the write lock, which lets only one job at a time change the graph."""

    exit_code = 4
