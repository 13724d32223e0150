"""The dictionary of visual words as a scikit-learn transformer."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted, validate_data

from flawscope.core.arrays import Array
from flawscope.features.visual_words.histograms import word_histograms

_MAX_KMEANS_ITERATIONS = 30


class VisualWords(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn each region's local descriptors, (n, d), into a histogram of `words` k-means words.

    In a plain table, each row is a region of one descriptor. The dictionary, `words_`, is learned
    from at most `sample` descriptors, and never has more words than those.
    """

    def __init__(self, words: int = 25, sample: int = 30_000, random_state: int = 0) -> None:
        self.words = words
        self.sample = sample
        self.random_state = random_state

    def fit(self, X: Sequence[Array] | Array, y: Any = None) -> Self:
        """Learn the dictionary."""
        table = np.concatenate(X) if _holds_regions(X) else X
        descriptors = validate_data(self, table, dtype=np.float32)
        shuffled = np.random.default_rng(self.random_state).permutation(len(descriptors))
        sample = descriptors[shuffled[: self.sample]]
        kmeans = KMeans(
            min(self.words, len(sample)),
            max_iter=_MAX_KMEANS_ITERATIONS,
            random_state=self.random_state,
        )
        self.words_ = kmeans.fit(sample).cluster_centers_
        return self

    def transform(self, X: Sequence[Array] | Array) -> Array:
        """Give each region a histogram that sums to one, or zeros if it has no descriptors."""
        check_is_fitted(self)
        if isinstance(X, Sequence) and not X:
            return word_histograms(self.words_, [])
        if not _holds_regions(X):
            return word_histograms(self.words_, validate_data(self, X, reset=False)[:, None])
        validate_data(self, np.concatenate(X), reset=False, ensure_min_samples=0)
        return word_histograms(self.words_, X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        count = len(self.words_) if hasattr(self, "words_") else self.words
        return np.array([f"word{i}" for i in range(count)], object)


def _holds_regions(X: object) -> bool:
    """Tell a list of tables from a single table."""
    return isinstance(X, Iterable) and not issparse(X) and np.ndim(next(iter(X), 0)) == 2
