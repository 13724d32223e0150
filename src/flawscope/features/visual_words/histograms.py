"""Bags of visual words (Hittawe et al. 2015, section 2.2)."""

from collections.abc import Sequence

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.neighbours import nearest


def word_histograms(words: Array, descriptors: Sequence[Array] | Array) -> Array:
    """Return the share of each region's descriptors, (n, d), that is nearest to each word."""
    sizes = np.array([len(region) for region in descriptors], int)
    empty = np.zeros((0, words.shape[1]), words.dtype)  # there may be no regions
    nearest_word = nearest(np.concatenate([empty, *descriptors]), words)
    region_number = np.repeat(np.arange(len(sizes)), sizes)
    bins = region_number * len(words) + nearest_word
    counts = np.bincount(bins, minlength=len(sizes) * len(words)).reshape(-1, len(words))
    return counts / np.maximum(sizes, 1)[:, None]
