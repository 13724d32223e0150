"""The paper's experiment on any folder: grouped 10-fold, with all learning inside the folds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.curves import auroc
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.threads import parallel_map
from flawscope.features.threshold_stack.descriptors import Family
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.parts.methods.method import Labels, Method, Reading
from flawscope.parts.preparation.window import parse_roi
from flawscope.parts.recipe import PartRecipe
from flawscope.parts.training.cross_validation import calibrate, cross_validate, folds_for, learn
from flawscope.parts.training.learners import choose_learners
from flawscope.parts.training.method_choice import methods_for, networks_for, paper_method
from flawscope.parts.training.training_set import TrainingSet, prepare, read_training_split

USUAL_METHODS = ("auto", "patch", "sfd", "sgf", "spec")
PAPER_FAMILIES: tuple[Family, ...] = ("sfd", "sgf", "spec")
PAPER_LEVELS = (16, 32, 64, 128, 256)

_FOLDS, _INNER_FOLDS = 10, 3
_LEAST_PARTS = 5


class TrialMeasures(TypedDict):
    """How one method did."""

    method: str
    levels: int | None
    error: float
    balanced_error: float
    auroc: float | None
    fold_errors: list[float]


class WilcoxonTest(TypedDict):
    """Whether two methods' errors over the folds differ."""

    better: str
    worse: str
    p: float


class ComparisonMeasures(TypedDict):
    """Every figure, as `comparison.json` holds them."""

    pictures: int
    always_good_error: float | None
    trials: list[TrialMeasures]
    wilcoxon: list[WilcoxonTest]
    notes: list[str]


class _Entrant(NamedTuple):
    name: str
    levels: int | None
    methods: list[Method]


class _Fold(NamedTuple):
    is_held: Array
    inner_folds: Array | None
    """Of the other pictures, where thresholds have to be set on them."""


@dataclass(frozen=True)
class Trial:
    """One method's held-out answers."""

    method: str
    levels: int | None
    wrong: Array
    scores: Array | None

    @property
    def name(self) -> str:
        """Such as `sfd at 64 levels`."""
        return f"{self.method} at {self.levels} levels" if self.levels else self.method


@dataclass(frozen=True)
class Comparison:
    """All trials, on the same folds."""

    parts: TrainingSet
    truth: Array
    """Each picture's class; with a good class, 0 for good and 1 for defective."""
    folds: Array
    trials: list[Trial]

    def fold_errors(self, trial: Trial) -> Array:
        """The share wrong in each fold."""
        return np.bincount(self.folds, trial.wrong) / np.bincount(self.folds)

    def measures(self) -> ComparisonMeasures:
        """Give every figure."""
        has_good = self.parts.labels.has_good
        return ComparisonMeasures(
            pictures=len(self.truth),
            always_good_error=float(self.truth.mean()) if has_good else None,
            trials=[self._measures_of(trial) for trial in self.trials],
            wilcoxon=self._wilcoxon_tests(),
            notes=self.parts.notes,
        )

    def _measures_of(self, trial: Trial) -> TrialMeasures:
        class_errors = np.bincount(self.truth, trial.wrong) / np.bincount(self.truth)
        scores, is_good = trial.scores, self.truth == 0
        return TrialMeasures(
            method=trial.method,
            levels=trial.levels,
            error=float(trial.wrong.mean()),
            balanced_error=float(class_errors.mean()),
            auroc=None if scores is None else auroc(scores[is_good], scores[~is_good]),
            fold_errors=self.fold_errors(trial).tolist(),
        )

    def _wilcoxon_tests(self) -> list[WilcoxonTest]:
        """Each method at its best number of levels, against each other."""
        from scipy.stats import wilcoxon

        best: dict[str, Trial] = {}
        for trial in sorted(self.trials, key=lambda trial: trial.wrong.mean()):
            best.setdefault(trial.method, trial)
        tests = []
        for better, worse in combinations(best.values(), 2):
            # Counts are subtracted before they are divided, so that equal gaps stay exactly tied.
            more_wrong = better.wrong.astype(int) - worse.wrong
            gaps = np.bincount(self.folds, more_wrong) / np.bincount(self.folds)
            p = float(wilcoxon(gaps).pvalue) if gaps.any() else 1.0
            tests.append(WilcoxonTest(better=better.name, worse=worse.name, p=p))
        return tests


def compare(
    data: str | os.PathLike[str],
    *,
    methods: Sequence[str] = USUAL_METHODS,
    paper: bool = False,
    group: str | None = None,
    good: str | None = None,
    roi: str | Sequence[int] | None = None,
    bit_depth: int | None = None,
    backbone: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Cross-validate on the `train` split of `data`.

    An error is a good part that does not pass or a defective one that does. With `paper`, the three
    descriptors go through the paper's classifier instead, and its own boundary decides.
    """
    recipe = PartRecipe(
        method="sfd-paper" if paper else "auto",
        group=group,
        good=good,
        roi=parse_roi(roi),
        bit_depth=bit_depth,
    )
    samples = read_training_split(Path(data), recipe)
    networks = networks_for(() if paper else methods, backbone)
    parts = prepare(samples, recipe, progress)
    if paper:
        entrants = [
            _Entrant(family, levels, [paper_method(family, levels, parts)])
            for family, levels in product(PAPER_FAMILIES, PAPER_LEVELS)
        ]
    else:
        entrants = [_Entrant(name, None, methods_for(name, parts, networks)) for name in methods]
    chosen = choose_learners(parts, [method for entrant in entrants for method in entrant.methods])
    labels = parts.labels.take(chosen)
    truth = np.minimum(labels.numbers, 1) if labels.has_good else labels.numbers
    _check_enough(truth, labels.groups)

    fold_numbers, folds = folds_for(labels, _FOLDS, grouped=parts.grouped), []
    for number in np.unique(fold_numbers):
        is_held = fold_numbers == number
        inner = folds_for(labels.take(~is_held), _INNER_FOLDS, grouped=parts.grouped)
        folds.append(_Fold(is_held, inner if labels.has_good and not paper else None))

    @cache  # auto is patch and sfd together, and need not learn them again
    def readings_by_fold(method: Method) -> list[list[Reading]]:
        studies = list(parallel_map(partial(parts.study, [method]), chosen))
        return list(parallel_map(partial(_read, method, studies, labels), folds))

    trials = []
    for entrant in track(entrants, len(entrants), "Comparing", progress):
        said, scores = np.zeros((2, len(truth)))
        by_method = [readings_by_fold(method) for method in entrant.methods]
        for fold, *each_methods in zip(folds, *by_method, strict=True):
            readings = [Reading.join(one) for one in zip(*each_methods, strict=True)]
            if paper:
                answers = _by_the_svms_boundary(readings)
            elif labels.has_good:
                answers = _by_thresholds(readings, fold, labels, entrant.methods, parts.usual_size)
            else:
                answers = _by_the_likeliest_class(readings)
            said[fold.is_held], scores[fold.is_held] = answers
        wrong = said != truth
        trials.append(
            Trial(entrant.name, entrant.levels, wrong, scores if labels.has_good else None)
        )
    return Comparison(parts, truth, fold_numbers, trials)


def _check_enough(truth: Array, groups: Array) -> None:
    classes = range(max(truth.max(), 1) + 1)
    if min(len(set(groups[truth == number])) for number in classes) < _LEAST_PARTS:
        raise FlawscopeError(
            f"comparing takes at least {_LEAST_PARTS} parts of each class, defective ones too"
        )


def _read(method: Method, studies: list[Any], labels: Labels, fold: _Fold) -> list[Reading]:
    """The held pictures as the rest taught; then, given inner folds, the rest held out too."""
    rest = np.flatnonzero(~fold.is_held)
    readings: list[Reading] = []
    if fold.inner_folds is None:
        ensemble = learn([method], studies, labels, rest)
    else:
        known = [studies[i] for i in rest]
        ensemble, readings = cross_validate(
            [method], known, labels.take(rest), fold.inner_folds, silent
        )
    return [ensemble.read(studies[i]) for i in np.flatnonzero(fold.is_held)] + readings


def _by_the_svms_boundary(readings: list[Reading]) -> tuple[Array, Array]:
    scores = np.array([reading.novelty["shapes"] for reading in readings])
    return scores > 0, scores


def _by_the_likeliest_class(readings: list[Reading]) -> tuple[Array, Array]:
    likeliest = np.array([reading.logits for reading in readings]).argmax(axis=1)
    return likeliest, np.zeros(len(readings))


def _by_thresholds(
    readings: list[Reading], fold: _Fold, labels: Labels, methods: list[Method], size: Array
) -> tuple[Array, Array]:
    """Set the thresholds on the rest, and say which held parts do not pass.

    Unlike training, this takes the usual rates, and no picture in another light or place.
    """
    assert fold.inner_folds is not None
    held, rest = readings[: fold.is_held.sum()], readings[fold.is_held.sum() :]
    labels = labels.take(~fold.is_held)
    is_bad = labels.numbers > 0
    found = calibrate(methods, size, rest, labels, fold.inner_folds)
    limits = Thresholds(found.scores[~is_bad], found.scores[is_bad], int((~is_bad).sum()))
    if found.allowances:
        held = [found.allowances(reading) for reading in held]
    scores = np.array([found.blend.score(reading) for reading in held])
    return scores > limits.review_above, scores
