"""From a folder of parts to a model."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.conditions import usual_ranges
from flawscope.core.curves import Rate, auroc
from flawscope.core.progress import Progress, silent
from flawscope.core.scale import ScaleLike, parse_scale
from flawscope.core.threads import parallel_map
from flawscope.io.encoding import encode
from flawscope.io.images import shrink_to
from flawscope.io.parts_data import Sample
from flawscope.parts.deciding.blend import Blend, centre_and_spread
from flawscope.parts.deciding.specks import excusing
from flawscope.parts.deciding.thresholds import (
    FALSE_REJECT,
    REVIEW,
    Thresholds,
    check_escapes_can_be_set,
)
from flawscope.parts.inspector import PartInspector
from flawscope.parts.methods.ensemble import Ensemble
from flawscope.parts.methods.method import Labels
from flawscope.parts.methods.sfd_paper import ON_THE_BOUNDARY
from flawscope.parts.preparation.ignoring import read_ignored
from flawscope.parts.preparation.window import parse_roi
from flawscope.parts.recipe import PartRecipe, PartSummary
from flawscope.parts.training.cross_validation import calibrate
from flawscope.parts.training.held_out import HeldOut, learn_and_hold_out
from flawscope.parts.training.learners import choose_learners
from flawscope.parts.training.method_choice import WITHOUT_SFD, methods_for, networks_for
from flawscope.parts.training.training_set import TrainingSet, prepare, read_training_split

_EXAMPLE_SIDE = 160
"""In pixels, of the good pictures that the model keeps to show."""
_SUSPECT_DEVIATIONS, _MOST_SUSPECTS = 6, 20
"""Good pictures so far above the rest are named, as they may have been filed wrongly."""


def train(
    data: str | os.PathLike[str],
    *,
    method: str = "auto",
    false_reject: float | None = None,
    review: float | None = None,
    escapes: float | None = None,
    group: str | None = None,
    good: str | None = None,
    roi: str | Sequence[int] | None = None,
    bit_depth: int | None = None,
    backbone: str | os.PathLike[str] | None = None,
    zoom: float | None = None,
    align: bool = True,
    mm_per_px: ScaleLike | None = None,
    min_flaw: float | None = None,
    ignore: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> PartInspector:
    """Learn from the `train` split of `data`. docs/parts.md explains the keywords."""
    recipe = PartRecipe(
        data=os.path.abspath(data),
        method=method,
        false_reject=FALSE_REJECT if false_reject is None else false_reject,
        review=REVIEW if review is None else review,
        escapes=escapes,
        svm_decides=method == "sfd-paper" and (false_reject, review, escapes) == (None, None, None),
        group=group,
        good=good,
        roi=parse_roi(roi),
        bit_depth=bit_depth,
        zoom=zoom,
        align=align,
        mm_per_px=parse_scale(mm_per_px),
        min_flaw=min_flaw,
        ignore=None if ignore is None else read_ignored(ignore),
    )
    return learn(read_training_split(Path(data), recipe), recipe, backbone, progress)


def learn(
    samples: Sequence[Sample],
    recipe: PartRecipe,
    backbone: str | os.PathLike[str] | None,
    progress: Progress,
) -> PartInspector:
    """Follow `recipe` on these pictures."""
    networks = networks_for([recipe.method], backbone)
    parts = prepare(samples, recipe, progress)
    check_escapes_can_be_set(recipe.escapes, parts.defective_pictures)
    methods = methods_for(recipe.method, parts, networks, recipe.zoom)
    learners = choose_learners(parts, methods)
    ensemble, held_out = learn_and_hold_out(parts, methods, learners, progress)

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


def _with_thresholds(model: PartInspector, parts: TrainingSet, held_out: HeldOut) -> PartInspector:
    """Blend the signals, set the thresholds, and drop a method that the blend does not use."""
    labels = parts.labels.take(held_out.pictures)
    is_bad = labels.numbers > 0
    methods, scorers = model.ensemble.methods, model.ensemble.scorers
    jostled = held_out.is_jostled
    found = calibrate(
        methods, parts.usual_size, held_out.readings, labels, held_out.folds, is_repeat=jostled
    )
    used = [i for i, method in enumerate(methods) if method.weights.keys() & found.blend.weights]
    model = replace(
        model,
        ensemble=Ensemble([methods[i] for i in used], [scorers[i] for i in used], found.allowances),
        blend=found.blend,
        thresholds=_thresholds(model.recipe, found.blend, found.scores, labels, jostled),
    )
    excused = _excused(model, parts, held_out.pictures[is_bad & ~jostled])
    scores = np.minimum(found.scores, [excused.get(one, np.inf) for one in held_out.pictures])
    separation = auroc(scores[~is_bad], scores[is_bad]) if is_bad.any() else None

    still_good = ~is_bad & ~jostled
    suspects = _suspects(parts, held_out.pictures[still_good], scores[still_good])
    notes = [f"Filed as good but looks wrong: {n} (score {s:.1f})" for n, s in suspects.items()]
    if excused:
        names = ", ".join(parts.samples[one].name for one in excused)
        notes.append(f"Filed as defective, but scored without specks that are excused: {names}")
    chooses = model.recipe.method in ("auto", "thorough")
    return replace(
        model,
        thresholds=_thresholds(model.recipe, found.blend, scores, labels, jostled),
        usual=model.usual | usual_ranges({"score": score} for score in scores[~is_bad]),
        summary=replace(
            model.summary,
            chosen=found.choice or (WITHOUT_SFD if chooses else None),
            held_out_auroc=separation and round(separation, 4),
            notes=model.summary.notes + notes,
            suspects=suspects,
        ),
    )


def _thresholds(
    recipe: PartRecipe, blend: Blend, scores: Array, labels: Labels, jostled: Array
) -> Thresholds:
    is_bad = labels.numbers > 0
    good = _stricter(scores[~is_bad & ~jostled], scores[~is_bad & jostled])
    defective = -_stricter(-scores[is_bad & ~jostled], -scores[is_bad & jostled])
    good_parts, defective_parts = (len(set(labels.groups[some])) for some in (~is_bad, is_bad))
    rates = (recipe.false_reject, recipe.review, recipe.escapes)
    thresholds = Thresholds(good, defective, good_parts, *rates, defective_parts)
    if recipe.svm_decides:
        return thresholds.at_the_boundary(blend.score(ON_THE_BOUNDARY))
    return thresholds


def _excused(model: PartInspector, parts: TrainingSet, pictures: Array) -> dict[int, float]:
    """Give the scores of those whose specks inspecting paints over, as they may then escape."""
    if not model.recipe.min_flaw:
        return {}
    results = parallel_map(lambda one: model.inspect(parts.samples[one].path), pictures)
    return {
        one: result.score
        for one, result in zip(pictures.tolist(), results, strict=True)
        if result.score is not None and excusing(model.recipe.min_flaw) in result.messages
    }


def _suspects(parts: TrainingSet, good_pictures: Array, scores: Array) -> dict[str, float]:
    """Name the good pictures that score far above the others."""
    centre, spread = centre_and_spread(scores)
    return {
        parts.samples[good_pictures[i]].name: float(scores[i])
        for i in np.argsort(-scores)[:_MOST_SUSPECTS]
        if scores[i] > centre + _SUSPECT_DEVIATIONS * spread
    }


def _stricter(still: Array, jostled: Array) -> Array:
    """Give a score for each picture: rank by rank, the higher of the still ones and of both mixed.

    A threshold that is set on these gives at most its rate if still, and twice that if jostled.
    """
    if not len(jostled):
        return still
    return np.maximum(np.sort(still), np.sort(np.append(still, jostled))[1::2])


def _named_rightly(parts: TrainingSet, held_out: HeldOut) -> str | None:
    """How often the class was named rightly, where there are several besides good."""
    labels = parts.labels.take(held_out.pictures)
    first = 1 if labels.has_good else 0
    if labels.classes - first < 2:
        return None
    as_they_are = np.flatnonzero(~held_out.is_jostled)
    answers = [(held_out.readings[i].logits, labels.numbers[i]) for i in as_they_are]
    right = [
        logits[first:].argmax() + first == number
        for logits, number in answers
        if number >= first and logits is not None
    ]
    return str(Rate(int(sum(right)), len(right))) if right else None


def _example(parts: TrainingSet, index: int) -> tuple[str, bytes]:
    small = shrink_to(parts.pixels(index)[0], _EXAMPLE_SIDE, _EXAMPLE_SIDE)
    return parts.samples[index].name, encode(small, quality=75)
