"""The dictionary of visual words as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted

from flawscope.core.arrays import Array
from flawscope.features.visual_words.histograms import word_histograms

_MAX_KMEANS_ITERATIONS = 30


class VisualWords(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn each region's local descriptors, (n, d), into a histogram of `words` k-means words.

    The dictionary, `words_`, is learned from at most `sample` descriptors.
    """

    def __init__(self, words: int = 25, sample: int = 30_000, random_state: int = 0) -> None:
        self.words = words
        self.sample = sample
        self.random_state = random_state

    def fit(self, X: Sequence[Array], y: Any = None) -> Self:
        """Learn the dictionary."""
        descriptors = np.concatenate(X, dtype=np.float32)
        shuffled = np.random.default_rng(self.random_state).permutation(len(descriptors))
        kmeans = KMeans(self.words, max_iter=_MAX_KMEANS_ITERATIONS, random_state=self.random_state)
        self.words_ = kmeans.fit(descriptors[shuffled[: self.sample]]).cluster_centers_
        return self

    def transform(self, X: Sequence[Array]) -> Array:
        """Give each region a histogram that sums to one, or zeros if it has no descriptors."""
        check_is_fitted(self)
        return word_histograms(self.words_, X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        return np.array([f"word{i}" for i in range(self.words)], object)
