"""From a folder of parts to a model."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.conditions import usual_ranges
from flawscope.core.curves import Rate, auroc
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.threads import parallel_map
from flawscope.io.encoding import encode
from flawscope.io.images import shrink_to
from flawscope.io.parts_data import read_parts
from flawscope.parts.deciding.thresholds import FALSE_REJECT, REVIEW, Thresholds, check_rates
from flawscope.parts.inspector import PartInspector
from flawscope.parts.methods.ensemble import Ensemble
from flawscope.parts.methods.method import Labels, Method, Reading
from flawscope.parts.methods.patch import PatchMethod
from flawscope.parts.preparation.window import parse_roi
from flawscope.parts.training.cross_validation import calibrate, cross_read, folds_for
from flawscope.parts.training.method_choice import backbone_for, methods_for
from flawscope.parts.training.training_set import TrainingSet, read_training_set

_MOST_PICTURES = 1000
_MOST_PATCHES = 1_200_000
_EXAMPLE_SIDE = 160
_SUSPECT_SCORE = 6


def train(
    data: str | os.PathLike[str],
    *,
    method: str = "auto",
    false_reject: float = FALSE_REJECT,
    review: float = REVIEW,
    group: str | None = None,
    good: str | None = None,
    roi: str | Sequence[int] | None = None,
    bit_depth: int | None = None,
    backbone: str | os.PathLike[str] | None = None,
    zoom: float | None = None,
    progress: Progress = silent,
) -> PartInspector:
    """Learn from the `train` split of `data`; see `flawscope parts train `help`."""
    check_rates(false_reject, review)
    if zoom is not None and not 0.02 <= zoom <= 4:
        raise FlawscopeError(f"`zoom` must be from 0.02 to 4, not {zoom}")
    samples, window = read_parts(Path(data), "train", good=good), parse_roi(roi)
    network = backbone_for([method], backbone)
    parts = read_training_set(
        Path(data), samples, roi=window, bit_depth=bit_depth, group=group, progress=progress
    )
    methods = methods_for(method, parts, network, zoom)

    learners = choose_learners(parts, methods)
    described = parallel_map(lambda i: parts.study(methods, i), learners)
    studies = list(track(described, len(learners), "Describing", progress))
    labels = parts.labels.take(learners)
    folds = folds_for(labels, fold_count(methods), grouped=parts.grouped)
    ensemble, readings = cross_read(methods, studies, labels, folds, progress)
    del studies

    # Past what is learned from, pictures of other parts still serve to set the thresholds.
    others = np.flatnonzero(~np.isin(parts.labels.groups, labels.groups))
    read = parallel_map(
        lambda i: _peaks_only(ensemble.read(ensemble.describe(parts.pixels(i)[0]))), others.tolist()
    )
    readings += track(read, len(others), "Scoring the rest", progress) if len(others) else []
    scored = np.append(learners, others)
    folds = np.append(folds, np.full(len(others), -1))

    model = PartInspector(method, parts.classes, parts.preparation, ensemble, None, None, {})
    model.summary["pictures"] = dict(Counter(sample.label for sample in parts.samples))
    model.summary |= {
        "data": os.path.abspath(data),
        "good": good,
        "group": group,
        "zoom": zoom,
        "usual": parts.usual,
    }
    notes = list(parts.notes)
    if labels.has_good:
        scores = _decide(model, parts, readings, scored, folds)
        model = model.with_rates(false_reject, review)
        odd = [
            i
            for i in np.argsort(-scores)
            if scores[i] > _SUSPECT_SCORE and not parts.labels.numbers[scored[i]]
        ]
        notes += [
            f"Filed as good but looks wrong: {parts.name(scored[i])} (score {scores[i]:.1f})"
            for i in odd[:20]
        ]
        good_learners = learners[labels.numbers == 0]
        jpegs = parallel_map(lambda i: _example(parts, i), good_learners)
        model.examples = dict(zip(map(parts.name, good_learners), jpegs, strict=True))
    model.summary |= _naming(parts.labels.take(scored), readings) | {"notes": notes}
    return model


def fold_count(methods: Sequence[Method]) -> int:
    """More folds bring the held-out scorers nearer the final one, but patches learn slowly."""
    return 5 if any(isinstance(method, PatchMethod) for method in methods) else 10


def choose_learners(parts: TrainingSet, methods: Sequence[Method]) -> Array:
    """As many pictures as fit in memory, by whole groups, shared evenly among the classes."""
    cells = [m.cells(parts.usual_size) for m in methods if isinstance(m, PatchMethod)]
    room = max(min(_MOST_PICTURES, int(_MOST_PATCHES / max([1, *cells]))), 40)
    numbers, groups = parts.labels.numbers, parts.labels.groups
    order = np.argsort(
        np.random.default_rng(0).permutation(groups.max() + 1)[groups], kind="stable"
    )
    ranks = np.zeros(len(order))
    for number in np.unique(numbers):
        members = order[numbers[order] == number]
        # No part may take so much room that there are too few left to make folds of.
        within = np.arange(len(members)) - _first_of_run(groups[members])
        ranks[members] = np.argsort(np.argsort(within // (room // 20), kind="stable"))
    return np.sort(np.argsort(ranks, kind="stable")[:room])


def _first_of_run(values: Array) -> Array:
    return np.maximum.accumulate(np.arange(len(values)) * (np.diff(values, prepend=-1) != 0))


def _peaks_only(reading: Reading) -> Reading:
    """Maps cut down to their hottest cells, which is all that calibrating reads of them."""
    hottest = [int(values.argmax()) for values in reading.maps.values()]
    reading.maps = {name: values.ravel()[hottest] for name, values in reading.maps.items()}
    return reading


def _decide(
    model: PartInspector, parts: TrainingSet, readings: list[Reading], scored: Array, folds: Array
) -> Array:
    """Give the model its blend and thresholds, and return the held-out scores."""
    bad = parts.labels.numbers[scored] > 0
    ensemble = model.ensemble
    found = calibrate(ensemble.methods, parts.usual_size, readings, bad, folds)
    used = [
        i
        for i, method in enumerate(ensemble.methods)
        if method.weights.keys() & found.blend.weights
    ]
    model.ensemble = Ensemble(
        [ensemble.methods[i] for i in used], [ensemble.scorers[i] for i in used]
    )
    model.blend, good, defective = found.blend, found.scores[~bad], found.scores[bad]
    model.thresholds = Thresholds(good, defective, len(set(parts.labels.groups[scored][~bad])))
    model.summary["usual"] = parts.usual | usual_ranges({"score": score} for score in good)
    model.summary["chosen"] = found.choice
    model.summary["held_out_auroc"] = round(auroc(good, defective), 4) if bad.any() else None
    return found.scores


def _naming(labels: Labels, readings: Sequence[Reading]) -> dict[str, Any]:
    """How often the class was named rightly, where there are several besides good."""
    first = int(labels.has_good)
    right = [
        reading.logits[first:].argmax() + first == number
        for reading, number in zip(readings, labels.numbers, strict=True)
        if number >= first and reading.logits is not None and labels.classes - first > 1
    ]
    return {"held_out_named_rightly": str(Rate(int(sum(right)), len(right)))} if right else {}


def _example(parts: TrainingSet, index: int) -> bytes:
    return encode(shrink_to(parts.pixels(index)[0], _EXAMPLE_SIDE, _EXAMPLE_SIDE), quality=75)
