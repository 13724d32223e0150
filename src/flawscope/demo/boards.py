"""Generated softwood boards whose geometry is known exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Pixels, Scale
from flawscope.core.noise import smooth_noise
from flawscope.core.outlines import from_radii
from flawscope.io.labels.marks import Mark

_EARLYWOOD = np.array([222, 188, 128], np.float32)
_LATEWOOD = np.array([190, 142, 84], np.float32)
_CORES = {"live_knot": (150, 108, 62), "dead_knot": (104, 70, 38), "missing_knot": (16, 14, 12)}
_HALO = (186, 140, 82)
_BARK = (38, 26, 16)
_PITH = (50, 34, 20)
_CRACK = (70, 58, 40)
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
    """Draw flaws that are spread along a board and do not touch."""
    rng = np.random.default_rng(seed)
    flaws = []
    for i in range(count):
        kind = str(rng.choice([*_CORES, "crack"], p=[0.5, 0.36, 0.04, 0.1]))
        along = length_mm * (i + rng.uniform(0.3, 0.7)) / count
        width = rng.uniform(8, 26)
        across = rng.uniform(0.18, 0.82) * width_mm
        if kind == "crack":
            flaws.append(Flaw(kind, along, across, 3.5, min(70, 0.5 * length_mm / count)))
        else:
            flaws.append(Flaw(kind, along, across, width, width * 1.15))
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
    """Paint a board running down the picture, with `margin_mm` of belt beside and beyond it."""
    rng = np.random.default_rng(seed)
    canvas = _Canvas(np.array([width_mm, length_mm]), mm_per_px, margin_mm, skew_degrees)
    pixels = _grain(rng, canvas, flaws)
    for flaw in flaws:
        rows, u, v = canvas.around(flaw)
        if flaw.kind in _CORES:
            _paint_knot(pixels[rows], flaw, u, v)
        else:
            _paint_crack(pixels[rows], flaw, u, v)
    blotches = 0.025 * canvas.noise(rng, 40, 120)
    fibres = 0.018 * canvas.noise(rng, 0.7, 2.5)
    pixels *= (1 + blotches + fibres)[..., None]

    px_from_sides = np.minimum(canvas.across, width_mm - canvas.across) / mm_per_px[0]
    px_from_ends = np.minimum(canvas.along, length_mm - canvas.along) / mm_per_px[1]
    _blend(pixels, belt, 0.5 - np.minimum(px_from_sides, px_from_ends))
    camera_noise = rng.standard_normal((*pixels.shape[:2], 1), np.float32) * 1.5
    pixels += camera_noise
    return GeneratedBoard(np.clip(pixels, 0, 255).astype(np.uint8), _marks(canvas, flaws))


class _Canvas:
    """The picture's grid. `across` and `along` give each pixel's place on the board, in mm."""

    def __init__(
        self, board_mm: Array, mm_per_px: Scale, margin_mm: tuple[float, float], skew_degrees: float
    ) -> None:
        angle = math.radians(skew_degrees)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        picture_mm = np.abs(turn) @ board_mm + 2 * np.array(margin_mm)
        linear = turn / np.array(mm_per_px)[:, None]
        self.mm_per_px = mm_per_px
        self.size = np.round(picture_mm / mm_per_px).astype(int)
        self.from_board = np.column_stack([linear, self.size / 2 - linear @ board_mm / 2])
        to_board = cv2.invertAffineTransform(self.from_board)
        self.across = self._at_each_pixel(*to_board[0])
        self.along = self._at_each_pixel(*to_board[1])

    def _at_each_pixel(self, per_x: float, per_y: float, offset: float) -> Array:
        x = np.arange(self.size[0]) + 0.5
        y = np.arange(self.size[1])[:, None] + 0.5
        return (per_x * x).astype(np.float32) + (per_y * y + offset).astype(np.float32)

    def noise(self, rng: np.random.Generator, wide_mm: float, long_mm: float) -> Array:
        """Draw smooth noise whose blobs are about this wide and long."""
        return smooth_noise(rng, self.size, self.size * self.mm_per_px / (wide_mm, long_mm))

    def around(self, flaw: Flaw) -> tuple[slice, Array, Array]:
        """Return the rows round a flaw, and u and v there, in which it is the unit circle."""
        _, middle = self.from_board @ (flaw.across_mm, flaw.along_mm, 1)
        reach = (3 * flaw.length_mm + 10) / self.mm_per_px[1]
        rows = slice(max(int(middle - reach), 0), max(int(middle + reach), 0))
        u = (self.across[rows] - flaw.across_mm) * 2 / flaw.width_mm
        v = (self.along[rows] - flaw.along_mm) * 2 / flaw.length_mm
        return rows, u, v


def _grain(rng: np.random.Generator, canvas: _Canvas, flaws: Sequence[Flaw]) -> Array:
    """Paint growth rings that wander a little, and bend round the knots."""
    rings_mm = canvas.across + 1.2 * canvas.noise(rng, 25, 300) + 0.35 * canvas.noise(rng, 6, 200)
    for flaw in flaws:
        if flaw.kind in _CORES:
            rows, u, v = canvas.around(flaw)
            rings_mm[rows] -= 0.5 * flaw.width_mm * u * np.exp(-(u**2) / 5 - v**2 / 7)
    ring_width_mm = rng.uniform(3.5, 5.5)
    latewood = (0.5 + 0.5 * np.sin(rings_mm * (2 * math.pi / ring_width_mm))) ** 2
    latewood *= 0.5 + 0.1 * canvas.noise(rng, 15, 400)
    return _EARLYWOOD + latewood[..., None] * (_LATEWOOD - _EARLYWOOD)


def _paint_crack(pixels: Array, flaw: Flaw, u: Array, v: Array) -> None:
    wander = 0.4 * v + 0.1 * np.sin(9 * v) + 0.05 * np.sin(23 * v)
    off_line_mm = np.abs(u - wander) * flaw.width_mm / 2
    taper = np.clip(3 - 3 * v**2, 0, 0.62)
    _blend(pixels, _CRACK, taper * np.exp(-((off_line_mm / 0.33) ** 2)))


def _paint_knot(pixels: Array, flaw: Flaw, u: Array, v: Array) -> None:
    is_live = flaw.kind == "live_knot"
    radius = np.hypot(u, v)
    depth_mm = (1 - radius) * flaw.width_mm / 2
    _blend(pixels, _HALO, (0.75 if is_live else 0.35) * np.exp(-(u**2) / 1.6 - v**2 / 3.5))
    core = np.array(_CORES[flaw.kind], np.float32) * (1 + 0.07 * np.cos(depth_mm * 3.5))[..., None]
    # A live knot grows out of the wood round it; a dead one is set off by its bark.
    _blend(pixels, core, 0.5 + depth_mm * (0.18 if is_live else 1.2))
    if flaw.kind == "dead_knot":
        _blend(pixels, _BARK, 0.7 * np.exp(-(((depth_mm - 0.7) / 0.7) ** 2)))
    _blend(pixels, _PITH, 0.5 * np.exp(-((radius * flaw.width_mm / 2) ** 2)))


def _blend(pixels: Array, colour: Sequence[int] | Array, opacity: Array) -> None:
    pixels += np.clip(opacity, 0, 1)[..., None] * (np.asarray(colour, np.float32) - pixels)


def _marks(canvas: _Canvas, flaws: Sequence[Flaw]) -> list[Mark]:
    centres = np.array([(flaw.across_mm, flaw.along_mm) for flaw in flaws]).reshape(-1, 2)
    sides = np.array([(flaw.width_mm, flaw.length_mm) for flaw in flaws]).reshape(-1, 2)
    on_board = box_ops.from_centres(centres, sides)
    boxes = box_ops.clip(box_ops.transform(on_board, canvas.from_board), *canvas.size)
    outlines = from_radii(on_board) @ canvas.from_board[:, :2].T + canvas.from_board[:, 2]
    return [
        Mark(flaw.kind, tuple(box), tuple(map(tuple, outline)))
        for flaw, box, outline in zip(flaws, boxes.tolist(), outlines.tolist(), strict=True)
    ]
