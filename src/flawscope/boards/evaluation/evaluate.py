"""How well a model does on labelled boards."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from flawscope.boards.evaluation.agreement import compare
from flawscope.boards.evaluation.matching import Judged
from flawscope.boards.evaluation.measures import BoardEvaluation
from flawscope.boards.evaluation.specimens import Specimen, inspect_unseen
from flawscope.boards.face_result import face_result
from flawscope.boards.geometry.board import find_boards
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardKeywords, BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import BoardResult, Defect
from flawscope.core.seen import all_were_seen
from flawscope.core.threads import parallel_map
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.splits import SplitChoice


def evaluate(
    model: BoardInspector,
    data: str | os.PathLike[str],
    *,
    split: SplitChoice = "val",
    progress: Progress = silent,
    **keywords: Unpack[BoardKeywords],
) -> BoardEvaluation:
    """Inspect one `split` of `data`, or all, with `inspect`'s keywords, against its labels."""
    return evaluate_with(model, Path(data), BoardOptions().changed(**keywords), split, progress)


def evaluate_with(
    model: BoardInspector, data: Path, options: BoardOptions, split: SplitChoice, progress: Progress
) -> BoardEvaluation:
    """`evaluate`, with options that have been checked."""
    if model.joins(options):
        raise FlawscopeError("`join` and `faces` go with `grades`; labels are for single pictures")
    model.check(options)
    dataset = read_dataset(data, split)
    specimens = [Specimen(labelled, options) for labelled in dataset.pictures]
    judged, unreadable, seen = inspect_unseen(model, specimens, set(model.summary.seen), progress)
    unreadable += dataset.unreadable
    if not judged and seen:
        raise all_were_seen(data, seen)
    if not judged:
        raise FlawscopeError(f"no picture in {data} could be read: {unreadable[0]}")
    evaluation = BoardEvaluation(
        judged,
        unreadable,
        model.min_score(options),
        model.kinds,
        seen_in_training=seen,
        passed_over=dataset.passed_over,
        split=dataset.split,
    )
    if options.decisions is None:
        return evaluation

    # With an ignored region, the labels do not say what a board's grade is.
    known = [(labelled, result) for labelled, result in judged if not labelled.ignored]
    pairs = parallel_map(partial(_as_labelled_and_as_found, model, options), known)
    agreement = compare(options.decisions, list(track(pairs, len(known), "Grading", progress)))
    if not agreement.pairs:
        raise FlawscopeError(
            "no board could be graded: each needs a scale, both edges in view, no crowd or "
            "difficult region, and rules that name its kinds of defect and ask for one face"
        )
    agreement = replace(agreement, undecided=len(judged) - len(agreement.pairs))
    return replace(evaluation, agreement=agreement)


def _as_labelled_and_as_found(
    model: BoardInspector, options: BoardOptions, judged: Judged
) -> tuple[BoardResult, BoardResult]:
    """A board measured from its labels of the kinds that the model knows, and as inspected."""
    (labelled, _), kinds = judged, model.kinds
    picture = model.read(labelled.path, options)
    found = model.inspect_face(picture, options)
    corrected = options.corrected(picture)
    boards = find_boards(
        corrected, board_width=options.board_width, length_axis=options.length_axis
    )
    if len(boards) != 1:
        return found, found
    marks = options.rig.map_marks(labelled.marks, picture) if options.rig else labelled.marks
    labels = [Defect(kind, box, 1, outline=[*rim]) for kind, box, rim in marks if kind in kinds]
    threshold = model.min_score(options)
    return face_result(
        corrected.picture, boards[0], labels, min_score=threshold, kinds=kinds
    ), found
