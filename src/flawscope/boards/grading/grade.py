"""Which grade a board's faces earn, and why."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flawscope.boards.geometry.measuring import worst_window
from flawscope.boards.grading.rules import EVERY_KIND, Limit, Rules
from flawscope.core.arrays import Array
from flawscope.core.results import BoardResult, Grading, MeasuredBoard, MeasuredDefect

SIZE_DOUBT = 0.1
SCORE_DOUBT = 0.1
_SLACK = 1e-6
_COLUMNS = ("start", "end", "along", "diameter", "width", "length", "to_edge")


@dataclass(frozen=True)
class MeasuredFace:
    """A measured face's defects as columns: its `defects`, then its `doubtful` ones."""

    result: BoardResult
    board: MeasuredBoard
    kinds: list[str]
    scores: Array
    reported: Array
    mm: dict[str, Array]

    @classmethod
    def of(cls, result: BoardResult) -> "MeasuredFace | None":
        """None unless the board and all its defects were measured."""
        every = [*result.defects, *result.doubtful]
        measured = [defect for defect in every if isinstance(defect, MeasuredDefect)]
        if not isinstance(result.board, MeasuredBoard) or len(measured) < len(every):
            return None
        return cls(
            result,
            result.board,
            [defect.kind for defect in measured],
            np.array([defect.score for defect in measured]),
            np.arange(len(measured)) < len(result.defects),
            {c: np.array([getattr(d, f"{c}_mm") or 0.0 for d in measured]) for c in _COLUMNS},
        )


class Tally(NamedTuple):
    """What one limit counts on one face."""

    limit: Limit
    which: Array
    amounts: Array
    allowed: Array
    """For each grade."""


def tallies(
    face: MeasuredFace, rules: Rules, present: Array, stretch: float = 1.0
) -> Iterator[Tally]:
    """For each limit, among the defects that are `present`, with sizes times `stretch`."""
    counted = present & (face.mm["diameter"] * stretch >= rules.ignore_below_mm)
    for limit in rules.limit:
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
    face: MeasuredFace
    tally: Tally
    amount: float
    defect: int


def grade(faces: Sequence[MeasuredFace], rules: Rules) -> tuple[str, Grading]:
    """The best grade whose limits hold on every face."""
    rank, cause = _rank(faces, rules, [face.reported for face in faces])
    sure = [f.reported & (f.scores >= f.result.min_score + SCORE_DOUBT) for f in faces]
    alternatives = {
        "without its least sure defects": (sure, 1.0),
        "if its doubtful defects are real": ([np.ones_like(f.reported) for f in faces], 1.0),
        f"if sizes are {SIZE_DOUBT:.0%} less": ([f.reported for f in faces], 1 - SIZE_DOUBT),
        f"if sizes are {SIZE_DOUBT:.0%} more": ([f.reported for f in faces], 1 + SIZE_DOUBT),
    }
    others = {why: _rank(faces, rules, *how)[0] for why, how in alternatives.items()}
    changes = [f"{rules.names[other]} {why}" for why, other in others.items() if other != rank]
    return rules.names[rank], Grading(
        rule=_explain(cause, rules, rank - 1) if cause else None,
        image=cause.face.result.image if cause else None,
        defect=cause.defect if cause else None,
        borderline=f"It would be {'; '.join(changes)}" if changes else None,
        not_checked=_not_checked(faces, rules),
        note=rules.note,
    )


def _rank(
    faces: Sequence[MeasuredFace], rules: Rules, present: Sequence[Array], stretch: float = 1.0
) -> tuple[int, _Worst | None]:
    """The grade's index, and what broke the grade before it."""
    worsts = []
    for face, mask in zip(faces, present, strict=True):
        for tally in tallies(face, rules, mask, stretch):
            if not len(tally.which):
                continue
            amount, index = tally.amounts.max(), int(tally.amounts.argmax())
            if tally.limit.is_total:
                places = face.mm["along"][tally.which]
                amount, index = worst_window(
                    places, tally.amounts, tally.limit.window_mm or math.inf
                )
            worsts.append(_Worst(face, tally, float(amount), int(tally.which[index])))
    cause = None
    for rank in range(len(rules.grades)):
        broken = [worst for worst in worsts if worst.amount > worst.tally.allowed[rank]]
        if not broken:
            return rank, cause
        cause = broken[0]
    return len(rules.grades), cause


def _explain(cause: _Worst, rules: Rules, rank: int) -> str:
    limit, allowed = cause.tally.limit, cause.tally.allowed[rank]
    unit = "" if limit.measure == "count" else " mm"
    most = "none" if allowed < 0 else f"{round(allowed, 1):g}{unit}"
    return (
        f"{limit.name}: {limit.measure.replace('_', ' ')} {round(cause.amount, 1):g}{unit} "
        f"near {cause.face.mm['along'][cause.defect]:.0f} mm; "
        f"grade {rules.names[rank]} allows {most}"
    )


def _not_checked(faces: Sequence[MeasuredFace], rules: Rules) -> list[str]:
    limited = {kind for limit in rules.limit for kind in limit.kinds} - {EVERY_KIND}
    sought = set(faces[0].result.kinds) or limited
    unchecked = ["wane", "rot", "warp", *["other faces"] * (len(faces) < 4)]
    unchecked += ["what lies beyond the picture"] * any(not f.board.ends_in_view for f in faces)
    unchecked = [name for name in unchecked if name not in limited & sought]
    unchecked += [f"{kind} (ignored by the rules)" for kind in rules.ignore]
    return unchecked + [f"{kind} (unknown to the model)" for kind in sorted(limited - sought)]
