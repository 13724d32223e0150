"""The `sfd-paper` method: correlation selection and a one-class SVM (section 3.1 of the paper)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import Any, NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.core.folds import assign_folds
from flawscope.core.neighbours import squared_distances
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.method import Labels, Reading, Scorer
from flawscope.parts.methods.threshold_stack import ThresholdStackDescription, ThresholdStackMethod

_NUS = (0.02, 0.05, 0.1, 0.2)
_WIDTHS = (0.03, 0.12, 0.5, 2.0)
"""Gamma times the number of features."""


class _Machine(NamedTuple):
    columns: Array
    centre: Array
    spread: Array
    vectors: Array
    coefficients: Array
    gamma: Array
    offset: Array
    bands: Array


@dataclass(frozen=True)
class PaperMethod(ThresholdStackMethod):
    """Implements `Method`. Its signal is positive outside the SVM's own boundary."""

    def fit(self, studies: Sequence[ThresholdStackDescription], labels: Labels) -> Scorer:
        from flawscope.features.selection import CorrelationSelector

        bad = labels.numbers > 0
        if not labels.has_good or not labels.supervised:
            raise FlawscopeError(
                "sfd-paper picks its features by their correlation with the labels, so it "
                "needs good pictures and at least 3 defective parts; `method` sfd learns from "
                "good ones alone"
            )
        x = np.array([study.features for study in studies], float)
        columns = CorrelationSelector().fit(x, bad).selected_
        centre, spread = x[~bad][:, columns].mean(axis=0), x[:, columns].std(axis=0)
        x = (x[:, columns] - centre) / spread
        distances = squared_distances(x, x)
        nu, gamma = _tune(distances / len(columns), bad, assign_folds(labels.groups, bad, 10))
        gamma /= len(columns)
        svm = _svm(np.exp(-gamma * distances), np.flatnonzero(~bad), nu)
        bands = np.mean([study.bands for study in compress(studies, ~bad)], axis=0)
        learned = (x[~bad][svm.support_], svm.dual_coef_[0], np.array(gamma), svm.offset_)
        return PaperScorer(self, _Machine(columns, centre, spread, *learned, bands))

    def restore_scorer(self, file: ModelFile) -> Scorer:
        return PaperScorer(self, file.take("svm", _Machine))


@dataclass(frozen=True)
class PaperScorer:
    """Implements `Scorer`."""

    method: PaperMethod
    svm: _Machine

    def read(self, description: ThresholdStackDescription) -> Reading:
        distances = squared_distances(self._standard(description)[None], self.svm.vectors)[0]
        support = np.logaddexp.reduce(np.log(self.svm.coefficients) - self.svm.gamma * distances)
        return Reading({"shapes": float(np.log(self.svm.offset[0] + 1e-300) - support)})

    def reasons(self, description: ThresholdStackDescription) -> list[str]:
        gaps = np.zeros(len(description.features))
        gaps[self.svm.columns] = self._standard(description)
        return self.method.explain(np.abs(gaps), gaps > 0, description.bands - self.svm.bands)

    def store(self, file: ModelFile) -> None:
        file.put("svm", self.svm)

    def _standard(self, description: ThresholdStackDescription) -> Array:
        return (description.features[self.svm.columns] - self.svm.centre) / self.svm.spread


def _tune(distances: Array, bad: Array, folds: Array) -> tuple[float, float]:
    """The nu and width with the fewest errors over the folds."""
    errors = dict.fromkeys(product(_NUS, _WIDTHS), 0)
    for width in _WIDTHS:
        kernel = np.exp(-width * distances)
        for nu, fold in product(_NUS, np.unique(folds)):
            good, held = np.flatnonzero((folds != fold) & ~bad), folds == fold
            svm = _svm(kernel, good, nu)
            outside = kernel[np.ix_(held, good[svm.support_])] @ svm.dual_coef_[0] < svm.offset_
            errors[nu, width] += int((outside != bad[held]).sum())
    return min(errors, key=errors.__getitem__)


def _svm(kernel: Array, rows: Array, nu: float) -> Any:
    from sklearn.svm import OneClassSVM

    return OneClassSVM(kernel="precomputed", nu=nu).fit(kernel[np.ix_(rows, rows)])
