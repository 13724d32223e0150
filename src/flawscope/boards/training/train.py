"""From labelled boards to a model."""

import os
from dataclasses import replace
from pathlib import Path

from flawscope.boards.detectors.detector import Detector
from flawscope.boards.detectors.net.detector import NetDetector
from flawscope.boards.evaluation.matching import LOOSE, USUAL, match
from flawscope.boards.evaluation.specimens import inspect_specimens
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import parse_rig
from flawscope.boards.recipe import BoardRecipe, BoardSummary
from flawscope.boards.rig import Rig
from flawscope.boards.shipped import SHIPPED
from flawscope.boards.training.crops import read_crops
from flawscope.boards.training.training_set import (
    TrainingSet,
    folders_of_crops,
    prepare,
    read_training_split,
)
from flawscope.core.conditions import usual_ranges, watched_figures
from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.progress import Progress, silent
from flawscope.core.results import Axis, is_knot
from flawscope.core.scale import ScaleLike, parse_scale
from flawscope.io.modelfile import ModelFile

TUNING_MINUTES, SCRATCH_MINUTES = 5.0, 60.0

_BASE_FIRMNESS = 30
"""It takes so many times more labels to move a base model's threshold than an even chance."""


def train(
    data: str | os.PathLike[str],
    *,
    method: str = "net",
    mm_per_px: ScaleLike | None = None,
    rig: Rig | str | os.PathLike[str] | None = None,
    length_axis: Axis | None = None,
    group: str | None = None,
    bit_depth: int | None = None,
    from_scratch: bool = False,
    base: BoardInspector | None = None,
    minutes: float | None = None,
    checkpoints: Path | None = None,
    words: int | None = None,
    credit: str | None = None,
    progress: Progress = silent,
) -> BoardInspector:
    """Learn from the `train` split of `data`. docs/boards.md explains the keywords.

    The threshold is chosen, and the summary's figures are measured, on boards held out of it.
    """
    recipe = BoardRecipe(
        data=os.path.abspath(data),
        method=method,
        mm_per_px=parse_scale(mm_per_px),
        rig=parse_rig(rig),
        length_axis=length_axis,
        group=group,
        bit_depth=bit_depth,
        from_scratch=from_scratch,
        minutes=minutes,
        words=words,
    )
    require_extras(method)
    if method != "net" or from_scratch:
        base = None
    elif base is None:
        base = BoardInspector.restore(ModelFile.read(SHIPPED))

    if not (folders := folders_of_crops(Path(data))):
        specimens, unreadable = read_training_split(Path(data), recipe)
        boards = prepare(specimens, recipe, base=base, unreadable=unreadable, progress=progress)
    elif rig:
        raise FlawscopeError("a `rig` corrects whole pictures; for crops, give `mm_per_px`")
    elif method == "net":
        raise FlawscopeError("the network learns from labelled boards; for crops, use `method` bow")
    else:
        crops, kinds = read_crops(folders, recipe)
        boards = TrainingSet(kinds, crops, [], recipe.bit_depth, "", [])
    return learn(
        boards, recipe, base=base, credit=credit, checkpoints=checkpoints, progress=progress
    )


def require_extras(method: str) -> None:
    """Refuse a method whose extra is missing, before any work is done."""
    if method == "net":
        require_extra(
            "train", "Training the network (`method` bow works without it)", "torch", "onnxscript"
        )
    if method == "bow-paper":
        from flawscope.boards.detectors.bow.published import require_surf

        require_surf()


def learn(
    boards: TrainingSet,
    recipe: BoardRecipe,
    *,
    base: BoardInspector | None = None,
    credit: str | None = None,
    checkpoints: Path | None = None,
    progress: Progress = silent,
) -> BoardInspector:
    """Train the recipe's detector, going on from `base` if there is one, and set its threshold."""
    credits = filter(None, [base.summary.credit if base else None, credit])
    summary = BoardSummary(
        pictures=len(boards.examples),
        credit="; ".join(credits) or None,
        notes=boards.notes,
        seen=sorted(boards.seen.union(base.summary.seen if base else ())),
    )
    detector: Detector
    if recipe.method == "net":
        from flawscope.boards.training.net.stages import train_networks

        earlier = base.detector if base else None
        if not isinstance(earlier, NetDetector | None):
            raise FlawscopeError("only a model of the net method can be fine-tuned")
        minutes = recipe.minutes or (TUNING_MINUTES if base else SCRATCH_MINUTES)
        detector, steps = train_networks(
            boards, base=earlier, minutes=minutes, checkpoints=checkpoints, progress=progress
        )
        recipe, summary = replace(recipe, minutes=minutes), replace(summary, steps=steps)
    else:
        detector = _train_words(boards, recipe, progress)
    threshold, firmness = (
        (base.threshold, _BASE_FIRMNESS) if base and boards.base_review else (0.5, 1)
    )
    model = BoardInspector(detector, threshold, boards.bit_depth, recipe, summary)
    return _with_best_threshold(model, boards, firmness, progress) if boards.held_out else model


def _train_words(boards: TrainingSet, recipe: BoardRecipe, progress: Progress) -> Detector:
    from flawscope.boards.training.bow import WORDS, train_bow
    from flawscope.boards.training.bow_paper import train_published

    examples, kinds = boards.examples, boards.kinds
    if not any(map(is_knot, kinds)):
        raise FlawscopeError(
            f"{recipe.method} finds knots, but no kind ends in 'knot' ({', '.join(kinds)}); "
            "rename the classes, or use `method` net"
        )
    if recipe.method == "bow-paper":
        return train_published(examples, kinds, words=recipe.words, progress=progress)
    context = 0.0 if examples[0].is_crop else 1.0
    words = recipe.words or WORDS
    return train_bow(examples, kinds, words=words, context=context, progress=progress)


def _with_best_threshold(
    model: BoardInspector, boards: TrainingSet, firmness: float, progress: Progress
) -> BoardInspector:
    """Move the threshold to the best F1 on the held-out boards, and note how it does there.

    That of `bow-paper` stays at 0.5, which is its SVM's own boundary.
    """
    judged, _ = inspect_specimens(model, boards.held_out, progress)
    has_knots = any(is_knot(mark.kind) for labelled, _ in judged for mark in labelled.marks)
    as_published = model.detector.method == "bow-paper"
    least_iou = LOOSE if as_published else USUAL
    matching = match(judged, is_knot if has_knots else boards.kinds.__contains__, least_iou)
    threshold = model.threshold
    if not as_published:
        threshold = matching.best_threshold(threshold, firmness=firmness)
    counts = matching.counts(threshold)
    reported = [
        replace(result, defects=[d for d in result.defects if d.score >= threshold])
        for _, result in judged
    ]
    summary = replace(
        model.summary,
        held_out_pictures=len(judged),
        held_out_precision=str(counts.precision),
        held_out_recall=str(counts.recall),
    )
    usual = usual_ranges(map(watched_figures, reported))
    return replace(model, threshold=threshold, summary=summary, usual=usual)
