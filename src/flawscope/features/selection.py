"""Choosing features by correlation (Timm and Martinetz 2010, section 3.1)."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted, validate_data

from flawscope.core.arrays import Array

_MIN_SPREAD = 1e-9  # a column that varies no more than this is constant, and never taken


class CorrelationSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Take features by their correlation with two-class labels, strongest first, up to `limit`.

    One is passed over if its correlation with any taken so far reaches `tau`. Both correlations
    are absolute. `selected_` holds the columns in the order they were taken.
    """

    def __init__(self, tau: float = 0.2, limit: int = 200) -> None:
        self.tau = tau
        self.limit = limit

    def fit(self, X: Array, y: Array) -> Self:
        """Choose the columns."""
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            raise ValueError(f"selection needs two classes, not {len(classes)}")
        spread = X.std(axis=0)
        available = spread > _MIN_SPREAD
        # Centred columns of unit length, whose dot products are their correlations.
        lengths = np.where(available, spread * np.sqrt(len(X)), np.inf)
        unit_columns = (X - X.mean(axis=0)) / lengths
        relevance = np.abs(labels @ unit_columns)
        chosen: list[int] = []
        while available.any() and len(chosen) < self.limit:
            best = int(np.argmax(np.where(available, relevance, -1)))
            chosen.append(best)
            available &= np.abs(unit_columns[:, best] @ unit_columns) < self.tau
            available[best] = False
        self.selected_ = np.array(chosen, int)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)
