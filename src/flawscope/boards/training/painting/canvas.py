"""A stretch of a real board to paint on, which keeps its labels up to date."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.boards.training.examples import Example
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array
from flawscope.core.noise import smooth_noise

FINENESS = 1.4
"""Canvas pixels to a working pixel, so that close-ups have some detail to show."""
PX_PER_MM = FINENESS / WORKING_MM

_LARGEST = np.array([400, 256])
"""Across and along, in working pixels."""
_WOOD_LEVEL = 128
_HIDDEN_SHARE = 0.6
"""A label is dropped once so much of its box has been painted over."""


class _Label(NamedTuple):
    kind: int
    box: Array
    outline: Array | None


class Canvas:
    """`pixels` are floats, 1 for the wood's colour. `x` and `y` give each one's place in mm."""

    def __init__(self, example: Example, kinds: Sequence[str], rng: np.random.Generator) -> None:
        self.rng, self.kinds = rng, list(kinds)
        extent = example.to_working * example.pixels.shape[1::-1]
        shown = np.minimum(extent, _LARGEST)
        self.size = np.maximum(shown * FINENESS, 16).astype(int)
        zoom, shift = example.to_working * FINENESS, -rng.random(2) * (extent - shown) * FINENESS
        matrix = box_ops.for_opencv(np.column_stack([np.diag(zoom), shift]))
        rgba = cv2.warpAffine(
            example.pixels, matrix, self.size.tolist(), borderMode=cv2.BORDER_REPLICATE
        )
        self.pixels = rgba[..., :3] / example.colour.astype(np.float32)
        self.wood = rgba[..., 3] > 127
        self.x = (np.arange(self.size[0], dtype=np.float32)[None] + 0.5) / PX_PER_MM
        self.y = (np.arange(self.size[1], dtype=np.float32)[:, None] + 0.5) / PX_PER_MM
        self.size_mm = self.size / PX_PER_MM
        boxes = example.boxes * np.tile(zoom, 2) + np.tile(shift, 2)
        self._labels = [
            _Label(kind, box, None if outline is None else outline * zoom + shift)
            for kind, box, outline in zip(example.kinds, boxes, example.outlines, strict=True)
            if (box[2:] > 0).all() and (box[:2] < self.size).all()
        ]

    def between(self, least: float, most: float) -> float:
        """Draw a size, evenly on a logarithmic scale."""
        return float(np.exp(self.rng.uniform(np.log(least), np.log(most))))

    def chance(self, share: float) -> bool:
        """Say yes with this probability."""
        return self.rng.random() < share

    def noise(self, wide_mm: float, long_mm: float) -> Array:
        """Draw smooth noise, of deviation near 1, whose blobs are about this wide and long."""
        return smooth_noise(self.rng, self.size, self.size_mm / (wide_mm, long_mm) + 1)

    def wander(self, step_mm: float) -> Array:
        """Draw smooth noise that varies only along the board, (H, 1)."""
        values = self.rng.standard_normal((int(self.size_mm[1] / step_mm) + 2, 1), np.float32)
        return cv2.resize(values, (1, int(self.size[1])), interpolation=cv2.INTER_CUBIC)

    def colour(self, ratios: Sequence[float], spread: float = 0.06) -> Array:
        """Draw a colour near this one."""
        tint = np.exp(self.rng.normal(0, spread, 3) + self.rng.normal(0, 2 * spread))
        return (ratios * tint).astype(np.float32)

    def somewhere(self) -> Array:
        """Draw a place on the wood, in mm. One near a label is drawn again a few times."""
        for _ in range(12):
            point = self.rng.random(2) * self.size
            is_taken = any(
                (label.box[:2] - 25 < point).all() and (point < label.box[2:] + 25).all()
                for label in self._labels
            )
            if self.wood[int(point[1]), int(point[0])] and not is_taken:
                break
        return point / PX_PER_MM

    def anywhere(self) -> Array:
        """Draw a place, in mm, that is often on a label, as graders mark what they have found."""
        if not self._labels or self.chance(0.35):
            return self.somewhere()
        box = self._labels[self.rng.integers(len(self._labels))].box
        return (box[:2] + box[2:]) / 2 / PX_PER_MM + self.rng.normal(0, 4, 2)

    def ellipse(self, width: float, length: float, angle: float = 0) -> tuple[Array, Array]:
        """Lay an ellipse somewhere. Give u and v at each pixel, in which it is the unit circle."""
        centre_x, centre_y = self.somewhere().tolist()
        x, y = self.x - centre_x, self.y - centre_y
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        return (x * cos + y * sin) * (2 / width), (y * cos - x * sin) * (2 / length)

    def cover(self, colour: Array, opacity: Array) -> None:
        """Paint over the wood. `colour` is one, or one for each pixel."""
        opacity = np.clip(opacity, 0, 1) * self.wood
        self.pixels += opacity[..., None] * (colour - self.pixels)

    def tint(self, colour: Array, strength: Array) -> None:
        """Dye the wood, so that its grain still shows."""
        self.cover(self.pixels * colour, strength)

    def shade(self, gain: Array) -> None:
        """Make the wood lighter or darker, by a gain for each pixel."""
        self.pixels *= np.where(self.wood, np.maximum(gain, 0.05), 1)[..., None]

    def label(self, kind: str, mask: Array, *, hides: bool = True) -> None:
        """Label each piece of `mask` that lies on the wood, and drop the labels that it `hides`."""
        mask = (mask & self.wood).view(np.uint8)
        if hides:
            self._labels = [old for old in self._labels if not self._is_hidden(old.box, mask)]
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            if width * height >= 12:
                box = np.array([x, y, x + width, y + height], float)
                self._labels.append(_Label(self.kinds.index(kind), box, contour[:, 0] + 0.5))

    def _is_hidden(self, box: Array, mask: Array) -> bool:
        x0, y0, x1, y1 = np.maximum(box, 0).astype(int)
        under = mask[y0 : y1 + 1, x0 : x1 + 1]
        return bool(under.size and under.mean() > _HIDDEN_SHARE)

    def example(self) -> Example:
        """Give what has been painted, to learn from."""
        rgb = cv2.convertScaleAbs(np.maximum(self.pixels, 0), alpha=_WOOD_LEVEL)
        return Example(
            pixels=np.dstack([rgb, self.wood * np.uint8(255)]),
            colour=np.full(3, float(_WOOD_LEVEL)),
            to_working=np.full(2, 1 / FINENESS),
            boxes=np.array([label.box for label in self._labels]).reshape(-1, 4),
            kinds=np.array([label.kind for label in self._labels], int),
            outlines=[label.outline for label in self._labels],
            is_painted=True,
        )
