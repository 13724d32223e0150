"""From labelled boards to a model."""

import os
from pathlib import Path
from typing import Any

from flawscope.boards.detector import Detector
from flawscope.boards.evaluation import judge
from flawscope.boards.inspector import SHIPPED, BoardInspector
from flawscope.boards.net.detector import NetDetector
from flawscope.boards.scale import ScaleLike, parse_scale
from flawscope.boards.scoring import USUAL, match
from flawscope.boards.training_set import read_training_set
from flawscope.core.errors import FlawscopeError, require_extra
from flawscope.core.progress import Progress, silent
from flawscope.core.results import Axis, is_knot
from flawscope.io.modelfile import ModelFile

TUNING_MINUTES, SCRATCH_MINUTES = 5.0, 75.0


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
    checkpoint: Path | None = None,
    credit: str | None = None,
    progress: Progress = silent,
) -> BoardInspector:
    """Learn from the `train` split of `data`; see `flawscope boards train --help`.

    The threshold is chosen, and the summary's figures are measured, on boards held out of it.
    """
    if method != "net":
        raise FlawscopeError(f"--method must be net, not {method}")
    require_extra("train", "Training the network", "torch", "onnx")
    minutes = (SCRATCH_MINUTES if from_scratch else TUNING_MINUTES) if minutes is None else minutes
    if not minutes > 0:
        raise FlawscopeError(f"--minutes must be above 0, not {minutes}")
    scale = parse_scale(mm_per_px)
    start = None if from_scratch else base or BoardInspector.restore(ModelFile.read(SHIPPED))
    if start and not isinstance(start.detector, NetDetector):
        raise FlawscopeError("only a model of the net method can be fine-tuned")
    boards = read_training_set(
        Path(data),
        scale=scale,
        length_axis=length_axis,
        group=group,
        bit_depth=bit_depth,
        progress=progress,
    )

    from flawscope.boards.net.training import train_network

    summary: dict[str, Any] = {"pictures": len(boards.examples), "mm_per_px": scale}
    earlier = start.detector if start and isinstance(start.detector, NetDetector) else None
    detector: Detector
    detector, steps = train_network(
        boards, base=earlier, minutes=minutes, checkpoint=checkpoint, progress=progress
    )
    summary |= {"fine_tuned": start is not None, "minutes": minutes, "steps": steps}
    credits = [start.summary.get("credit") if start else None, credit]
    summary["credit"] = "; ".join(filter(None, credits)) or None

    model = BoardInspector(detector, 0.5, boards.bit_depth, summary)
    judged, _ = judge(model, boards.held_out, progress, mm_per_px=scale, length_axis=length_axis)
    has_knots = any(is_knot(mark.kind) for item in boards.held_out for mark in item.marks)
    matching = match(judged, is_knot if has_knots else boards.kinds.__contains__, USUAL)
    model.threshold = matching.best_threshold()
    counts = matching.counts(model.threshold)
    summary["held_out_pictures"] = len(judged)
    summary["held_out_precision"] = str(counts.precision)
    summary["held_out_recall"] = str(counts.recall)
    summary["notes"] = boards.notes
    return model
