"""The `[load]` settings."""

from cartgraph.core.settings.section import Section


class LoadSettings(Section):
    pass
