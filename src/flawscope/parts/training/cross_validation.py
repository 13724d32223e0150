"""Learning in folds, so that every picture is scored by scorers that never saw its part."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.folds import assign_folds
from flawscope.core.progress import Progress, track
from flawscope.core.threads import one_blas_thread, parallel_map
from flawscope.parts.deciding.blend import Blend
from flawscope.parts.methods.ensemble import Ensemble
from flawscope.parts.methods.method import Labels, Method, Reading
from flawscope.parts.training.method_choice import weigh

_RUNS_PER_FOLD = 2


def folds_for(labels: Labels, count: int, *, grouped: bool) -> Array:
    """With no `group`, neighbours by name stay together, as they often show one part."""
    groups = labels.groups
    if not grouped:
        groups = np.zeros(len(groups), int)
        for number in np.unique(labels.numbers):
            members = np.flatnonzero(labels.numbers == number)
            runs = np.arange(len(members)) * _RUNS_PER_FOLD * count // len(members)
            groups[members] = runs * labels.classes + number
    return assign_folds(
        groups, np.minimum(labels.numbers, 1) if labels.has_good else labels.numbers, count
    )


def learn(
    methods: Sequence[Method], studies: Sequence[Sequence[Any]], labels: Labels, which: Array
) -> Ensemble:
    """A panel that has learned from the pictures at the indices `which`."""
    import sklearn.linear_model  # noqa: F401 (its BLAS must be loaded before it can be limited)

    with one_blas_thread():
        some = labels.take(which)
        return Ensemble(
            methods, [m.fit([studies[i][k] for i in which], some) for k, m in enumerate(methods)]
        )


def cross_read(
    methods: Sequence[Method],
    studies: Sequence[Sequence[Any]],
    labels: Labels,
    folds: Array,
    progress: Progress,
) -> tuple[Ensemble, list[Reading]]:
    """The panel that learned from all, and each picture's reading by one that did not see it."""
    readings: dict[int, Reading] = {}

    def leave_out(fold: int) -> Ensemble:
        ensemble = learn(methods, studies, labels, np.flatnonzero(folds != fold))
        readings.update(
            {i: ensemble.read(studies[i]) for i in np.flatnonzero(folds == fold).tolist()}
        )
        return ensemble

    rounds = [*np.unique(folds).tolist(), -1]
    for ensemble in track(parallel_map(leave_out, rounds), len(rounds), "Learning", progress):
        final = ensemble
    return final, [readings[i] for i in range(len(folds))]


@dataclass(frozen=True)
class Calibration:
    """The blend, the held-out score of each picture, and what `auto` chose."""

    blend: Blend
    scores: Array
    choice: str | None


def calibrate(
    methods: Sequence[Method], size: Array, readings: Sequence[Reading], bad: Array, folds: Array
) -> Calibration:
    """Each picture is scored with weights that were chosen without its fold."""

    def choose(known: Array) -> tuple[dict[str, float], str | None]:
        good, defective = ([*compress(readings, known & side)] for side in (~bad, bad))
        return weigh(methods, size, good, defective)

    every_good = [*compress(readings, ~bad)]
    weights, choice = choose(np.ones(len(bad), bool))
    blend = Blend.fit(every_good, weights)
    scores = np.array([blend.score(reading) for reading in readings])
    for fold in np.unique(folds):
        if (others := choose(folds != fold)[0]) != weights:
            unbiased = Blend.fit(every_good, others)
            scores[folds == fold] = [*map(unbiased.score, compress(readings, folds == fold))]
    return Calibration(blend, scores.round(3), choice)
