"""Learning from a training set, and reading each picture by scorers that never saw its part."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.progress import Progress, track
from flawscope.core.threads import parallel_map
from flawscope.parts.methods.ensemble import Ensemble
from flawscope.parts.methods.method import Method, Reading
from flawscope.parts.methods.patch.method import PatchMethod
from flawscope.parts.training.cross_validation import cross_validate, folds_for
from flawscope.parts.training.training_set import Showing, TrainingSet


class HeldOut(NamedTuple):
    """A reading of each picture as it is and, if the set is jostled, of each jostled."""

    pictures: Array
    """Indices into the training set."""
    is_jostled: Array
    readings: list[Reading]
    folds: Array
    """-1 for a picture that no scorer learned from."""


def learn_and_hold_out(
    parts: TrainingSet, methods: Sequence[Method], learners: Array, progress: Progress
) -> tuple[Ensemble, HeldOut]:
    """Learn from the `learners`. The pictures of other parts still serve to set the thresholds."""
    ensemble, learned = _learn_in_folds(parts, methods, learners, progress)
    groups = parts.labels.groups
    others = np.flatnonzero(~np.isin(groups, groups[learners]))
    if not len(others):
        return ensemble, learned
    rest = _read_the_rest(parts, ensemble, others, progress)
    return ensemble, HeldOut(
        np.append(learned.pictures, rest.pictures),
        np.append(learned.is_jostled, rest.is_jostled),
        learned.readings + rest.readings,
        np.append(learned.folds, rest.folds),
    )


def _learn_in_folds(
    parts: TrainingSet, methods: Sequence[Method], learners: Array, progress: Progress
) -> tuple[Ensemble, HeldOut]:
    def study(row: tuple[int, Showing]) -> list[Any]:
        if row[1] == "jostled":
            pixels, _ = parts.pixels(*row)
            return [method.describe(pixels) for method in methods]
        return parts.study(methods, *row)

    rows = _rows(parts, learners, besides=("varied", "jostled"))
    studies = list(track(parallel_map(study, rows), len(rows), "Describing", progress))
    pictures, showings = map(np.array, zip(*rows, strict=True))
    # More folds bring the held-out scorers nearer the final one, but patches learn slowly.
    count = 5 if any(isinstance(method, PatchMethod) for method in methods) else 10
    folds = folds_for(parts.labels.take(learners), count, grouped=parts.grouped)
    folds = folds[np.searchsorted(learners, pictures)]
    is_jostled, is_kept = showings == "jostled", showings != "varied"
    labels = parts.labels.take(pictures)
    ensemble, readings = cross_validate(
        methods, studies, labels, folds, progress, only_read=is_jostled
    )
    kept = list(compress(readings, is_kept))
    return ensemble, HeldOut(pictures[is_kept], is_jostled[is_kept], kept, folds[is_kept])


def _read_the_rest(
    parts: TrainingSet, ensemble: Ensemble, others: Array, progress: Progress
) -> HeldOut:
    def read(row: tuple[int, Showing]) -> Reading:
        pixels, _ = parts.pixels(*row)
        return ensemble.read(ensemble.describe(pixels)).without_cool_cells()

    rows = _rows(parts, others, besides=("jostled",))
    readings = list(track(parallel_map(read, rows), len(rows), "Scoring the rest", progress))
    pictures, showings = map(np.array, zip(*rows, strict=True))
    return HeldOut(pictures, showings == "jostled", readings, np.full(len(rows), -1))


def _rows(
    parts: TrainingSet, pictures: Array, besides: tuple[Showing, ...]
) -> list[tuple[int, Showing]]:
    """List each picture as it is and then, if the set is jostled, in each of the other ways."""
    showings: tuple[Showing, ...] = ("still", *besides) if parts.is_jostled else ("still",)
    return [(picture, showing) for showing in showings for picture in pictures.tolist()]
