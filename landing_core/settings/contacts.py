"""Who is told, and how."""

from landing_core.settings.base import Model


class Outgoing(Model):
    pass


class Team(Model):
    pass


class Counterparty(Model):
    name: str | None = None
