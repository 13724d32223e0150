"""The `patch` method: small flaws, and where they are.

Four signals come from a pretrained network's patch features: a memory of good patches, another at
half the size for broad flaws, a head that learned to spot flaws (painted ones, and real ones if
there are any), and, given defective pictures, a classifier of the whole picture.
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
from flawscope.features.patches.grid import STRIDE, patch_features, working_pixels
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.method import Labels, Reading, Scorer, defect_odds
from flawscope.parts.methods.painted_flaws import paint_flaws
from flawscope.parts.methods.patch_memory import PatchMemory

T = TypeVar("T")

# The working size of a picture, as the side of a square of the same area.
_MIN_SIDE_PX = 112
_USUAL_SIDE_PX = 288
_MAX_SIDE_PX = 2000

_MAX_GOOD_PATCHES = 20_000  # sampled for each memory to choose from
_MEMORY_PATCHES = 3000
_BROAD_MEMORY_PATCHES = 1000
_BROAD_ZOOM = 0.5
_BROAD_CHANNELS = 96  # those of the backbone's deepest stage
_POOLED_SPREAD_FLOOR = 0.1  # of the median spread

# What the flaw head learns from.
_PAINTED_CROP_PX = 448  # the side of the most of a good picture that is painted on, or turned
_MIN_PAINTED_COVER = 0.06  # the share of a cell that a flaw must cover for the cell to be flawed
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

_MAP_OFFSET_CELLS = {"memory": 0.3, "broad": 0.7, "flaws": 0.0}
"""The backbone sees above and left of a cell's centre. The head learns that; memories do not."""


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
    broad: Array
    """The grid of the picture at half size."""
    pooled: Array
    """The mean, maximum and minimum of each channel of `grid`."""
    flawed: Array | None = None
    """For training: patches that are known to be flawed."""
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

    @property
    def weights(self) -> dict[str, float]:
        return {"memory": 1.0, "broad": 0.5, "flaws": 1.0, "patches_class": 1.0}

    def describe(self, pixels: Pixels) -> PatchDescription:
        return self._describe(working_pixels(pixels, self.zoom))

    def _describe(self, working: Pixels) -> PatchDescription:
        grid = patch_features(self.backbone, working)
        broad = patch_features(self.backbone, working_pixels(working, _BROAD_ZOOM))
        return PatchDescription(grid, broad, _pool(grid))

    def study(
        self, pixels: Pixels, *, good: bool, mask: Array | None, seed: int
    ) -> PatchDescription:
        working = working_pixels(pixels, self.zoom)
        description = self._describe(working)
        if good:
            rng = np.random.default_rng(seed)
            crop = _random_crop(working, side=_PAINTED_CROP_PX, rng=rng)
            painted, painted_mask = paint_flaws(rng, crop)
            painted_grid = patch_features(self.backbone, painted)
            is_flawed = _cell_cover(painted_mask, painted_grid) > _MIN_PAINTED_COVER
            turned = patch_features(self.backbone, crop[::-1, ::-1])
            return description._replace(flawed=painted_grid[is_flawed], turned=turned)
        if mask is not None and mask.any():
            cover = _cell_cover(mask, description.grid)
            is_flawed = cover >= min(_MIN_MASKED_COVER, cover.max())
            return description._replace(flawed=description.grid[is_flawed])
        return description

    def fit(self, studies: Sequence[PatchDescription], labels: Labels) -> Scorer:
        pooled = np.array([study.pooled for study in studies])
        classifier = None
        if labels.supervised:
            classifier = Linear.fit(pooled, labels.numbers, labels.classes)
        if not labels.has_good:
            return PatchScorer(None, None, None, None, classifier)

        is_good = labels.numbers == 0
        good = list(compress(studies, is_good))
        defective = list(compress(studies, ~is_good)) if labels.supervised else []
        rng = np.random.default_rng(0)

        good_patches = _sample_good_patches(good, rng=rng)
        memory = PatchMemory.fit(good_patches, _MEMORY_PATCHES)

        broad_grids = [study.broad for study in good]
        broad_patches = _sample_patches(broad_grids, count=_MAX_GOOD_PATCHES, rng=rng)
        broad = PatchMemory.fit(broad_patches[:, -_BROAD_CHANNELS:], _BROAD_MEMORY_PATCHES)

        flawed_patches = _sample_flawed_patches(good, defective, memory=memory, rng=rng)
        head = None
        if len(flawed_patches):
            head_good = good_patches[:_HEAD_GOOD_PATCHES]
            head = Perceptron.fit(head_good, flawed_patches, units=_HEAD_UNITS, steps=_HEAD_STEPS)

        spread = spreads(pooled[is_good], _POOLED_SPREAD_FLOOR)
        examples = _GoodPictures(spread, pooled[is_good] / spread)
        return PatchScorer(memory, broad, head, examples, classifier)

    def store(self, file: ModelFile) -> None:
        file.manifest["zoom"] = self.zoom
        file.graphs["backbone"] = self.backbone.graph

    def restore_scorer(self, file: ModelFile) -> Scorer:
        return PatchScorer(
            memory=_take_if_stored(file, "memory", PatchMemory),
            broad=_take_if_stored(file, "broad", PatchMemory),
            head=_take_if_stored(file, "flaws", Perceptron),
            examples=_take_if_stored(file, "examples", _GoodPictures),
            classifier=_take_if_stored(file, "patches_class", Linear),
        )

    def cells(self, size: Array) -> float:
        """Estimate the most patches that are kept of a picture of this width and height."""
        return 2 * float(size.prod()) * (self.zoom / STRIDE) ** 2


@dataclass(frozen=True)
class PatchScorer:
    """The `Scorer` of `PatchMethod`. A member is None if there was nothing to learn it from."""

    memory: PatchMemory | None
    broad: PatchMemory | None
    head: Perceptron | None
    examples: _GoodPictures | None
    classifier: Linear | None

    def read(self, description: PatchDescription) -> Reading:
        reading = Reading()
        rows, columns = description.grid.shape[:2]
        for name, score_patches, grid in (
            ("memory", self.memory, description.grid),
            ("broad", self.broad, description.broad),
            ("flaws", self.head, description.grid),
        ):
            if score_patches is not None:
                scores = score_patches(_as_patches(grid)).reshape(grid.shape[:2])
                scores = cv2.resize(scores, (columns, rows))
                reading.novelty[name] = _peak(scores)
                reading.maps[name] = _shift_up_and_left(scores, _MAP_OFFSET_CELLS[name])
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
        file.put("flaws", self.head)
        file.put("examples", self.examples)
        file.put("patches_class", self.classifier)


def _take_if_stored(file: ModelFile, prefix: str, kind: Callable[..., T]) -> T | None:
    return file.take(prefix, kind) if file.has(prefix) else None


def _as_patches(grid: Array) -> Array:
    """Flatten a grid to (patches, channels), as float32."""
    return grid.reshape(-1, grid.shape[-1]).astype(np.float32)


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
    if _looks_the_same_upside_down(grids, turned_grids):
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
            flawed = patches[np.argsort(memory(patches))[-_UNMASKED_FLAW_PATCHES:]]
            draws = _DRAWS_PER_UNMASKED_DEFECT
        drawn.append(flawed[rng.integers(len(flawed), size=draws)])
    return np.vstack(drawn)


def _shift_up_and_left(scores: Array, cells: float) -> Array:
    shift = np.array([[1, 0, -cells], [0, 1, -cells]])
    return cv2.warpAffine(scores, shift, scores.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def _peak(scores: Array) -> float:
    """Average the three highest cells and the highest 2x2, so that specks and patches both tell."""
    highest_three = np.partition(scores, -3, axis=None)[-3:].mean()
    square_sums = scores[1:, 1:] + scores[1:, :-1] + scores[:-1, 1:] + scores[:-1, :-1]
    highest_square = square_sums.max() / 4
    return float(highest_three + highest_square) / 2
