"""The web pages."""

from landing_core.settings.base import Model


class Web(Model):
    pass
