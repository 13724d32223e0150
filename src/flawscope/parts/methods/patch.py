"""The `patch` method: small flaws, and where they are.

Four things look at a pretrained network's patch features: a memory of good patches, another at half
the size for broad flaws, a head that learned to spot flaws (generated ones, and real ones if there
are any), and, given defective pictures, a classifier of the whole picture.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.classifiers import Linear, Perceptron, spreads
from flawscope.core.neighbours import nearest
from flawscope.core.onnx import Session
from flawscope.features.patches.grid import STRIDE, patch_features, working_pixels
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.method import Labels, Reading, Scorer, defect_odds
from flawscope.parts.methods.painted_flaws import spoil
from flawscope.parts.methods.patch_memory import PatchMemory

_SMALLEST, _USUAL, _LARGEST = 112, 288, 2000
_GOOD_PATCHES, _HEAD_PATCHES = 20_000, 12_000
_MEMORY, _BROAD_MEMORY, _BROAD_CHANNELS = 3000, 1000, 96
_EXTRA_SIDE = 448
_PATCHES_PER_DEFECT = 60
_LAG = {"memory": 0.3, "broad": 0.7, "flaws": 0.0}
"""In cells. The backbone sees above and left of a cell's centre; the head learns that."""


def zoom_for(size: Array) -> float:
    """For pictures of this usual width and height. Large ones are only halved, and then tiled."""
    side = math.sqrt(size.prod())
    return max(_SMALLEST / side, min(max(_USUAL / side, 0.5), 1, _LARGEST / side))


class PatchDescription(NamedTuple):
    """Grids of features at two sizes, and the first's mean, maximum and minimum."""

    grid: Array
    broad: Array
    pooled: Array
    flawed: Array | None = None
    """For training: patches that are known to be flawed."""
    turned: Array | None = None
    """For training: the grid of the picture turned half round."""


class _Examples(NamedTuple):
    spread: Array
    pooled: Array


@dataclass(frozen=True)
class PatchMethod:
    """Implements `Method`."""

    backbone: Session
    zoom: float

    @property
    def weights(self) -> dict[str, float]:
        return {"memory": 1.0, "broad": 0.5, "flaws": 1.0, "patches_class": 1.0}

    def describe(self, pixels: Pixels) -> PatchDescription:
        return self._describe(working_pixels(pixels, self.zoom))

    def _describe(self, working: Pixels) -> PatchDescription:
        grid = patch_features(self.backbone, working)
        broad = patch_features(self.backbone, working_pixels(working, 0.5))
        return PatchDescription(grid, broad, _pooled(grid))

    def study(
        self, pixels: Pixels, *, good: bool, mask: Array | None, seed: int
    ) -> PatchDescription:
        working, rng = working_pixels(pixels, self.zoom), np.random.default_rng(seed)
        described = self._describe(working)
        if good:
            y, x = (rng.integers(max(side - _EXTRA_SIDE, 0) + 1) for side in working.shape[:2])
            part = working[y : y + _EXTRA_SIDE, x : x + _EXTRA_SIDE]
            spoiled, changed = spoil(rng, part)
            grid, turned = (patch_features(self.backbone, p) for p in (spoiled, part[::-1, ::-1]))
            return described._replace(flawed=grid[_cover(changed, grid) > 0.06], turned=turned)
        if mask is not None and mask.any():
            cover = _cover(mask, described.grid)
            return described._replace(flawed=described.grid[cover >= min(0.04, cover.max())])
        return described

    def fit(self, studies: Sequence[PatchDescription], labels: Labels) -> Scorer:
        pooled = np.array([study.pooled for study in studies])
        classifier = (
            Linear.fit(pooled, labels.numbers, labels.classes) if labels.supervised else None
        )
        if not labels.has_good:
            return PatchScorer(None, None, None, None, classifier)
        rng = np.random.default_rng(0)
        good = [study for study, number in zip(studies, labels.numbers, strict=True) if number == 0]
        grids, turned = [s.grid for s in good], [s.turned for s in good if s.turned is not None]
        patches = _sample(rng, grids + turned * _looks_alike(grids, turned), _GOOD_PATCHES)
        memory = PatchMemory.fit(patches, _MEMORY)
        deepest = _sample(rng, [s.broad for s in good], _GOOD_PATCHES)[:, -_BROAD_CHANNELS:]
        broad = PatchMemory.fit(deepest, _BROAD_MEMORY)
        flawed = [
            _sample(rng, [s.flawed for s in good if s.flawed is not None], _HEAD_PATCHES // 2)
        ]
        for i in np.flatnonzero((labels.numbers > 0) & labels.supervised).tolist():
            known, count = studies[i].flawed, _PATCHES_PER_DEFECT
            if known is None:  # with no mask, its least usual patches are taken for the flaw
                rows = _rows(studies[i].grid)
                known, count = rows[np.argsort(memory(rows))[-4:]], count * 2 // 3
            flawed.append(known[rng.integers(len(known), size=count)])
        yes = np.vstack(flawed)
        head = (
            Perceptron.fit(patches[:_HEAD_PATCHES], yes, units=64, steps=420) if len(yes) else None
        )
        spread = spreads(pooled[labels.numbers == 0], 0.1)
        examples = _Examples(spread, pooled[labels.numbers == 0] / spread)
        return PatchScorer(memory, broad, head, examples, classifier)

    def store(self, file: ModelFile) -> None:
        file.manifest["zoom"] = self.zoom
        file.graphs["backbone"] = self.backbone.graph

    def restore_scorer(self, file: ModelFile) -> Scorer:
        return PatchScorer(
            file.take("memory", PatchMemory) if file.has("memory") else None,
            file.take("broad", PatchMemory) if file.has("broad") else None,
            file.take("flaws", Perceptron) if file.has("flaws") else None,
            file.take("examples", _Examples) if file.has("examples") else None,
            file.take("patches_class", Linear) if file.has("patches_class") else None,
        )

    def cells(self, size: Array) -> float:
        """At most about how many patches are kept of a picture of this width and height."""
        return 2 * float(size.prod()) * (self.zoom / STRIDE) ** 2


@dataclass(frozen=True)
class PatchScorer:
    """Implements `Scorer`."""

    memory: PatchMemory | None
    broad: PatchMemory | None
    head: Perceptron | None
    examples: _Examples | None
    classifier: Linear | None

    def read(self, description: PatchDescription) -> Reading:
        grid, reading = description.grid, Reading()
        looks = {
            "memory": (self.memory, grid),
            "broad": (self.broad, description.broad),
            "flaws": (self.head, grid),
        }
        for name, (judge, seen) in looks.items():
            if judge:
                values = judge(_rows(seen)).reshape(seen.shape[:2])
                values = cv2.resize(values, grid.shape[1::-1])
                reading.novelty[name] = _peak(values)
                reading.maps[name] = _moved_back(values, _LAG[name])
        if self.examples:
            own = description.pooled / self.examples.spread
            reading.nearest = int(nearest(own[None], self.examples.pooled)[0])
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


def _rows(grid: Array) -> Array:
    return grid.reshape(-1, grid.shape[-1]).astype(np.float32)


def _pooled(grid: Array) -> Array:
    rows = _rows(grid)
    return np.hstack([rows.mean(axis=0), rows.max(axis=0), rows.min(axis=0)])


def _looks_alike(grids: Sequence[Array], turned: Sequence[Array]) -> bool:
    """Whether a part turned half round looks like just another part. If not, that is a flaw."""
    rng = np.random.default_rng(0)
    cut = len(grids) // 2
    known = _sample(rng, grids[:cut], 3000)
    spread = spreads(known, 0)
    gaps = []
    for others in (grids[cut:], turned[cut:]):
        rows = _sample(rng, others, 1000) / spread
        distances = np.linalg.norm(rows - (known / spread)[nearest(rows, known / spread)], axis=1)
        gaps.append(np.quantile(distances, 0.9))
    return bool(gaps[1] < 1.1 * gaps[0])


def _cover(mask: Array, grid: Array) -> Array:
    """The share of each cell that `mask` covers."""
    return cv2.resize(mask.astype(np.float32), grid.shape[1::-1], interpolation=cv2.INTER_AREA)


def _sample(rng: np.random.Generator, grids: Sequence[Array], count: int) -> Array:
    """About `count` patches in random order, each as likely as any other."""
    rows = [grid.reshape(-1, grid.shape[-1]) for grid in grids]
    share = count / max(sum(map(len, rows)), 1)
    return _rows(rng.permutation(np.vstack([some[rng.random(len(some)) < share] for some in rows])))


def _moved_back(values: Array, cells: float) -> Array:
    shift = np.array([[1, 0, -cells], [0, 1, -cells]])
    return cv2.warpAffine(values, shift, values.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def _peak(values: Array) -> float:
    """Between the three highest cells and the highest 2x2, so that specks and patches both tell."""
    square = (values[1:, 1:] + values[1:, :-1] + values[:-1, 1:] + values[:-1, :-1]).max() / 4
    return float(np.partition(values, -3, axis=None)[-3:].mean() + square) / 2
