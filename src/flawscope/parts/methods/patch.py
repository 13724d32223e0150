"""The `patch` method: small flaws, and where they are.

Five signals come from a pretrained network's patch features: a memory of good patches, another of
their wider surroundings, a head that learned to spot flaws (painted ones, and real ones if there
are any), one for fine cracks, and, given defective pictures, a classifier of the whole picture.
A sixth comes from the picture's colours.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.classifiers import Linear, Perceptron, spreads
from flawscope.core.neighbours import nearest
from flawscope.core.onnx import Session
from flawscope.features.patches.grid import NEAR_CHANNELS, STRIDE, patch_features, working_pixels
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.colours import UsualColours, describe_colours
from flawscope.parts.methods.method import Known, Labels, Reading, Scorer, defect_odds
from flawscope.parts.methods.painted_cracks import paint_cracks
from flawscope.parts.methods.painted_flaws import paint_flaws
from flawscope.parts.methods.patch_maps import BORDER, read_maps
from flawscope.parts.methods.patch_memory import PatchMemory

T = TypeVar("T")

# The working size of a picture, as the side of a square of the same area.
_MIN_SIDE_PX = 112
_USUAL_SIDE_PX = 288
_MAX_SIDE_PX = 2000

_MAX_GOOD_PATCHES = 20_000  # sampled for each memory to choose from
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
_HEAD_PAINTED_PATCHES = 6000
_DRAWS_PER_MASKED_DEFECT = 60
_DRAWS_PER_UNMASKED_DEFECT = 40
_UNMASKED_FLAW_PATCHES = 4  # with no mask, so many of the least usual patches stand for the flaw
_HEAD_UNITS = 64
_HEAD_STEPS = 420

# Whether a part looks the same upside down.
_TURN_TEST_KNOWN_PATCHES = 3000
_TURN_TEST_TRIED_PATCHES = 1000
_TURN_TEST_QUANTILE = 0.9
_MAX_TURNED_DISTANCE_RATIO = 1.1


def zoom_for(size: Array) -> float:
    """Choose the zoom for pictures of this usual width and height.

    Large pictures are only halved, and then tiled. Only the very small are enlarged.
    """
    side = math.sqrt(size.prod())
    zoom = max(_USUAL_SIDE_PX / side, 0.5)
    zoom = min(zoom, 1, _MAX_SIDE_PX / side)
    return max(_MIN_SIDE_PX / side, zoom)


class PatchDescription(NamedTuple):
    """The patch features of one picture. A grid is (rows, columns, channels)."""

    grid: Array
    broad: Array | None
    """The grid of the picture at `broad_zoom`, if the method has one."""
    pooled: Array
    """The mean, maximum and minimum of each channel of `grid`."""
    colours: Array
    flawed: Array | None = None
    """For training: patches that are known to be flawed."""
    cracked: Array | None = None
    """For training: patches with a painted crack."""
    turned: Array | None = None
    """For training: the grid of the picture turned half round."""


class _GoodPictures(NamedTuple):
    """The pooled features of each good training picture, divided by their spread."""

    spread: Array
    pooled: Array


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
        in_full = dict.fromkeys(("memory", "broad", "flaws", "patches_class"), 1.0)
        return in_full | {"cracks": 0.7, "colours": 0.5}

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

        good_patches = _sample_good_patches(good, rng=rng)
        near_patches = good_patches[:, :NEAR_CHANNELS]
        memory = PatchMemory.fit(near_patches, _MEMORY_PATCHES)
        broad = PatchMemory.fit(good_patches[:, -_BROAD_CHANNELS:], _BROAD_MEMORY_PATCHES)

        flawed_patches = _sample_flawed_patches(good, defective, memory=memory, rng=rng)
        flaws = _fit_head(near_patches, flawed_patches[:, :NEAR_CHANNELS])
        cracked = [study.cracked for study in good if study.cracked is not None]
        cracks = _fit_head(
            good_patches, _sample_patches(cracked, count=_HEAD_PAINTED_PATCHES, rng=rng)
        )

        spread = spreads(pooled[is_good], _POOLED_SPREAD_FLOOR)
        examples = _GoodPictures(spread, pooled[is_good] / spread)
        colours = UsualColours.fit(np.array([study.colours for study in good]))
        return PatchScorer(self.border, memory, broad, flaws, cracks, colours, examples, classifier)

    def store(self, file: ModelFile) -> None:
        file.manifest |= {"zoom": self.zoom, "broad_zoom": self.broad_zoom, "border": self.border}
        file.graphs["backbone"] = self.backbone.graph

    def restore_scorer(self, file: ModelFile) -> Scorer:
        return PatchScorer(
            self.border,
            memory=_take_if_stored(file, "memory", PatchMemory),
            broad=_take_if_stored(file, "broad", PatchMemory),
            flaws=_take_if_stored(file, "flaws", Perceptron),
            cracks=_take_if_stored(file, "cracks", Perceptron),
            colours=_take_if_stored(file, "colours", UsualColours),
            examples=_take_if_stored(file, "examples", _GoodPictures),
            classifier=_take_if_stored(file, "patches_class", Linear),
        )

    def cells(self, size: Array) -> float:
        """Estimate the most patches that are kept of a picture of this width and height."""
        return 2 * float(size.prod()) * (self.zoom / STRIDE) ** 2


@dataclass(frozen=True)
class PatchScorer:
    """The `Scorer` of `PatchMethod`. A member is None if there was nothing to learn it from."""

    border: float
    memory: PatchMemory | None = None
    broad: PatchMemory | None = None
    flaws: Perceptron | None = None
    cracks: Perceptron | None = None
    colours: UsualColours | None = None
    examples: _GoodPictures | None = None
    classifier: Linear | None = None

    def read(self, description: PatchDescription) -> Reading:
        maps = {}
        rows, columns = description.grid.shape[:2]
        whole = description.grid.astype(np.float32)
        near = whole[..., : len(self.memory.centre)] if self.memory else whole
        for name, score_patches, grid in (
            ("memory", self.memory, near),
            ("broad", self.broad, whole if description.broad is None else description.broad),
            ("flaws", self.flaws, near),
            ("cracks", self.cracks, whole),
        ):
            if score_patches is not None:
                scores = score_patches(_as_patches(grid)).reshape(grid.shape[:2])
                maps[name] = cv2.resize(scores, (columns, rows))
        reading = read_maps(maps, self.border)
        if self.colours:
            reading.novelty["colours"] = self.colours(description.colours)
        if self.examples:
            scaled = description.pooled / self.examples.spread
            reading.nearest = int(nearest(scaled[None], self.examples.pooled)[0])
        if self.classifier:
            reading.logits = self.classifier(description.pooled)
            if self.memory:
                reading.likeness["patches_class"] = defect_odds(reading.logits)
        return reading

    def reasons(self, description: PatchDescription) -> list[str]:
        return []

    def store(self, file: ModelFile) -> None:
        file.put("memory", self.memory)
        file.put("broad", self.broad)
        file.put("flaws", self.flaws)
        file.put("cracks", self.cracks)
        file.put("colours", self.colours)
        file.put("examples", self.examples)
        file.put("patches_class", self.classifier)


def _fit_head(good: Array, flawed: Array) -> Perceptron | None:
    if not len(flawed):
        return None
    return Perceptron.fit(good[:_HEAD_GOOD_PATCHES], flawed, units=_HEAD_UNITS, steps=_HEAD_STEPS)


def _take_if_stored(file: ModelFile, prefix: str, kind: Callable[..., T]) -> T | None:
    return file.take(prefix, kind) if file.has(prefix) else None


def _as_patches(grid: Array) -> Array:
    """Flatten a grid to (patches, channels), as float32."""
    return grid.reshape(-1, grid.shape[-1]).astype(np.float32, copy=False)


def _pool(grid: Array) -> Array:
    patches = _as_patches(grid)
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


def _sample_patches(grids: Sequence[Array], *, count: int, rng: np.random.Generator) -> Array:
    """Draw about `count` patches in random order, each as likely as any other."""
    flat_grids = [grid.reshape(-1, grid.shape[-1]) for grid in grids]
    total = sum(len(patches) for patches in flat_grids)
    chance = count / max(total, 1)
    drawn = [patches[rng.random(len(patches)) < chance] for patches in flat_grids]
    return rng.permutation(np.vstack(drawn)).astype(np.float32)


def _sample_good_patches(good: Sequence[PatchDescription], *, rng: np.random.Generator) -> Array:
    """Draw patches of the good pictures, also turned half round unless they then look different."""
    grids = [study.grid for study in good]
    turned_grids = [study.turned for study in good if study.turned is not None]
    near_grids, near_turned = ([g[..., :NEAR_CHANNELS] for g in gs] for gs in (grids, turned_grids))
    if _looks_the_same_upside_down(near_grids, near_turned):
        grids = grids + turned_grids
    return _sample_patches(grids, count=_MAX_GOOD_PATCHES, rng=rng)


def _looks_the_same_upside_down(grids: Sequence[Array], turned_grids: Sequence[Array]) -> bool:
    """Tell whether a part turned half round looks like just another part. If not, it is flawed.

    Half of the pictures are compared with the other half, first upright and then turned.
    """
    rng = np.random.default_rng(0)
    half = len(grids) // 2
    known = _sample_patches(grids[:half], count=_TURN_TEST_KNOWN_PATCHES, rng=rng)
    spread = spreads(known, 0)
    known = known / spread

    def distance_from_known(others: Sequence[Array]) -> float:
        patches = _sample_patches(others, count=_TURN_TEST_TRIED_PATCHES, rng=rng) / spread
        distances = np.linalg.norm(patches - known[nearest(patches, known)], axis=1)
        return np.quantile(distances, _TURN_TEST_QUANTILE)

    upright = distance_from_known(grids[half:])
    turned = distance_from_known(turned_grids[half:])
    return bool(turned < _MAX_TURNED_DISTANCE_RATIO * upright)


def _sample_flawed_patches(
    good: Sequence[PatchDescription],
    defective: Sequence[PatchDescription],
    *,
    memory: PatchMemory,
    rng: np.random.Generator,
) -> Array:
    """Draw patches of the flaws painted on the good pictures, and of each real defect."""
    painted = [study.flawed for study in good if study.flawed is not None]
    drawn = [_sample_patches(painted, count=_HEAD_PAINTED_PATCHES, rng=rng)]
    for study in defective:
        if study.flawed is not None:
            flawed = study.flawed
            draws = _DRAWS_PER_MASKED_DEFECT
        else:
            patches = _as_patches(study.grid)
            novelty = memory(patches[:, :NEAR_CHANNELS])
            flawed = patches[np.argsort(novelty)[-_UNMASKED_FLAW_PATCHES:]]
            draws = _DRAWS_PER_UNMASKED_DEFECT
        drawn.append(flawed[rng.integers(len(flawed), size=draws)])
    return np.vstack(drawn)
