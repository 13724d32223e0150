"""A compact memory of good patches."""

from typing import NamedTuple, Self

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.classifiers import spreads
from flawscope.core.neighbours import nearest, squared_distances

_PRINCIPAL_COMPONENTS = 64
_CORESET_DIMENSIONS = 32  # of the random projection in which the patches to keep are chosen

# A patch's leeway grows with its distances from its neighbours and from the centre.
_LEEWAY_NEIGHBOURS = 9  # counting the patch itself
_NEIGHBOUR_POWER = 0.5
_CENTRE_POWER = 0.3
_DISTANCE_FLOOR = 0.1  # added to both distances, so that no leeway is zero


class PatchMemory(NamedTuple):
    """Patches that cover the good ones evenly, in a smaller space."""

    centre: Array
    projection: Array
    patches: Array
    leeway: Array
    """How far from each a good patch may be. Edges and corners vary more than plain surfaces."""

    @classmethod
    def fit(cls, good: Array, size: int) -> Self:
        """Keep `size` of the good patches, (n, channels)."""
        centre = good.mean(axis=0)
        spread = spreads(good, 0)
        standardised = (good - centre) / spread
        _, eigenvectors = np.linalg.eigh((standardised.T @ standardised).astype(float))
        axes = eigenvectors[:, -_PRINCIPAL_COMPONENTS:]
        points = standardised @ axes.astype(np.float32)
        patches = points[greedy_coreset(points, count=min(size, len(points) // 2 + 1))]
        projection = (axes / spread[:, None]).astype(np.float32)
        return cls(centre, projection, patches, _leeway(patches))

    def __call__(self, features: Array) -> Array:
        """Measure how far each patch is from the nearest good one, in units of that one's leeway.

        A memory of fewer channels than the patches have looks at the last, which are the deepest.
        """
        channels = len(self.centre)
        points = (features[:, -channels:] - self.centre) @ self.projection
        match = nearest(points, self.patches)
        return np.linalg.norm(points - self.patches[match], axis=1) / self.leeway[match]


def _leeway(patches: Array) -> Array:
    neighbours = min(_LEEWAY_NEIGHBOURS, len(patches))
    squares = np.partition(squared_distances(patches, patches), neighbours - 1)[:, :neighbours]
    from_neighbours = np.sqrt(squares).mean(axis=1) + _DISTANCE_FLOOR
    from_centre = np.linalg.norm(patches, axis=1) + _DISTANCE_FLOOR
    return from_neighbours**_NEIGHBOUR_POWER * from_centre**_CENTRE_POWER


def greedy_coreset(points: Array, *, count: int) -> list[int]:
    """Pick `count` points as PatchCore does: each is the furthest from those taken before it."""
    rng = np.random.default_rng(0)
    projected = rng.standard_normal((_CORESET_DIMENSIONS, points.shape[1]), np.float32) @ points.T
    squared_norms = np.einsum("ij,ij->j", projected, projected)
    squares_to_taken = np.full(len(points), np.inf, np.float32)
    taken = [0]
    while len(taken) < count:
        last = taken[-1]
        squares_to_last = squared_norms + squared_norms[last] - (2 * projected[:, last]) @ projected
        np.minimum(squares_to_taken, squares_to_last, out=squares_to_taken)
        squares_to_taken[last] = -np.inf
        taken.append(int(squares_to_taken.argmax()))
    return taken
