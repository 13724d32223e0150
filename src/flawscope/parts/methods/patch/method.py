"""How the method describes a picture, and how it learns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.classifiers import Linear, Perceptron, spreads
from flawscope.core.onnx import Session
from flawscope.features.patches.grid import NEAR_CHANNELS, STRIDE, patch_features, working_pixels
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.method import Known, Labels, Scorer
from flawscope.parts.methods.patch.colours import UsualColours, describe_colours
from flawscope.parts.methods.patch.description import PatchDescription
from flawscope.parts.methods.patch.maps import BORDER
from flawscope.parts.methods.patch.memory import PatchMemory
from flawscope.parts.methods.patch.painted_cracks import paint_cracks
from flawscope.parts.methods.patch.painted_flaws import paint_flaws
from flawscope.parts.methods.patch.sampling import (
    HEAD_PAINTED_PATCHES,
    as_patches,
    sample_flawed_patches,
    sample_good_patches,
    sample_patches,
)
from flawscope.parts.methods.patch.scorer import GoodPictures, PatchScorer

# The working size of a picture, as the side of a square of the same area.
_MIN_SIDE_PX = 112
_USUAL_SIDE_PX = 288
_MAX_SIDE_PX = 2000

_MEMORY_PATCHES = 3000
_BROAD_MEMORY_PATCHES = 1500
_BROAD_CHANNELS = 256  # those of the backbone's two deepest stages
_POOLED_SPREAD_FLOOR = 0.1  # of the median spread

# What the flaw head learns from.
_PAINTED_CROP_PX = 448  # the side of the most of a good picture that is painted on, or turned
_MIN_PAINTED_COVER = 0.06  # the share of a cell that a flaw must cover for the cell to be flawed
_MIN_CRACKED_COVER = 0.1
_MIN_MASKED_COVER = 0.04
_HEAD_GOOD_PATCHES = 12_000
_HEAD_UNITS = 64
_HEAD_STEPS = 420


def zoom_for(size: Array) -> float:
    """Choose the zoom for pictures of this usual width and height.

    Large pictures are only halved, and then tiled. Only the very small are enlarged.
    """
    side = math.sqrt(size.prod())
    zoom = max(_USUAL_SIDE_PX / side, 0.5)
    zoom = min(zoom, 1, _MAX_SIDE_PX / side)
    return max(_MIN_SIDE_PX / side, zoom)


@dataclass(frozen=True)
class PatchMethod:
    """The `Method` that describes a picture by the backbone's features of its patches."""

    backbone: Session
    zoom: float
    broad_zoom: float | None = None
    """The backbone of format 1 is shallower, and sees widely only in a picture shrunk so far."""
    border: float = BORDER
    """The share of each side that is scored apart from the middle; 0 in format 1."""

    @property
    def weights(self) -> dict[str, float]:
        in_full = dict.fromkeys(("memory", "broad", "cracks", "patches_class"), 1.0)
        return in_full | {"flaws": 1.6, "colours": 0.5}

    def describe(self, pixels: Pixels) -> PatchDescription:
        return self._describe(working_pixels(pixels, self.zoom))

    def _describe(self, working: Pixels) -> PatchDescription:
        grid = patch_features(self.backbone, working)
        broad = None
        if self.broad_zoom:
            broad = patch_features(self.backbone, working_pixels(working, self.broad_zoom))
        return PatchDescription(grid, broad, _pool(grid), describe_colours(working))

    def study(self, pixels: Pixels, known: Known) -> PatchDescription:
        working = working_pixels(pixels, self.zoom)
        description = self._describe(working)
        if known.is_good:
            rng = np.random.default_rng(known.seed)
            crop = _random_crop(working, side=_PAINTED_CROP_PX, rng=rng)
            return description._replace(
                flawed=self._patches_of(*paint_flaws(rng, crop), _MIN_PAINTED_COVER),
                cracked=self._patches_of(*paint_cracks(rng, crop), _MIN_CRACKED_COVER),
                turned=patch_features(self.backbone, crop[::-1, ::-1]),
            )
        if known.mask is not None and known.mask.any():
            cover = _cell_cover(known.mask, description.grid)
            is_flawed = cover >= min(_MIN_MASKED_COVER, cover.max())
            return description._replace(flawed=description.grid[is_flawed])
        return description

    def _patches_of(self, painted: Pixels, mask: Array, least_cover: float) -> Array:
        grid = patch_features(self.backbone, painted)
        return grid[_cell_cover(mask, grid) > least_cover]

    def fit(self, studies: Sequence[PatchDescription], labels: Labels) -> Scorer:
        pooled = np.array([study.pooled for study in studies])
        classifier = None
        if labels.supervised:
            classifier = Linear.fit(pooled, labels.numbers, labels.classes)
        if not labels.has_good:
            return PatchScorer(self.border, classifier=classifier)

        is_good = labels.numbers == 0
        good = list(compress(studies, is_good))
        defective = list(compress(studies, ~is_good)) if labels.supervised else []
        rng = np.random.default_rng(0)

        good_patches = sample_good_patches(good, rng=rng)
        near_patches = good_patches[:, :NEAR_CHANNELS]
        memory = PatchMemory.fit(near_patches, _MEMORY_PATCHES)
        broad = PatchMemory.fit(good_patches[:, -_BROAD_CHANNELS:], _BROAD_MEMORY_PATCHES)

        flawed_patches = sample_flawed_patches(good, defective, memory=memory, rng=rng)
        flaws = _fit_head(near_patches, flawed_patches[:, :NEAR_CHANNELS])
        cracked = [study.cracked for study in good if study.cracked is not None]
        cracks = _fit_head(
            good_patches, sample_patches(cracked, count=HEAD_PAINTED_PATCHES, rng=rng)
        )

        spread = spreads(pooled[is_good], _POOLED_SPREAD_FLOOR)
        examples = GoodPictures(spread, pooled[is_good] / spread)
        colours = UsualColours.fit(np.array([study.colours for study in good]))
        return PatchScorer(self.border, memory, broad, flaws, cracks, colours, examples, classifier)

    def store(self, file: ModelFile) -> None:
        file.manifest |= {"zoom": self.zoom, "broad_zoom": self.broad_zoom, "border": self.border}
        file.graphs["backbone"] = self.backbone.graph

    def restore_scorer(self, file: ModelFile) -> Scorer:
        return PatchScorer.restore(file, self.border)

    def cells(self, size: Array) -> float:
        """Estimate the most patches that are kept of a picture of this width and height."""
        return 2 * float(size.prod()) * (self.zoom / STRIDE) ** 2


def _fit_head(good: Array, flawed: Array) -> Perceptron | None:
    if not len(flawed):
        return None
    return Perceptron.fit(good[:_HEAD_GOOD_PATCHES], flawed, units=_HEAD_UNITS, steps=_HEAD_STEPS)


def _pool(grid: Array) -> Array:
    patches = as_patches(grid)
    return np.hstack([patches.mean(axis=0), patches.max(axis=0), patches.min(axis=0)])


def _random_crop(pixels: Pixels, *, side: int, rng: np.random.Generator) -> Pixels:
    height, width = pixels.shape[:2]
    top = rng.integers(max(height - side, 0) + 1)
    left = rng.integers(max(width - side, 0) + 1)
    return pixels[top : top + side, left : left + side]


def _cell_cover(mask: Array, grid: Array) -> Array:
    """Return the share of each cell of `grid` that `mask` covers."""
    rows, columns = grid.shape[:2]
    return cv2.resize(mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
