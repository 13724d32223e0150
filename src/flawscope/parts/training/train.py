"""From a folder of parts to a model."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.conditions import usual_ranges
from flawscope.core.curves import Rate, auroc
from flawscope.core.progress import Progress, silent, track
from flawscope.core.threads import parallel_map
from flawscope.io.encoding import encode
from flawscope.io.images import shrink_to
from flawscope.io.parts_data import Sample
from flawscope.parts.deciding.thresholds import (
    FALSE_REJECT,
    REVIEW,
    Thresholds,
    check_escapes_can_be_set,
)
from flawscope.parts.inspector import PartInspector
from flawscope.parts.methods.ensemble import Ensemble
from flawscope.parts.methods.method import Method, Reading
from flawscope.parts.methods.patch import PatchMethod
from flawscope.parts.preparation.window import parse_roi
from flawscope.parts.recipe import PartRecipe, PartSummary
from flawscope.parts.training.cross_validation import calibrate, cross_validate, folds_for
from flawscope.parts.training.learners import choose_learners
from flawscope.parts.training.method_choice import backbone_for, methods_for
from flawscope.parts.training.training_set import TrainingSet, prepare, read_training_split

_EXAMPLE_SIDE = 160
"""In pixels, of the good pictures that the model keeps to show."""
_SUSPECT_SCORE, _MOST_SUSPECTS = 6, 20
"""Good pictures that score higher are named, as they may have been filed wrongly."""


class _HeldOut(NamedTuple):
    """Readings by scorers that never saw the part."""

    pictures: Array
    """Indices into the training set."""
    readings: list[Reading]
    folds: Array
    """-1 for a picture that no scorer learned from."""


def train(
    data: str | os.PathLike[str],
    *,
    method: str = "auto",
    false_reject: float = FALSE_REJECT,
    review: float = REVIEW,
    escapes: float | None = None,
    group: str | None = None,
    good: str | None = None,
    roi: str | Sequence[int] | None = None,
    bit_depth: int | None = None,
    backbone: str | os.PathLike[str] | None = None,
    zoom: float | None = None,
    progress: Progress = silent,
) -> PartInspector:
    """Learn from the `train` split of `data`. docs/parts.md explains the keywords."""
    recipe = PartRecipe(
        data=os.path.abspath(data),
        method=method,
        false_reject=false_reject,
        review=review,
        escapes=escapes,
        group=group,
        good=good,
        roi=parse_roi(roi),
        bit_depth=bit_depth,
        zoom=zoom,
    )
    return learn(read_training_split(Path(data), recipe), recipe, backbone, progress)


def learn(
    samples: Sequence[Sample],
    recipe: PartRecipe,
    backbone: str | os.PathLike[str] | None,
    progress: Progress,
) -> PartInspector:
    """Follow `recipe` on these pictures."""
    network = backbone_for([recipe.method], backbone)
    parts = prepare(samples, recipe, progress)
    check_escapes_can_be_set(recipe.escapes, parts.defective_pictures)
    methods = methods_for(recipe.method, parts, network, recipe.zoom)
    learners = choose_learners(parts, methods)
    ensemble, held_out = _learn_in_folds(parts, methods, learners, progress)
    held_out = _with_the_rest(held_out, parts, ensemble, progress)

    summary = PartSummary(
        pictures=dict(Counter(sample.label for sample in parts.samples)),
        held_out_named_rightly=_named_rightly(parts, held_out),
        notes=parts.notes,
        seen=parts.seen,
    )
    model = PartInspector(
        recipe, parts.classes, parts.preparation, ensemble, summary=summary, usual=parts.usual
    )
    if not parts.labels.has_good:
        return model
    good_learners = learners[parts.labels.numbers[learners] == 0]
    examples = dict(parallel_map(partial(_example, parts), good_learners))
    return _with_thresholds(replace(model, examples=examples), parts, held_out)


def _learn_in_folds(
    parts: TrainingSet, methods: Sequence[Method], learners: Array, progress: Progress
) -> tuple[Ensemble, _HeldOut]:
    described = parallel_map(partial(parts.study, methods), learners)
    studies = list(track(described, len(learners), "Describing", progress))
    labels = parts.labels.take(learners)
    # More folds bring the held-out scorers nearer the final one, but patches learn slowly.
    count = 5 if any(isinstance(method, PatchMethod) for method in methods) else 10
    folds = folds_for(labels, count, grouped=parts.grouped)
    ensemble, readings = cross_validate(methods, studies, labels, folds, progress)
    return ensemble, _HeldOut(learners, readings, folds)


def _with_the_rest(
    held_out: _HeldOut, parts: TrainingSet, ensemble: Ensemble, progress: Progress
) -> _HeldOut:
    """Past what is learned from, pictures of other parts still serve to set the thresholds."""
    groups = parts.labels.groups
    rest = np.flatnonzero(~np.isin(groups, groups[held_out.pictures]))
    if not len(rest):
        return held_out

    def read(index: int) -> Reading:
        reading = ensemble.read(ensemble.describe(parts.pixels(index)[0]))
        # Calibrating reads only the maps' hottest cells, so no more is held in memory.
        hottest = [int(values.argmax()) for values in reading.maps.values()]
        reading.maps = {name: values.ravel()[hottest] for name, values in reading.maps.items()}
        return reading

    readings = track(parallel_map(read, rest.tolist()), len(rest), "Scoring the rest", progress)
    return _HeldOut(
        np.append(held_out.pictures, rest),
        [*held_out.readings, *readings],
        np.append(held_out.folds, np.full(len(rest), -1)),
    )


def _with_thresholds(model: PartInspector, parts: TrainingSet, held_out: _HeldOut) -> PartInspector:
    """Blend the signals, set the thresholds, and drop a method that the blend does not use."""
    labels = parts.labels.take(held_out.pictures)
    is_bad = labels.numbers > 0
    methods, scorers = model.ensemble.methods, model.ensemble.scorers
    found = calibrate(methods, parts.usual_size, held_out.readings, is_bad, held_out.folds)
    used = [i for i, method in enumerate(methods) if method.weights.keys() & found.blend.weights]
    good, defective = found.scores[~is_bad], found.scores[is_bad]
    good_parts = len(set(labels.groups[~is_bad]))
    defective_parts = len(set(labels.groups[is_bad]))

    good_pictures = held_out.pictures[~is_bad]
    suspects = {
        parts.samples[good_pictures[i]].name: float(good[i])
        for i in np.argsort(-good)[:_MOST_SUSPECTS]
        if good[i] > _SUSPECT_SCORE
    }
    notes = [f"Filed as good but looks wrong: {n} (score {s:.1f})" for n, s in suspects.items()]
    rates = (model.recipe.false_reject, model.recipe.review, model.recipe.escapes)
    return replace(
        model,
        ensemble=Ensemble([methods[i] for i in used], [scorers[i] for i in used]),
        blend=found.blend,
        thresholds=Thresholds(good, defective, good_parts, *rates, defective_parts),
        usual=model.usual | usual_ranges({"score": score} for score in good),
        summary=replace(
            model.summary,
            chosen=found.choice,
            held_out_auroc=round(auroc(good, defective), 4) if len(defective) else None,
            notes=model.summary.notes + notes,
            suspects=suspects,
        ),
    )


def _named_rightly(parts: TrainingSet, held_out: _HeldOut) -> str | None:
    """How often the class was named rightly, where there are several besides good."""
    labels = parts.labels.take(held_out.pictures)
    first = 1 if labels.has_good else 0
    if labels.classes - first < 2:
        return None
    right = [
        reading.logits[first:].argmax() + first == number
        for reading, number in zip(held_out.readings, labels.numbers, strict=True)
        if number >= first and reading.logits is not None
    ]
    return str(Rate(int(sum(right)), len(right))) if right else None


def _example(parts: TrainingSet, index: int) -> tuple[str, bytes]:
    small = shrink_to(parts.pixels(index)[0], _EXAMPLE_SIDE, _EXAMPLE_SIDE)
    return parts.samples[index].name, encode(small, quality=75)
