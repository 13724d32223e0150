"""Distances between sets of vectors, from one matrix product."""

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.threads import one_blas_thread, parallel_map

_MAX_PAIRS_AT_ONCE = 300_000  # bounds the memory that each thread takes


def squared_distances(a: Array, b: Array) -> Array:
    """Return the squared distance from each row of `a` to each of `b`, (len(a), len(b))."""
    squares = (-2 * a) @ b.T
    squares += np.einsum("ij,ij->i", b, b)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    return np.maximum(squares, 0, out=squares)


def nearest(a: Array, b: Array) -> Array:
    """Find the index of the nearest row of `b` for each row of `a`, in bounded memory."""
    # For one row of `a`, the least |a - b|² is the greatest a·b - |b|²/2. With one more column
    # in each, the product gives that at once.
    b = np.column_stack([b, np.einsum("ij,ij->i", b, b) / -2])
    block_rows = max(_MAX_PAIRS_AT_ONCE // len(b), 1)

    def search_block(start: int) -> Array:
        block = a[start : start + block_rows]
        return (np.column_stack([block, np.ones(len(block), a.dtype)]) @ b.T).argmax(axis=1)

    with one_blas_thread():
        blocks = list(parallel_map(search_block, range(0, len(a), block_rows)))
    return np.concatenate(blocks) if blocks else np.zeros(0, int)
