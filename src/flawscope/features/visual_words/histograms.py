"""Bags of visual words (Hittawe et al. 2015, section 2.2)."""

from collections.abc import Sequence

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.neighbours import nearest


def word_histograms(words: Array, descriptors: Sequence[Array] | Array) -> Array:
    """For each region's descriptors, (n, d), the share nearest to each word."""
    counts = np.array([len(some) for some in descriptors], int)
    every = np.concatenate([np.zeros((0, words.shape[1]), words.dtype), *descriptors])
    slots = np.repeat(np.arange(len(counts)) * len(words), counts) + nearest(every, words)
    found = np.bincount(slots, minlength=len(counts) * len(words)).reshape(-1, len(words))
    return found / np.maximum(counts, 1)[:, None]
