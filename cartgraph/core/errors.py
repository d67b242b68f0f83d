"""Errors that a user can put right. Each message is one sentence that names the cause and the fix."""


class CartgraphError(Exception):
    """The base of every error that the command line shows without a traceback."""


class InputError(CartgraphError):
    """A file, an id or an argument is wrong."""


class SettingsError(CartgraphError):
    """A setting is misspelt or out of range."""


class DatabaseError(CartgraphError):
    """Neo4j cannot be started, reached or used."""


class ModelError(CartgraphError):
    """A model cannot be trained, found or opened."""
