"""The `sheet` setting."""

from collections.abc import Sequence

from landing_core.outcomes import Reason, Stop
from landing_core.patterns import matches
from landing_core.settings.reading import Reading
from landing_core.wording import listed, quoted


def wanted(names: Sequence[str], reading: Reading) -> list[int]:
    """The places of the sheets that may hold the table."""
    sheet = reading.sheet
    if not names:
        raise Stop(Reason.EMPTY, "The workbook is empty: it has no sheets. Ask the sender for it again.")
    if isinstance(sheet, str):
        places = [place for place, name in enumerate(names) if name == sheet or matches(name.strip(), [sheet])]
    else:
        places = [place for place in range(len(names)) if sheet in (None, place + 1)]
    if not places:
        raise Stop(
            Reason.MISSING_COLUMN,
            f'The file has no sheet "{sheet}", only {listed(map(quoted, names[:10]))}. '
            "Correct the feed's sheet, or ask the sender what has changed.",
        )
    return places
