"""From labelled boards to a model."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from flawscope.boards.detectors.detector import Detector
from flawscope.boards.detectors.net.detector import NetDetector
from flawscope.boards.evaluation.evaluate import judge
from flawscope.boards.evaluation.matching import LOOSE, USUAL, match
from flawscope.boards.geometry.scale import ScaleLike, parse_scale
from flawscope.boards.inspector import SHIPPED, BoardInspector
from flawscope.boards.training.crops import crop_folders, read_crops
from flawscope.boards.training.training_set import TrainingSet, read_training_set
from flawscope.core.conditions import usual_ranges, watched_figures
from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.progress import Progress, silent
from flawscope.core.results import Axis, is_knot
from flawscope.io.modelfile import ModelFile

METHODS = ("net", "bow", "bow-paper")
TUNING_MINUTES, SCRATCH_MINUTES = 5.0, 60.0


def train(
    data: str | os.PathLike[str],
    *,
    method: str = "net",
    mm_per_px: ScaleLike | None = None,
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
    """Learn from the `train` split of `data`; see `flawscope boards train `help`.

    The threshold is chosen, and the summary's figures are measured, on boards held out of it.
    """
    check_method(method)
    minutes = (SCRATCH_MINUTES if from_scratch else TUNING_MINUTES) if minutes is None else minutes
    if not minutes > 0 or not (words is None or 2 <= words <= 2000):
        raise FlawscopeError("`minutes` must be above 0, and `words` from 2 to 2000")
    scale = parse_scale(mm_per_px)
    if folders := crop_folders(Path(data)):
        if method == "net":
            raise FlawscopeError(
                "the network learns from labelled boards; for crops, use `method` bow"
            )
        crops, kinds = read_crops(
            folders, scale=scale, length_axis=length_axis, bit_depth=bit_depth
        )
        boards = TrainingSet(kinds, crops, [], bit_depth, "", [])
    else:
        boards = read_training_set(
            Path(data),
            scale=scale,
            length_axis=length_axis,
            group=group,
            bit_depth=bit_depth,
            progress=progress,
            detail=method == "net",
        )

    summary: dict[str, Any] = {
        "pictures": len(boards.examples),
        "mm_per_px": scale,
        "credit": credit,
    }
    detector: Detector
    if method == "net":
        from flawscope.boards.training.net.stages import train_networks

        start = None if from_scratch else base or BoardInspector.restore(ModelFile.read(SHIPPED))
        earlier = start.detector if start else None
        if not isinstance(earlier, NetDetector | None):
            raise FlawscopeError("only a model of the net method can be fine-tuned")
        detector, steps = train_networks(
            boards, base=earlier, minutes=minutes, checkpoints=checkpoints, progress=progress
        )
        summary |= {"fine_tuned": start is not None, "minutes": minutes, "steps": steps}
        credits = [start.summary.get("credit") if start else None, credit]
        summary["credit"] = "; ".join(filter(None, credits)) or None
    else:
        detector = train_words(method, boards, words, progress)
    model = BoardInspector(detector, 0.5, boards.bit_depth, summary)
    choose_threshold(model, boards, progress, mm_per_px=scale, length_axis=length_axis)
    summary["notes"] = boards.notes
    return model


def check_method(method: str) -> None:
    """Refuse an unknown method, or one whose extra is missing, before any work is done."""
    if method not in METHODS:
        raise FlawscopeError(f"`method` must be one of {', '.join(METHODS)}; not {method}")
    if method == "net":
        require_extra("train", "Training the network (`method` bow works without it)", "torch")
    if method == "bow-paper":
        from flawscope.boards.detectors.bow.published import require_surf

        require_surf()


def train_words(
    method: str, boards: TrainingSet, words: int | None, progress: Progress
) -> Detector:
    """A detector by either bag-of-words method."""
    from flawscope.boards.training.bow import WORDS, train_bow
    from flawscope.boards.training.bow_paper import train_published

    if not any(map(is_knot, boards.kinds)):
        raise FlawscopeError(
            f"{method} finds knots, but no kind ends in 'knot' ({', '.join(boards.kinds)}); "
            "rename the classes, or use `method` net"
        )
    if method == "bow-paper":
        return train_published(boards.examples, boards.kinds, words=words, progress=progress)
    context = 0.0 if boards.examples[0].is_crop else 1.0
    return train_bow(
        boards.examples, boards.kinds, words=words or WORDS, context=context, progress=progress
    )


def choose_threshold(
    model: BoardInspector, boards: TrainingSet, progress: Progress, **options: Any
) -> None:
    """Set the threshold with the best F1 on the held-out boards, and note how it does there."""
    if not boards.held_out:
        return
    judged, _ = judge(model, boards.held_out, progress, **options)
    has_knots = any(is_knot(mark.kind) for item in boards.held_out for mark in item.marks)
    least_iou = LOOSE if model.detector.method == "bow-paper" else USUAL
    matching = match(judged, is_knot if has_knots else boards.kinds.__contains__, least_iou)
    model.threshold = matching.best_threshold()
    counts = matching.counts(model.threshold)
    reported = (
        replace(r, defects=[d for d in r.defects if d.score >= model.threshold]) for _, r in judged
    )
    model.summary["usual"] = usual_ranges(map(watched_figures, reported))
    model.summary["held_out_pictures"] = len(judged)
    model.summary["held_out_precision"] = str(counts.precision)
    model.summary["held_out_recall"] = str(counts.recall)
