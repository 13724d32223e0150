"""A compact memory of good patches."""

from typing import NamedTuple, Self

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.classifiers import spreads
from flawscope.core.neighbours import nearest, squared_distances

_DIMENSIONS = 64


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
        centre, spread = good.mean(axis=0), spreads(good, 0)
        standard = (good - centre) / spread
        axes = np.linalg.eigh((standard.T @ standard).astype(float))[1][:, -_DIMENSIONS:]
        points = standard @ axes.astype(np.float32)
        patches = points[_spread_out(points, min(size, len(points) // 2 + 1))]
        closest = min(9, len(patches))
        gaps = np.sqrt(np.partition(squared_distances(patches, patches), closest - 1)[:, :closest])
        leeway = (gaps.mean(axis=1) + 0.1) ** 0.5 * (np.linalg.norm(patches, axis=1) + 0.1) ** 0.3
        return cls(centre, (axes / spread[:, None]).astype(np.float32), patches, leeway)

    def __call__(self, features: Array) -> Array:
        """How far each patch is from the nearest good one, in units of that one's leeway.

        A memory of fewer channels than the patches have looks at the last, which are the deepest.
        """
        points = (features[:, -len(self.centre) :] - self.centre) @ self.projection
        match = nearest(points, self.patches)
        return np.linalg.norm(points - self.patches[match], axis=1) / self.leeway[match]


def _spread_out(points: Array, count: int) -> list[int]:
    """Greedily the point furthest from those taken, measured in a random 32-dimensional view."""
    view = np.random.default_rng(0).standard_normal((32, points.shape[1]), np.float32) @ points.T
    norms = np.einsum("ij,ij->j", view, view)
    gaps, taken = np.full(len(points), np.inf, np.float32), [0]
    while len(taken) < count:
        last = taken[-1]
        np.minimum(gaps, norms + norms[last] - (2 * view[:, last]) @ view, out=gaps)
        gaps[last] = -np.inf
        taken.append(int(gaps.argmax()))
    return taken
