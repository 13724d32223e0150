"""Inspections as entries for the log."""

import time
from collections.abc import Sequence
from pathlib import PureWindowsPath

from flawscope.core.pictures import picture_hash
from flawscope.core.several_boards import places_by_board
from flawscope.station.inspections import Inspection
from flawscope.station.log.rows import Entry
from flawscope.station.settings import StationSettings


def entries_for(
    model: str,
    inspections: Sequence[Inspection],
    settings: StationSettings,
    part_id: str | None = None,
    *,
    review: bool = False,
    on_disk: bool = False,
) -> list[Entry]:
    """With `review`, each waits for a person whatever its result. `on_disk` names are paths."""
    counted, entries = _one_for_each_workpiece(inspections), []
    now = time.time()  # shared, as the log knows a board's faces by it
    for inspection in inspections:
        result, workpiece = inspection.result, PureWindowsPath(inspection.workpiece or "").name
        can_wait = inspection.readable and settings.keep_days > 0
        entry = Entry(
            id=inspection.id,
            time=now,
            part_id=_storable(part_id or workpiece or PureWindowsPath(result.image).stem),
            model=model,
            model_hash=inspection.model_hash,
            picture_hash=picture_hash(inspection.data),
            path=_storable(result.image) if on_disk and not inspection.joined else None,
            needs_review=can_wait and (review or result.needs_review),
            result=result,
            sender=settings.name,
            keep_days=settings.keep_days,
            counted=inspection.id in counted,
        )
        entries.append(entry)
    return entries


def has_passed(entry: Entry) -> bool:
    """Whether nobody is likely to ask for its picture."""
    result = entry.result
    return not (entry.needs_review or result.needs_review or result.rejected)


def _one_for_each_workpiece(inspections: Sequence[Inspection]) -> set[str]:
    """A board is counted by the face that decided it, or else by its first."""
    results = [inspection.result for inspection in inspections]
    return {
        inspections[min(places, key=lambda place: not results[place].cause)].id
        for places in places_by_board(results)
    }


def _storable(text: str) -> str:
    """SQLite takes no file name that is not valid Unicode."""
    return text.encode(errors="backslashreplace").decode()
