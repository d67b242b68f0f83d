"""The `[database]` settings."""

from cartgraph.core.settings.section import Section


class DatabaseSettings(Section):
    pass
