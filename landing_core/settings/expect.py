"""When a feed's files should come."""

from landing_core.settings.base import Model, OneOrMore


class Expect(Model):
    parts: OneOrMore[str] = ()
    """The parts that each date must have, as named by `{part}` in `filename`."""
