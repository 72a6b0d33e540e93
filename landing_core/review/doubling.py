"""Keep a change to a loaded file from repeating rows of the files beside it, about which no question is asked."""

from collections.abc import Mapping

from landing_core.base.outcomes import Status
from landing_core.base.wording import counted, quoted
from landing_core.decisions import decisions_of
from landing_core.dock import Dock
from landing_core.manifest.files import File
from landing_core.processing.evaluation import Evaluator
from landing_core.processing.history import History
from landing_core.processing.reading import Rereader
from landing_core.review.actions import DoesNotFit, files_of_slot


def check_nothing_is_doubled(dock: Dock, file: File, rehearsed: Mapping[int, File]) -> None:
    """`file` is as a rehearsal has left it. It takes its own place, or a corrected copy that of its original."""
    named = decisions_of(file.decisions).in_place_of
    if named is None or file.status != Status.LOADED or (feed := dock.settings.feed(file.slot.feed)).merges:
        return
    with dock.manifest.read() as session:
        loaded = [one for one in files_of_slot(session, file, ()) if one.status == Status.LOADED]
    former = next((one for one in loaded if one.id in {file.id, *named}), None)
    beside = [rehearsed.get(one.id, one) for one in loaded if one is not former]
    if not (former and beside):
        return
    history, reader = History(dock.manifest, feed), Evaluator(dock, feed).reader
    with dock.scratch() as scratch:
        old, new = (reader.read(one, scratch).table for one in (former, file))
        for other in (one for one in beside if one.status == Status.LOADED):
            theirs = Rereader(reader, scratch, {}).table(other)
            before, after = history.compare(other, former, theirs, old), history.compare(other, file, theirs, new)
            if after.overlaps and (more := after.repeated - before.repeated) > 0:
                raise DoesNotFit(
                    former,
                    f"would repeat {counted(more, 'row')} of {quoted(other.filename)} (file {other.id}), which the "
                    "table would then have twice. Roll that file back first, or leave this one as it is.",
                )
