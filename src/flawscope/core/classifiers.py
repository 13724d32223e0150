"""Classifiers that scikit-learn fits, kept and run as plain arrays."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np

from flawscope.core.arrays import Array

_UNSEEN_CLASS_LOGIT = -30.0
_LINEAR_SPREAD_FLOOR = 0.1  # of the median spread
_MAX_BATCH_ROWS = 256
_MIN_EPOCHS = 2


def spreads(x: Array, floor: float) -> Array:
    """Return each column's deviation, plus `floor` times the median one so none is near zero."""
    spread = x.std(axis=0)
    return spread + floor * np.median(spread) + 1e-3 * spread.mean() + 1e-6


class Linear(NamedTuple):
    """A linear classifier. Calling it gives a logit for each class."""

    centre: Array
    weights: Array
    bias: Array

    @classmethod
    def fit(
        cls, x: Array, labels: Array, classes: int, *, strength: float = 0.1, balanced: bool = True
    ) -> Self:
        """Fit a logistic regression to `labels` from 0. If `balanced`, classes weigh the same."""
        from sklearn.linear_model import LogisticRegression

        centre = x.mean(axis=0)
        spread = spreads(x, _LINEAR_SPREAD_FLOOR)
        model = LogisticRegression(
            alpha=1 / strength, class_weight="balanced" if balanced else None
        )
        fit_quietly(model, (x - centre) / spread, labels)

        # Of two classes, scikit-learn gives coefficients only for the second; the first stays at 0.
        with_coefficients = model.classes_ if len(model.coef_) > 1 else model.classes_[1:]
        weights = np.zeros((x.shape[1], classes), np.float32)
        weights[:, with_coefficients] = (model.coef_ / spread).T
        bias = np.full(classes, _UNSEEN_CLASS_LOGIT)
        bias[model.classes_] = 0
        bias[with_coefficients] = model.intercept_
        return cls(centre, weights, bias)

    def __call__(self, x: Array) -> Array:
        return (x - self.centre) @ self.weights + self.bias


class Perceptron(NamedTuple):
    """A network of one hidden layer of rectified units. Calling it gives its logits."""

    first: Array
    first_bias: Array
    second: Array
    second_bias: Array

    @classmethod
    def fit(cls, no: Array, yes: Array, *, units: int, steps: int) -> Self:
        """Learn to tell rows of `yes` from rows of `no`, in about `steps` batches.

        Its one logit is that of yes.
        """
        from sklearn.neural_network import MLPClassifier

        centre = no.mean(axis=0)
        spread = spreads(no, 0)
        x = ((np.vstack([no, yes]) - centre) / spread).astype(np.float32)
        is_yes = np.arange(len(x)) >= len(no)
        batch = min(_MAX_BATCH_ROWS, len(x))
        model = MLPClassifier(
            hidden_layer_sizes=(units,),
            alpha=0.01,
            batch_size=batch,
            learning_rate_init=3e-3,
            max_iter=max(steps * batch // len(x), _MIN_EPOCHS),
            random_state=0,
        )
        fit_quietly(model, x, is_yes)
        # The first layer takes the scaling in, so that it runs on raw features.
        first = (model.coefs_[0] / spread[:, None]).astype(np.float32)
        bias = (model.intercepts_[0] - centre @ first).astype(np.float32)
        return cls(first, bias, model.coefs_[1][:, 0], model.intercepts_[1])

    def __call__(self, x: Array) -> Array:
        hidden = np.maximum(x @ self.first + self.first_bias, 0)
        return hidden @ self.second + self.second_bias


def fit_quietly(model: Any, x: Array, labels: Array) -> Any:
    """Call `model.fit`, without warnings about its iterations."""
    from sklearn.exceptions import ConvergenceWarning

    # Stopping early is meant. A filter for the duration only would not be thread-safe.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    return model.fit(x, labels)
