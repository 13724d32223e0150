"""Taking in what people decide of a result."""

import time
from dataclasses import replace

from flawscope.boards.correcting import graded_again, with_marks
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Result
from flawscope.core.several_boards import number_among_several
from flawscope.io.images import read_picture
from flawscope.io.labels.marks import Mark, mark
from flawscope.station.errors import Conflict, PictureGone
from flawscope.station.kinds import known_kinds, spelled
from flawscope.station.log.rows import Correction, Decision, Entry, LabelledBox
from flawscope.station.one_board import all_touch_board
from flawscope.station.station import Station


def can_be_corrected(result: Result) -> bool:
    """If not, it can only be set aside: it was unreadable, or its board cannot be told apart."""
    if isinstance(result, BoardResult) and number_among_several(result):
        return result.board is not None
    return result.corrected_by is not None


def decide(
    station: Station,
    entry: Entry,
    correction: Correction | None,
    *,
    by: str = "",
    seen: float | None = None,
) -> Decision:
    """Keep a correction, or with None set the picture aside.

    `seen` is the time of the decision that the person had before them, if there was one.
    """
    if (picture := station.picture(entry)) is None:
        raise PictureGone
    decision = replace(foresee(station, entry, correction), by=by.strip())
    with station.log.transaction():
        _check_unchanged(station, entry, seen)
        station.log.pictures.keep(entry.id, picture)
        station.log.decisions.keep(entry, decision)
        for kind in set(decision.correction.kinds if decision.correction else ()):
            if kind not in station.versions[entry.model].model.kinds:
                station.log.decisions.add_kind(entry.model, kind)
    return decision


def withdraw(station: Station, entry: Entry, *, seen: float | None) -> None:
    """Forget the decision on a result's picture, which then waits for review."""
    picture = station.picture(entry)
    with station.log.transaction():
        _check_unchanged(station, entry, seen)
        if picture is not None:
            station.log.pictures.keep(entry.id, picture)
        station.log.decisions.withdraw(entry)


def foresee(station: Station, entry: Entry, correction: Correction | None) -> Decision:
    """Check a correction and give the decision that it would be, without keeping it."""
    if correction is None:
        return Decision(result_id=entry.id, time=time.time(), correction=None)
    result, known, corrected = entry.result, known_kinds(station, entry.model), None
    _check_suits(result, correction)
    if (picture := station.picture(entry)) is None:
        raise PictureGone
    if isinstance(result, BoardResult):
        marks = _marks(result, correction.defects or [], known)
        correction = Correction(defects=[LabelledBox(kind=kind, box=box) for kind, box, _ in marks])
        as_read = read_picture(picture, bit_depth=station.bit_depth_of(entry))
        face = with_marks(
            result, marks, replace(as_read, name=result.image), station.settings.options
        )
        corrected = _graded_with_its_other_faces(station, entry, face)
    else:
        correction = Correction(label=spelled(correction.label or "", known))
    overrules = correction.overrules(result)
    return Decision(
        result_id=entry.id,
        time=time.time(),
        correction=correction,
        result=corrected,
        overrules=overrules,
    )


def _check_suits(result: Result, correction: Correction) -> None:
    if not can_be_corrected(result):
        raise FlawscopeError("nothing can be learned from this picture; set it aside")
    if correction.model_dump(exclude_none=True).keys() != {result.corrected_by}:
        raise FlawscopeError(
            f"to correct this result, give its {result.corrected_by} and nothing else"
        )
    if result.shows_nothing and not correction.kinds:
        raise FlawscopeError("no board was found in this picture, so it is not clear; set it aside")


def _marks(result: BoardResult, boxes: list[LabelledBox], known: list[str]) -> list[Mark]:
    marks = [
        mark(spelled(one.kind, known), one.box, result.size, f"box {number}")
        for number, one in enumerate(boxes, 1)
    ]
    if number_among_several(result) and not all_touch_board(result, [one.box for one in marks]):
        raise FlawscopeError(
            f"a box lies outside board {result.board_number}; "
            "each board in the picture has its own result to correct"
        )
    return marks


def _graded_with_its_other_faces(station: Station, entry: Entry, face: BoardResult) -> Result:
    others = [
        (other.decision and other.decision.result) or other.result
        for other in station.log.history.faces_of(entry)
        if other.id != entry.id
    ]
    return graded_again([face, *others], station.settings.options)[0]


def _check_unchanged(station: Station, entry: Entry, seen: float | None) -> None:
    now = station.log.entry(entry.id)
    if now and now.decision and now.decision.time != seen:
        who = now.decision.by or "Someone else"
        raise Conflict(f"{who} has decided this one meanwhile: {now.decision.in_words}.")
