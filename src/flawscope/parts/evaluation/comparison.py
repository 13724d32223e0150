"""The paper's experiment on any folder: grouped 10-fold, with all learning inside the folds."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations, repeat
from pathlib import Path
from typing import Any

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.curves import auroc
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.threads import parallel_map
from flawscope.features.threshold_stack.descriptors import Family
from flawscope.io.parts_data import read_parts
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.parts.methods.method import Labels, Method, Reading
from flawscope.parts.preparation.window import parse_roi
from flawscope.parts.training.cross_validation import calibrate, cross_read, folds_for, learn
from flawscope.parts.training.method_choice import backbone_for, methods_for, paper_method
from flawscope.parts.training.train import choose_learners
from flawscope.parts.training.training_set import TrainingSet, read_training_set

USUAL_METHODS = ("auto", "patch", "sfd", "sgf", "spec")
PAPER_FAMILIES: tuple[Family, ...] = ("sfd", "sgf", "spec")
PAPER_LEVELS = (16, 32, 64, 128, 256)

_FOLDS, _INNER_FOLDS = 10, 3
_LEAST_PARTS = 5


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

    def measures(self) -> dict[str, Any]:
        """Every figure, as `comparison.json` holds them."""
        from scipy.stats import wilcoxon

        best: dict[str, Trial] = {}
        for trial in sorted(self.trials, key=lambda trial: trial.wrong.mean()):
            best.setdefault(trial.method, trial)
        tests = []
        for a, b in combinations(best.values(), 2):
            gaps = self.fold_errors(a) - self.fold_errors(b)
            p = float(wilcoxon(gaps).pvalue) if gaps.any() else 1.0
            tests.append({"better": a.name, "worse": b.name, "p": p})
        counts, has_good = np.bincount(self.truth), self.parts.labels.has_good
        return {
            "pictures": len(self.truth),
            "always_good_error": float(self.truth.mean()) if has_good else None,
            "trials": [
                {
                    "method": t.method,
                    "levels": t.levels,
                    "error": float(t.wrong.mean()),
                    "balanced_error": float((np.bincount(self.truth, t.wrong) / counts).mean()),
                    "auroc": None
                    if t.scores is None
                    else auroc(t.scores[self.truth == 0], t.scores[self.truth > 0]),
                    "fold_errors": self.fold_errors(t).tolist(),
                }
                for t in self.trials
            ],
            "wilcoxon": tests,
            "notes": self.parts.notes,
        }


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
    samples, window = read_parts(Path(data), "train", good=good), parse_roi(roi)
    network = None if paper else backbone_for(methods, backbone)
    parts = read_training_set(
        Path(data), samples, roi=window, bit_depth=bit_depth, group=group, progress=progress
    )
    entrants = (
        list(_paper_entrants(parts))
        if paper
        else [(m, None, methods_for(m, parts, network)) for m in methods]
    )
    chosen = choose_learners(parts, [method for *_, ensemble in entrants for method in ensemble])
    labels = parts.labels.take(chosen)
    truth = np.minimum(labels.numbers, 1) if labels.has_good else labels.numbers
    if (
        min(len(set(labels.groups[truth == k])) for k in range(max(truth.max(), 1) + 1))
        < _LEAST_PARTS
    ):
        raise FlawscopeError(
            f"comparing takes at least {_LEAST_PARTS} parts of each class, defective ones too"
        )
    folds = folds_for(labels, _FOLDS, grouped=parts.grouped)

    helds = [folds == fold for fold in np.unique(folds)]
    calibrates = labels.has_good and not paper
    inner = [folds_for(labels.take(~held), _INNER_FOLDS, grouped=parts.grouped) for held in helds]

    @cache  # auto is patch and sfd together, and need not learn them again
    def read(method: Method) -> list[list[Reading]]:
        studies = list(parallel_map(partial(parts.study, [method]), chosen))
        splits = zip(helds, inner if calibrates else repeat(None), strict=False)
        return list(parallel_map(lambda split: _read(method, studies, labels, *split), splits))

    trials = []
    for name, levels, ensemble in track(entrants, len(entrants), "Comparing", progress):
        said, scores = np.zeros((2, len(truth)))
        for held, rest_folds, *each in zip(helds, inner, *map(read, ensemble), strict=True):
            readings = list(map(Reading.join, zip(*each, strict=True)))
            tested, rest = readings[: held.sum()], readings[held.sum() :]
            if paper:
                scores[held] = [reading.novelty["shapes"] for reading in tested]
                said[held] = scores[held] > 0
            elif calibrates:
                bad = truth[~held] > 0
                found = calibrate(ensemble, parts.usual_size, rest, bad, rest_folds)
                limits = Thresholds(found.scores[~bad], found.scores[bad], int((~bad).sum()))
                scores[held] = list(map(found.blend.score, tested))
                said[held] = scores[held] > limits.review_above
            else:
                said[held] = np.array([reading.logits for reading in tested]).argmax(axis=1)
        trials.append(Trial(name, levels, said != truth, scores if labels.has_good else None))
    return Comparison(parts, truth, folds, trials)


def _paper_entrants(parts: TrainingSet) -> Iterator[tuple[str, int | None, list[Method]]]:
    for family in PAPER_FAMILIES:
        for levels in PAPER_LEVELS:
            yield family, levels, [paper_method(family, levels, parts)]


def _read(
    method: Method, studies: list[Any], labels: Labels, held: Array, inner: Array | None
) -> list[Reading]:
    """The held pictures as the rest taught; then, given `inner` folds, the rest held out too."""
    rest = np.flatnonzero(~held)
    readings: list[Reading] = []
    if inner is None:
        ensemble = learn([method], studies, labels, rest)
    else:
        known = [studies[i] for i in rest]
        ensemble, readings = cross_read([method], known, labels.take(rest), inner, silent)
    return [ensemble.read(studies[i]) for i in np.flatnonzero(held)] + readings
