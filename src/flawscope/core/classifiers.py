"""Classifiers that scikit-learn fits, kept and run as plain arrays."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np

from flawscope.core.arrays import Array

_NEVER = -30.0
"""The logit of a class that training never saw."""


def spreads(x: Array, floor: float) -> Array:
    """Each column's deviation, plus `floor` times the usual one so that none is near zero."""
    spread = x.std(axis=0)
    return spread + floor * np.median(spread) + 1e-3 * spread.mean() + 1e-6


class Linear(NamedTuple):
    """A logit for each class."""

    centre: Array
    weights: Array
    bias: Array

    @classmethod
    def fit(
        cls, x: Array, labels: Array, classes: int, *, strength: float = 0.1, balanced: bool = True
    ) -> Self:
        """Logistic regression; if `balanced`, the classes weigh the same. `labels` count from 0."""
        from sklearn.linear_model import LogisticRegression

        centre, spread = x.mean(axis=0), spreads(x, 0.1)
        model = fitted(
            LogisticRegression(C=strength, class_weight="balanced" if balanced else None),
            (x - centre) / spread,
            labels,
        )
        rows = model.classes_ if len(model.coef_) > 1 else model.classes_[1:]
        weights, bias = np.zeros((x.shape[1], classes), np.float32), np.full(classes, _NEVER)
        bias[model.classes_] = 0
        weights[:, rows], bias[rows] = (model.coef_ / spread).T, model.intercept_
        return cls(centre, weights, bias)

    def __call__(self, x: Array) -> Array:
        return (x - self.centre) @ self.weights + self.bias


class Perceptron(NamedTuple):
    """One hidden layer of rectified units, and a logit that says yes."""

    first: Array
    first_bias: Array
    second: Array
    second_bias: Array

    @classmethod
    def fit(cls, no: Array, yes: Array, *, units: int, steps: int) -> Self:
        """About `steps` batches of gradient descent."""
        from sklearn.neural_network import MLPClassifier

        centre, spread = no.mean(axis=0), spreads(no, 0)
        x = ((np.vstack([no, yes]) - centre) / spread).astype(np.float32)
        batch = min(256, len(x))
        model = MLPClassifier(
            (units,),
            alpha=0.01,
            batch_size=batch,
            learning_rate_init=3e-3,
            max_iter=max(steps * batch // len(x), 2),
            random_state=0,
        )
        fitted(model, x, np.arange(len(x)) >= len(no))
        first = (model.coefs_[0] / spread[:, None]).astype(np.float32)
        bias = (model.intercepts_[0] - centre @ first).astype(np.float32)
        return cls(first, bias, model.coefs_[1][:, 0], model.intercepts_[1])

    def __call__(self, x: Array) -> Array:
        return np.maximum(x @ self.first + self.first_bias, 0) @ self.second + self.second_bias


def fitted(model: Any, x: Array, labels: Array) -> Any:
    """`model.fit`, without warnings about its iterations."""
    from sklearn.exceptions import ConvergenceWarning

    # Stopping early is meant. A filter for the duration only would not be thread-safe.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    return model.fit(x, labels)
