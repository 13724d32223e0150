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
from flawscope.parts.methods.allowances import Allowances
from flawscope.parts.methods.ensemble import Ensemble
from flawscope.parts.methods.method import Labels, Method, Reading
from flawscope.parts.training.method_choice import choose_weights

_RUNS_PER_FOLD = 2  # runs of neighbouring pictures, for each class
_NO_FOLD = -1  # leaving this one out learns from every picture


def folds_for(labels: Labels, count: int, *, grouped: bool) -> Array:
    """Give each picture one of `count` folds.

    With no `group`, neighbours by name also stay together, as they often show one part.
    """
    groups = labels.groups if grouped else _runs_of_neighbours(labels, _RUNS_PER_FOLD * count)
    if labels.has_good:
        return assign_folds(groups, labels.numbers > 0, count)
    return assign_folds(groups, labels.numbers, count)


def _runs_of_neighbours(labels: Labels, runs_per_class: int) -> Array:
    """Cut each class into runs of consecutive parts, and give each run a group number."""
    groups = np.zeros(len(labels.groups), int)
    for number in np.unique(labels.numbers):
        members = np.flatnonzero(labels.numbers == number)
        _, firsts, parts = np.unique(labels.groups[members], return_index=True, return_inverse=True)
        # A part stands where its first picture does, and takes the room of all its pictures.
        places = np.searchsorted(np.sort(firsts[parts]), firsts[parts])
        runs = places * runs_per_class // len(members)
        groups[members] = runs * labels.classes + number
    return groups


def learn(
    methods: Sequence[Method], studies: Sequence[Sequence[Any]], labels: Labels, which: Array
) -> Ensemble:
    """Fit an ensemble to the pictures at the indices `which`. `studies` is [picture][method]."""
    import sklearn.linear_model  # noqa: F401 (its BLAS must be loaded before it can be limited)

    chosen_labels = labels.take(which)
    scorers = []
    with one_blas_thread():
        for column, method in enumerate(methods):
            chosen_studies = [studies[picture][column] for picture in which]
            scorers.append(method.fit(chosen_studies, chosen_labels))
    return Ensemble(methods, scorers)


def cross_validate(
    methods: Sequence[Method],
    studies: Sequence[Sequence[Any]],
    labels: Labels,
    folds: Array,
    progress: Progress,
    only_read: Array | bool = False,
) -> tuple[Ensemble, list[Reading]]:
    """Return the ensemble that learned from all, and each picture's reading by one that did not.

    Pictures that are marked `only_read` are never learned from.
    """
    readings: dict[int, Reading] = {}

    def leave_out(fold: int) -> Ensemble:
        is_left_out = (folds == fold) | only_read
        ensemble = learn(methods, studies, labels, np.flatnonzero(~is_left_out))
        for picture in np.flatnonzero(folds == fold).tolist():
            readings[picture] = ensemble.read(studies[picture])
        return ensemble

    rounds = [*np.unique(folds).tolist(), _NO_FOLD]
    for ensemble in track(parallel_map(leave_out, rounds), len(rounds), "Learning", progress):
        final = ensemble
    return final, [readings[picture] for picture in range(len(folds))]


@dataclass(frozen=True)
class Calibration:
    """The blend, the held-out score of each picture, and what `auto` chose."""

    allowances: Allowances | None
    """What a reading passes through before it is blended."""
    blend: Blend
    scores: Array
    choice: str | None


def calibrate(
    methods: Sequence[Method],
    size: Array,
    readings: Sequence[Reading],
    labels: Labels,
    folds: Array,
    is_repeat: Array | bool = False,
) -> Calibration:
    """Fit the blend, and score each picture with weights that were chosen without its fold.

    A reading that `is_repeat` is of a picture that another reading shows too.
    """
    bad = labels.numbers > 0
    if allowances := Allowances.fit(list(compress(readings, ~bad))):
        readings = [
            allowances(reading, unknown=labels.groups[~bad] == part)
            for reading, part in zip(readings, labels.groups, strict=True)
        ]

    def weights_from(known: Array) -> tuple[dict[str, float], str | None]:
        known_good = list(compress(readings, known & ~bad))
        known_bad = list(compress(readings, known & bad))
        pictures = int(np.sum(known & bad & np.logical_not(is_repeat)))
        return choose_weights(methods, size, known_good, known_bad, bad_pictures=pictures)

    good = list(compress(readings, ~bad))
    weights, choice = weights_from(np.ones(len(bad), bool))
    blend = Blend.fit(good, weights)
    scores = np.array([blend.score(reading) for reading in readings])
    for fold in np.unique(folds):
        held_out = folds == fold
        fold_weights, _ = weights_from(~held_out)
        if fold_weights != weights:
            fold_blend = Blend.fit(good, fold_weights)
            scores[held_out] = [fold_blend.score(one) for one in compress(readings, held_out)]
    return Calibration(allowances, blend, scores.round(3), choice)
