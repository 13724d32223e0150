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

ON_THE_BOUNDARY = Reading(novelty={"shapes": 0.0})
"""What is read of a picture that lies just on the SVM's own boundary."""

_NUS = (0.02, 0.05, 0.1, 0.2)
_SCALED_GAMMAS = (0.03, 0.12, 0.5, 2.0)
"""Gamma times the number of features."""
_TUNING_FOLDS = 10
_MIN_OFFSET = 1e-300  # keeps the logarithm finite


class _StoredSvm(NamedTuple):
    """The chosen columns and their scaling, the SVM, and the mean bands of the good pictures."""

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
    """The paper's `Method`. Its signal is positive outside the SVM's own boundary."""

    def fit(self, studies: Sequence[ThresholdStackDescription], labels: Labels) -> Scorer:
        from flawscope.features.selection import CorrelationSelector

        bad = labels.numbers > 0
        if not labels.has_good or not labels.supervised:
            raise FlawscopeError(
                "sfd-paper picks its features by their correlation with the labels, so it "
                "needs good pictures and at least 3 defective parts; `method` sfd learns from "
                "good ones alone"
            )
        features = np.array([study.features for study in studies], float)
        columns = CorrelationSelector().fit(features, bad).selected_
        # Magnitudes run to thousands and phases to π, so unscaled a few would drown all the rest.
        centre = features[~bad][:, columns].mean(axis=0)
        spread = features[:, columns].std(axis=0)
        standardised = (features[:, columns] - centre) / spread
        distances = squared_distances(standardised, standardised)

        folds = assign_folds(labels.groups, bad, _TUNING_FOLDS)
        nu, scaled_gamma = _tune(distances / len(columns), bad, folds)
        gamma = scaled_gamma / len(columns)
        svm = _fit_svm(np.exp(-gamma * distances), np.flatnonzero(~bad), nu)
        stored = _StoredSvm(
            columns,
            centre,
            spread,
            vectors=standardised[~bad][svm.support_],
            coefficients=svm.dual_coef_[0],
            gamma=np.array(gamma),
            offset=svm.offset_,
            bands=np.mean([study.bands for study in compress(studies, ~bad)], axis=0),
        )
        return PaperScorer(self, stored)

    def restore_scorer(self, file: ModelFile) -> Scorer:
        return PaperScorer(self, file.take("svm", _StoredSvm))


@dataclass(frozen=True)
class PaperScorer:
    """The `Scorer` of `PaperMethod`."""

    method: PaperMethod
    svm: _StoredSvm

    def read(self, description: ThresholdStackDescription) -> Reading:
        svm = self.svm
        distances = squared_distances(self._standardise(description)[None], svm.vectors)[0]
        log_support = np.logaddexp.reduce(np.log(svm.coefficients) - svm.gamma * distances)
        log_boundary = np.log(svm.offset[0] + _MIN_OFFSET)
        return Reading(novelty={"shapes": float(log_boundary - log_support)})

    def reasons(self, description: ThresholdStackDescription) -> list[str]:
        deviations = np.zeros(len(description.features))
        deviations[self.svm.columns] = self._standardise(description)
        band_differences = description.bands - self.svm.bands
        return self.method.explain(np.abs(deviations), band_differences)

    def store(self, file: ModelFile) -> None:
        file.put("svm", self.svm)

    def _standardise(self, description: ThresholdStackDescription) -> Array:
        return (description.features[self.svm.columns] - self.svm.centre) / self.svm.spread


def _tune(distances: Array, bad: Array, folds: Array) -> tuple[float, float]:
    """Find the nu and the scaled gamma that make the fewest errors over the folds."""
    errors = dict.fromkeys(product(_NUS, _SCALED_GAMMAS), 0)
    for scaled_gamma in _SCALED_GAMMAS:
        kernel = np.exp(-scaled_gamma * distances)
        for nu, fold in product(_NUS, np.unique(folds)):
            held_out = folds == fold
            training = np.flatnonzero(~held_out & ~bad)
            svm = _fit_svm(kernel, training, nu)
            support = kernel[np.ix_(held_out, training[svm.support_])] @ svm.dual_coef_[0]
            outside = support < svm.offset_
            errors[nu, scaled_gamma] += int((outside != bad[held_out]).sum())
    return min(errors, key=lambda settings: errors[settings])


def _fit_svm(kernel: Array, rows: Array, nu: float) -> Any:
    from sklearn.svm import OneClassSVM

    return OneClassSVM(kernel="precomputed", nu=nu).fit(kernel[np.ix_(rows, rows)])
