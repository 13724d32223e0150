"""Results, and other things that several screens show, as the page's scripts take them."""

from flawscope.core.counts import fate_of
from flawscope.core.results import (
    BoardResult,
    Defect,
    MeasuredBoard,
    MeasuredDefect,
    PartResult,
    Result,
)
from flawscope.core.several_boards import numbered
from flawscope.report.boards.placing import placing_of
from flawscope.report.explaining import explain, size_of
from flawscope.report.overlay import kind_colour
from flawscope.report.tables import sentence, words
from flawscope.report.wording import in_plain_words
from flawscope.station.corrections import can_be_corrected
from flawscope.station.jobs import JobState
from flawscope.station.log.rows import Brief, Decision, Entry
from flawscope.station.moments import as_local

Json = dict[str, object]


def brief(row: Brief) -> Json:
    """Give a row of a list."""
    fate = fate_of(row.outcome, row.headline)
    return row._asdict() | {"time": as_local(row.time), "fate": fate, "cause": words(row.cause)}


def kind(name: str) -> Json:
    """Give a kind of defect, or a class of part."""
    return {"kind": name, "label": sentence(name), "colour": "#" + bytes(kind_colour(name)).hex()}


def job(state: JobState) -> Json:
    """Give how far a training or a check is."""
    return state._asdict() | {"message": in_plain_words(state.message)}


def verdict(result: Result) -> Json:
    """Give what was decided and why, with the flaws that it rests on."""
    flaw, size, reasons = explain(result)
    return {
        "headline": result.headline,
        "fate": fate_of(result.outcome, result.headline),
        "flaw": flaw,
        "size": size,
        "reasons": [in_plain_words(reason) for reason in reasons],
        "marks": _marks(result),
    }


def in_full(entry: Entry) -> Json:
    """Give all that is shown of one result."""
    result = entry.result
    shown = verdict(result) | {
        "id": entry.id,
        "time": as_local(entry.time),
        "name": numbered(entry.part_id, result),
        "model": entry.model,
        "model_hash": entry.model_hash,
        "needs_review": entry.needs_review,
        "for_labelling": entry.for_labelling,
        "corrected_by": result.corrected_by if can_be_corrected(result) else None,
        "decision": _decision(entry.decision) if entry.decision else None,
        "is_decided_itself": entry.own_decision is not None,
        "facts": [],
    }
    if isinstance(result, BoardResult):
        return shown | _of_board(result)
    return shown | _of_part(result) if isinstance(result, PartResult) else shown


def _decision(decision: Decision) -> Json:
    return {
        "seen": decision.time,
        "time": as_local(decision.time),
        "by": decision.by,
        "in_words": decision.in_words,
        "correction": decision.correction and decision.correction.model_dump(exclude_none=True),
    }


def _marks(result: Result) -> list[Json]:
    if isinstance(result, BoardResult):
        deciding = result.deciding_defect
        return [_defect(one) | {"deciding": one is deciding} for one in result.defects]
    regions = result.regions if isinstance(result, PartResult) else []
    return [{"box": one.box, "outline": one.outline, "size": size_of(one)} for one in regions]


def _defect(defect: Defect) -> Json:
    shown = kind(defect.kind) | {"box": defect.box, "outline": defect.outline}
    shown |= {"size": size_of(defect), "score": defect.score}
    if isinstance(defect, MeasuredDefect):
        names = ("along_mm", "across_mm", "length_mm", "width_mm")
        shown |= {name: getattr(defect, name) for name in names}
    return shown


def _of_board(result: BoardResult) -> Json:
    board, placing = result.board, placing_of(result)
    measured, facts = None, []
    if isinstance(board, MeasuredBoard) and placing:
        measured = {"length_mm": board.length_mm, "width_mm": board.width_mm} | placing._asdict()
        runs_on = "" if board.ends_in_view else "+"
        facts.append(("Board", f"{board.length_mm:.0f}{runs_on} by {board.width_mm:.0f} mm"))
    if result.boards_in_picture > 1:
        facts.append(("In its picture", f"{result.board_number} of {result.boards_in_picture}"))
    if result.faces > 1:
        facts.append(("Face", f"{result.image}, one of {result.faces}"))
    if result.value is not None and result.yield_share is not None:
        facts.append(("Cuts", f"worth {result.value:g}; {result.yield_share:.0%} of it is used"))
    if result.grading and result.grading.not_checked:
        facts.append(("Not checked", _not_checked(result.grading.not_checked)))
    return {
        "facts": facts,
        "picture_size": result.size,
        "mm_per_px": result.mm_per_px,
        "board": board and {"outline": board.outline, "axis": board.length_axis},
        "is_one_of_several": result.boards_in_picture > 1,
        "measured": measured,
        "doubtful": [_defect(defect) for defect in result.doubtful],
        "unseen": [
            {"box": one.box, "label": f"Not seen: {words(one.cause)}"} for one in result.unseen
        ],
        "pieces": None if result.value is None else [piece.to_dict() for piece in result.pieces],
    }


def _not_checked(items: list[str]) -> str:
    """Those that share a reason in brackets have it once."""
    by_reason: dict[str, list[str]] = {}
    for item in items:
        name, _, reason = words(item).partition(" (")
        by_reason.setdefault(reason and f" ({reason}", []).append(name)
    return "; ".join(", ".join(names) + reason for reason, names in by_reason.items())


def _of_part(result: PartResult) -> Json:
    return {
        "facts": []
        if result.score is None
        else [("Score", f"{result.score:.2f}; higher is worse")],
        "heat": result.heat_png and {"png": result.heat_png, "box": result.heat_box},
        "has_example": result.nearest_good is not None,
    }
