"""Drawing the patches that the memories and the heads learn from."""

from collections.abc import Sequence

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.classifiers import spreads
from flawscope.core.neighbours import nearest
from flawscope.features.patches.grid import NEAR_CHANNELS, widened
from flawscope.parts.methods.patch.description import PatchDescription
from flawscope.parts.methods.patch.memory import PatchMemory

HEAD_PAINTED_PATCHES = 6000

_MAX_GOOD_PATCHES = 20_000  # sampled for each memory to choose from
_DRAWS_PER_MASKED_DEFECT = 60
_DRAWS_PER_UNMASKED_DEFECT = 40
_UNMASKED_FLAW_PATCHES = 4  # with no mask, so many of the least usual patches stand for the flaw

# Whether a part looks the same upside down.
_TURN_TEST_KNOWN_PATCHES = 3000
_TURN_TEST_TRIED_PATCHES = 1000
_TURN_TEST_QUANTILE = 0.9
_MAX_TURNED_DISTANCE_RATIO = 1.1


def as_patches(grid: Array) -> Array:
    """Flatten a grid to (patches, channels), as float32."""
    return widened(grid).reshape(-1, grid.shape[-1])


def sample_patches(grids: Sequence[Array], *, count: int, rng: np.random.Generator) -> Array:
    """Draw about `count` patches in random order, each as likely as any other."""
    flat_grids = [grid.reshape(-1, grid.shape[-1]) for grid in grids]
    total = sum(len(patches) for patches in flat_grids)
    chance = count / max(total, 1)
    drawn = [patches[rng.random(len(patches)) < chance] for patches in flat_grids]
    return rng.permutation(np.vstack(drawn)).astype(np.float32)


def sample_good_patches(good: Sequence[PatchDescription], *, rng: np.random.Generator) -> Array:
    """Draw patches of the good pictures, also turned half round unless they then look different."""
    grids = [study.grid for study in good]
    turned_grids = [study.turned for study in good if study.turned is not None]
    near_grids, near_turned = ([g[..., :NEAR_CHANNELS] for g in gs] for gs in (grids, turned_grids))
    if _looks_the_same_upside_down(near_grids, near_turned):
        grids = grids + turned_grids
    return sample_patches(grids, count=_MAX_GOOD_PATCHES, rng=rng)


def _looks_the_same_upside_down(grids: Sequence[Array], turned_grids: Sequence[Array]) -> bool:
    """Tell whether a part turned half round looks like just another part. If not, it is flawed.

    Half of the pictures are compared with the other half, first upright and then turned.
    """
    rng = np.random.default_rng(0)
    half = len(grids) // 2
    known = sample_patches(grids[:half], count=_TURN_TEST_KNOWN_PATCHES, rng=rng)
    spread = spreads(known, 0)
    known = known / spread

    def distance_from_known(others: Sequence[Array]) -> float:
        patches = sample_patches(others, count=_TURN_TEST_TRIED_PATCHES, rng=rng) / spread
        distances = np.linalg.norm(patches - known[nearest(patches, known)], axis=1)
        return np.quantile(distances, _TURN_TEST_QUANTILE)

    upright = distance_from_known(grids[half:])
    turned = distance_from_known(turned_grids[half:])
    return bool(turned < _MAX_TURNED_DISTANCE_RATIO * upright)


def sample_flawed_patches(
    good: Sequence[PatchDescription],
    defective: Sequence[PatchDescription],
    *,
    memory: PatchMemory,
    rng: np.random.Generator,
) -> Array:
    """Draw patches of the flaws painted on the good pictures, and of each real defect."""
    painted = [study.flawed for study in good if study.flawed is not None]
    drawn = [sample_patches(painted, count=HEAD_PAINTED_PATCHES, rng=rng)]
    for study in defective:
        if study.flawed is not None:
            flawed = study.flawed
            draws = _DRAWS_PER_MASKED_DEFECT
        else:
            patches = as_patches(study.grid)
            novelty = memory(patches[:, :NEAR_CHANNELS])
            flawed = patches[np.argsort(novelty)[-_UNMASKED_FLAW_PATCHES:]]
            draws = _DRAWS_PER_UNMASKED_DEFECT
        drawn.append(flawed[rng.integers(len(flawed), size=draws)])
    return np.vstack(drawn)
