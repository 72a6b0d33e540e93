"""What a look inside a workbook finds."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field

from landing_core.outcomes import Reason, Stop
from landing_core.tables.grid import Merge


@dataclass
class Survey:
    content: bytes  # the workbook, with the cells that would be misread rewritten as text where that can be done
    counts_days_from_1904: bool = False
    has_long_fractions: bool = True  # it may have numbers with more than nine places
    merges: dict[str, list[Merge]] = field(default_factory=dict)  # by sheet; places count from column A
    errors: dict[str, dict[tuple[int, int], str]] = field(default_factory=dict)  # by sheet, row and column, from 0


def damaged(detail: str) -> Stop:
    return Stop(
        Reason.UNREADABLE, f"The workbook is damaged or incomplete ({detail[:150]}). Ask the sender for it again."
    )


def rezipped(archive: zipfile.ZipFile, changed: Mapping[str, bytes]) -> bytes:
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for name in dict.fromkeys(archive.namelist()):
            target.writestr(name, changed[name] if name in changed else archive.read(name))
    return copy.getvalue()
