"""Which grade a board's faces earn, and why."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from flawscope.boards.geometry.measuring import worst_window
from flawscope.boards.grading.rules import EVERY_KIND, FACES_OF_A_BOARD, Limit, Rules
from flawscope.core.arrays import Array
from flawscope.core.results import (
    BEYOND_THE_PICTURE,
    REJECT,
    BoardResult,
    Grading,
    MeasuredBoard,
    MeasuredDefect,
    is_knot,
)

SIZE_DOUBT = 0.1
"""A grade is borderline if it would change with sizes off by this share."""
SCORE_DOUBT = 0.1
"""It is also borderline if it rests on a defect whose score is this near the threshold."""
_SLACK = 1e-6
"""Added to each limit, so that rounding cannot break one that is met exactly."""
_WIDE_SHARE = 0.8
"""Of the widest face's width. A narrower face is one of the board's edges."""
_OFTEN_UNSEEN = ("wane", "rot", "warp")
"""What every grader looks for, so a grade must say if the model does not."""
_STANDARD_KINDS = frozenset({"crack", "hole", "pith", "resin", "stain"})
"""With knots, what a limit on every kind is taken to cover."""
_COLUMNS = ("start", "end", "along", "diameter", "width", "length", "to_edge")


@dataclass(frozen=True)
class MeasuredFace:
    """A measured face's defects as columns: its `defects`, then its `doubtful` ones."""

    result: BoardResult
    board: MeasuredBoard
    kinds: list[str]
    scores: Array
    reported: Array
    """True for the `defects`, and false for the `doubtful` ones."""
    mm: dict[str, Array]

    @classmethod
    def of(cls, result: BoardResult) -> MeasuredFace | None:
        """Gather a result's columns. Return None unless the board and all defects are measured."""
        defects = [*result.defects, *result.doubtful]
        measured = [defect for defect in defects if isinstance(defect, MeasuredDefect)]
        if not isinstance(result.board, MeasuredBoard) or len(measured) < len(defects):
            return None
        return cls(
            result,
            result.board,
            kinds=[defect.kind for defect in measured],
            scores=np.array([defect.score for defect in measured]),
            reported=np.arange(len(measured)) < len(result.defects),
            mm={
                column: np.array([getattr(defect, f"{column}_mm") or 0.0 for defect in measured])
                for column in _COLUMNS
            },
        )


def wide_faces(faces: Sequence[MeasuredFace]) -> list[MeasuredFace]:
    """Leave out the board's edges, which tell neither its width nor which face is the better."""
    widest = max(face.board.width_mm for face in faces)
    return [face for face in faces if face.board.width_mm >= _WIDE_SHARE * widest]


def unnamed(face: MeasuredFace, rules: Rules, present: Array, stretch: float = 1.0) -> Array:
    """Mark the defects that are large enough to count, but of a kind that the rules leave out."""
    left_out = {kind for kind in set(face.kinds) if not rules.mention(kind)}
    is_left_out = np.array([kind in left_out for kind in face.kinds], bool)
    return present & is_left_out & (face.mm["diameter"] * stretch >= rules.ignore_below_mm)


def unnamed_kinds(faces: Sequence[MeasuredFace], rules: Rules) -> list[str]:
    """List the kinds of the reported defects that are `unnamed`."""
    kinds: set[str] = set()
    for face in faces:
        kinds.update(compress(face.kinds, unnamed(face, rules, face.reported)))
    return sorted(kinds)


class Tally(NamedTuple):
    """What one limit counts on one face."""

    limit: Limit
    which: Array
    """The indices of the defects that it covers."""
    amounts: Array
    """The size of each in millimetres, or 1 if they are only counted."""
    allowed: Array
    """The most that each grade allows."""


def tallies(
    face: MeasuredFace, rules: Rules, present: Array, stretch: float = 1.0
) -> Iterator[Tally]:
    """Yield each limit's tally of the defects that are `present`, with sizes times `stretch`."""
    for limit in rules.limit:
        smallest = max(rules.ignore_below_mm, limit.ignore_below_mm)
        counted = present & (face.mm["diameter"] * stretch >= smallest)
        kinds = {kind for kind in set(face.kinds) - set(rules.ignore) if limit.covers(kind)}
        applies = counted & np.array([kind in kinds for kind in face.kinds], bool)
        if limit.edge_zone_mm is not None:
            applies &= face.mm["to_edge"] <= limit.edge_zone_mm
        which = np.flatnonzero(applies)
        size = face.mm.get(limit.measure.removesuffix("_sum"))
        amounts = np.ones(len(which)) if size is None else size[which] * stretch
        allowed = np.array(limit.max) + limit.plus_width_share * face.board.width_mm + _SLACK
        yield Tally(limit, which, amounts, allowed)


class _Worst(NamedTuple):
    """The greatest amount that one limit finds on one face, and the defect to point at for it."""

    face: MeasuredFace
    tally: Tally
    amount: float
    defect: int


def grade(
    faces: Sequence[MeasuredFace], rules: Rules, *, weighs_doubts: bool = True
) -> tuple[str, Grading]:
    """Return the best grade whose limits hold, and the reasons for it."""
    rank, cause = _rank(faces, rules, [face.reported for face in faces])
    return rules.names[rank], Grading(
        rule=_explain(cause, rules, rank - 1) if cause else None,
        image=cause.face.result.image if cause else None,
        defect=cause.defect if cause else None,
        borderline=_borderline(faces, rules, rank) if weighs_doubts else None,
        not_checked=_not_checked(faces, rules),
        note=rules.note,
    )


def _rank(
    faces: Sequence[MeasuredFace], rules: Rules, present: Sequence[Array], stretch: float = 1.0
) -> tuple[int, _Worst | None]:
    """Return the grade's index, and what broke the grade before it."""
    worsts = [
        _worst(face, tally)
        for face, mask in zip(faces, present, strict=True)
        for tally in tallies(face, rules, mask, stretch)
        if len(tally.which)
    ]
    cause = None
    for rank in range(len(rules.grades)):
        broken = [worst for worst in worsts if worst.amount > worst.tally.allowed[rank]]
        if (breach := _breach(broken, faces)) is None:
            return rank, cause
        cause = breach
    return len(rules.grades), cause


def _breach(broken: Sequence[_Worst], faces: Sequence[MeasuredFace]) -> _Worst | None:
    """Pick, of one grade's `broken` limits, one that rules the grade out, if any does."""
    for worst in broken:
        if worst.tally.limit.face == "worse":
            return worst
    by_face = [[worst for worst in broken if worst.face is face] for face in wide_faces(faces)]
    on_the_better_face = min(by_face, key=len)
    return on_the_better_face[0] if on_the_better_face else None


def _worst(face: MeasuredFace, tally: Tally) -> _Worst:
    if tally.limit.is_total:
        places = face.mm["along"][tally.which]
        amount, index = worst_window(places, tally.amounts, tally.limit.window_mm or math.inf)
    else:
        index = int(tally.amounts.argmax())
        amount = tally.amounts[index]
    return _Worst(face, tally, float(amount), int(tally.which[index]))


def _borderline(faces: Sequence[MeasuredFace], rules: Rules, rank: int) -> str | None:
    """Say how the grade would change with a small error in what was found, if it would."""
    reported = [face.reported for face in faces]
    sure = [face.reported & (face.scores >= face.result.min_score + SCORE_DOUBT) for face in faces]
    with_doubtful = [np.ones_like(face.reported) for face in faces]
    changes = []
    for condition, present, stretch in (
        ("without its least sure defects", sure, 1.0),
        ("if its doubtful defects are real", with_doubtful, 1.0),
        (f"if sizes are {SIZE_DOUBT:.0%} less", reported, 1 - SIZE_DOUBT),
        (f"if sizes are {SIZE_DOUBT:.0%} more", reported, 1 + SIZE_DOUBT),
    ):
        other_rank, _ = _rank(faces, rules, present, stretch)
        has_unnamed = any(
            unnamed(face, rules, mask, stretch).any()
            for face, mask in zip(faces, present, strict=True)
        )
        if has_unnamed and rules.names[other_rank] != REJECT:
            changes.append(f"sent to review {condition}")
        elif other_rank != rank:
            changes.append(f"{rules.names[other_rank]} {condition}")
    return f"It would be {'; '.join(changes)}" if changes else None


def _explain(cause: _Worst, rules: Rules, rank: int) -> str:
    """Say how `cause` breaks the grade whose index is `rank`."""
    limit = cause.tally.limit
    allowed = cause.tally.allowed[rank]
    unit = "" if limit.measure == "count" else " mm"
    most = "none" if allowed < 0 else f"{round(allowed, 1):g}{unit}"
    return (
        f"{limit.name}: {limit.measure.replace('_', ' ')} {round(cause.amount, 1):g}{unit} "
        f"near {cause.face.mm['along'][cause.defect]:.0f} mm; "
        f"grade {rules.names[rank]} allows {most}"
    )


def _not_checked(faces: Sequence[MeasuredFace], rules: Rules) -> list[str]:
    """List what the grade says nothing about."""
    limited = {kind for limit in rules.limit for kind in limit.kinds}
    sought = set.intersection(*(set(face.result.kinds) for face in faces))
    if EVERY_KIND in limited:
        limited.remove(EVERY_KIND)
        limited |= _STANDARD_KINDS - set(rules.ignore)
        if not any(map(is_knot, sought | limited)):
            limited.add("knot")
    unchecked = [name for name in _OFTEN_UNSEEN if name not in sought]
    if len(faces) < FACES_OF_A_BOARD:
        unchecked.append("other faces")
    if not all(face.board.ends_in_view for face in faces):
        unchecked.append(BEYOND_THE_PICTURE)
    ignored = [kind for kind in rules.ignore if kind not in unchecked]
    unknown = sorted(limited - sought - set(unchecked)) if sought else []
    return [
        *unchecked,
        *(f"{kind} (ignored by the rules)" for kind in ignored),
        *(f"{kind} (unknown to the model)" for kind in unknown),
    ]
