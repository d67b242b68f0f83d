"""The `[publish]` settings."""

from cartgraph.core.settings.section import Section


class PublishSettings(Section):
    pass
