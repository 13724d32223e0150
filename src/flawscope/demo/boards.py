"""Generated softwood boards whose geometry is known exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Pixels, Scale
from flawscope.io.labels.marks import Mark

_EARLYWOOD = np.array([222, 188, 128], np.float32)
_LATEWOOD = np.array([190, 142, 84], np.float32)
_CORES = {"live_knot": (150, 108, 62), "dead_knot": (104, 70, 38), "missing_knot": (16, 14, 12)}
DARK_BELT = (16, 20, 20)


class Flaw(NamedTuple):
    """A knot or a crack, centred so far from the board's first end and left edge."""

    kind: str
    along_mm: float
    across_mm: float
    width_mm: float
    length_mm: float


@dataclass(frozen=True)
class GeneratedBoard:
    """The picture and its true labels."""

    pixels: Pixels
    marks: list[Mark]


def random_flaws(seed: int, count: int, length_mm: float, width_mm: float = 140) -> list[Flaw]:
    """Flaws that are spread along a board and do not touch."""
    rng = np.random.default_rng(seed)
    flaws = []
    for i in range(count):
        kind = str(rng.choice([*_CORES, "crack"], p=[0.5, 0.36, 0.04, 0.1]))
        along = length_mm * (i + rng.uniform(0.3, 0.7)) / count
        width = rng.uniform(8, 26)
        size = (3.5, min(70, 0.5 * length_mm / count)) if kind == "crack" else (width, width * 1.15)
        flaws.append(Flaw(kind, along, rng.uniform(0.18, 0.82) * width_mm, *size))
    return flaws


def generate_board(
    flaws: Sequence[Flaw] = (),
    *,
    length_mm: float = 400,
    width_mm: float = 140,
    mm_per_px: Scale = (0.5, 0.5),
    belt: tuple[int, int, int] = DARK_BELT,
    margin_mm: tuple[float, float] = (14, 0),
    skew_degrees: float = 0,
    seed: int = 0,
) -> GeneratedBoard:
    """A board running down the picture, with `margin_mm` of belt beside it and beyond its ends."""
    rng = np.random.default_rng(seed)
    angle = math.radians(skew_degrees)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    board = np.array([width_mm, length_mm])
    size = np.round((np.abs(turn) @ board + 2 * np.array(margin_mm)) / mm_per_px).astype(int)
    linear = turn / np.array(mm_per_px)[:, None]
    to_picture = np.column_stack([linear, size / 2 - linear @ board / 2])
    x, y = np.ogrid[: size[0], : size[1]]
    across, along = (
        (a * (x.T + 0.5)).astype(np.float32) + (b * (y.T + 0.5) + c).astype(np.float32)
        for a, b, c in cv2.invertAffineTransform(to_picture)
    )

    def noise(wide_mm: float, long_mm: float) -> Array:
        cells = np.clip(size * mm_per_px / (wide_mm, long_mm), 2, size).astype(int)
        values = rng.standard_normal(cells[::-1], np.float32)
        return cv2.resize(values, size.tolist(), interpolation=cv2.INTER_CUBIC)

    def near(flaw: Flaw) -> tuple[slice, Array, Array]:
        """The rows round a flaw, and coordinates there in which its outline is the unit circle."""
        middle = (to_picture @ (flaw.across_mm, flaw.along_mm, 1))[1]
        reach = (3 * flaw.length_mm + 10) / mm_per_px[1]
        rows = slice(max(int(middle - reach), 0), max(int(middle + reach), 0))
        u = (across[rows] - flaw.across_mm) * 2 / flaw.width_mm
        return rows, u, (along[rows] - flaw.along_mm) * 2 / flaw.length_mm

    rings = across + 1.2 * noise(25, 300) + 0.35 * noise(6, 200)
    for flaw in flaws:
        if flaw.kind in _CORES:
            rows, u, v = near(flaw)
            rings[rows] -= 0.5 * flaw.width_mm * u * np.exp(-(u**2) / 5 - v**2 / 7)
    late = (0.5 + 0.5 * np.sin(rings * (2 * math.pi / rng.uniform(3.5, 5.5)))) ** 2
    late *= 0.5 + 0.1 * noise(15, 400)
    pixels = _EARLYWOOD + late[..., None] * (_LATEWOOD - _EARLYWOOD)
    for flaw in flaws:
        rows, u, v = near(flaw)
        _paint(pixels[rows], flaw, u, v)
    pixels *= (1 + 0.025 * noise(40, 120) + 0.018 * noise(0.7, 2.5))[..., None]

    inside = np.minimum(
        np.minimum(across, width_mm - across) / mm_per_px[0],
        np.minimum(along, length_mm - along) / mm_per_px[1],
    )
    _blend(pixels, belt, 0.5 - inside)
    pixels += rng.standard_normal((*inside.shape, 1), np.float32) * 1.5
    centres = np.array([(f.across_mm, f.along_mm) for f in flaws]).reshape(-1, 2)
    halves = np.array([(f.width_mm, f.length_mm) for f in flaws]).reshape(-1, 2) / 2
    boxes = geometry.transform(np.hstack([centres - halves, centres + halves]), to_picture)
    boxes = geometry.clip(boxes, *size)
    marks = [Mark(f.kind, tuple(box)) for f, box in zip(flaws, boxes.tolist(), strict=True)]
    return GeneratedBoard(np.clip(pixels, 0, 255).astype(np.uint8), marks)


def _paint(pixels: Array, flaw: Flaw, u: Array, v: Array) -> None:
    if flaw.kind not in _CORES:
        wander = 0.4 * v + 0.1 * np.sin(9 * v) + 0.05 * np.sin(23 * v)
        off_line = np.abs(u - wander) * flaw.width_mm / 2
        _blend(
            pixels, (70, 58, 40), np.clip(3 - 3 * v**2, 0, 0.62) * np.exp(-((off_line / 0.33) ** 2))
        )
        return
    radius, live = np.hypot(u, v), flaw.kind == "live_knot"
    depth_mm = (1 - radius) * flaw.width_mm / 2
    _blend(pixels, (186, 140, 82), (0.75 if live else 0.35) * np.exp(-(u**2) / 1.6 - v**2 / 3.5))
    core = np.array(_CORES[flaw.kind], np.float32) * (1 + 0.07 * np.cos(depth_mm * 3.5))[..., None]
    # A live knot grows out of the wood round it; a dead one is set off by its bark.
    _blend(pixels, core, 0.5 + depth_mm * (0.18 if live else 1.2))
    if flaw.kind == "dead_knot":
        _blend(pixels, (38, 26, 16), 0.7 * np.exp(-(((depth_mm - 0.7) / 0.7) ** 2)))
    _blend(pixels, (50, 34, 20), 0.5 * np.exp(-((radius * flaw.width_mm / 2) ** 2)))


def _blend(pixels: Array, colour: Sequence[int] | Array, opacity: Array) -> None:
    pixels += np.clip(opacity, 0, 1)[..., None] * (np.asarray(colour, np.float32) - pixels)
