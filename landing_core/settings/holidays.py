"""Public and market holidays, by code."""

from datetime import date
from functools import cache


@cache
def holidays_of(code: str, year: int) -> frozenset[date]:
    """`code` is a country ("DE"), a region of one ("GB-ENG") or a market ("NYSE")."""
    import holidays

    place, _, region = code.partition("-")
    try:
        return frozenset(holidays.country_holidays(place.upper(), subdiv=region.upper() or None, years=year))
    except NotImplementedError:
        raise ValueError(
            f'"{code}" is not a holiday calendar; write a country such as "DE", a region such as "GB-ENG", '
            'a market such as "NYSE", or a date'
        ) from None
