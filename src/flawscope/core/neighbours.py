"""Distances between sets of vectors, from one matrix product."""

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.threads import one_blas_thread, parallel_map


def squared_distances(a: Array, b: Array) -> Array:
    """Between each row of `a` and each of `b`, (len(a), len(b))."""
    squares = (-2 * a) @ b.T
    squares += np.einsum("ij,ij->i", b, b)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    return np.maximum(squares, 0, out=squares)


def nearest(a: Array, b: Array) -> Array:
    """For each row of `a`, the index of the nearest row of `b`, in bounded memory."""
    halves, step = np.einsum("ij,ij->i", b, b) / 2, max(300_000 // len(b), 1)

    def search(start: int) -> Array:
        closeness = a[start : start + step] @ b.T
        closeness -= halves
        return closeness.argmax(axis=1)

    with one_blas_thread():
        return np.concatenate([np.zeros(0, int), *parallel_map(search, range(0, len(a), step))])
