"""Telling the board from the belt, on a thumbnail."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from flawscope.boards.geometry.scale import NOMINAL_WIDTH_MM, WORKING_MM
from flawscope.core.arrays import Array, Pixels, Scale, median
from flawscope.core.results import Axis
from flawscope.io.images import to_rgb

NO_BOARD = "No board was found: the picture is blank, overexposed, or shows only the belt."
NO_EDGES = "The board's edges are not in view, so its width is unknown."
ONE_EDGE = "One edge of the board is out of view, so its width is unknown."
SEVERAL = "The picture shows several boards."

_SQUARE = np.ones((3, 3), np.uint8)


def _lightness(rgb: Array) -> Array:
    return (rgb[..., 0].astype(np.float32) + rgb[..., 1] + rgb[..., 2]) / 3


def _warmth(rgb: Array) -> Array:
    """About 0.2 for wood, in light or shade, and 0 or less for grey, green or blue."""
    return (rgb[..., 0].astype(np.float32) - rgb[..., 2]) / (3 * _lightness(rgb) + 40)


@dataclass(frozen=True)
class Contrast:
    """The measure in which wood differs from the belt, and its usual value in each."""

    measure: Callable[[Array], Array]
    belt: float
    wood: float

    def woodness(self, rgb: Array) -> Array:
        """0 for belt and 1 for wood."""
        return (self.measure(rgb) - self.belt) / (self.wood - self.belt)


@dataclass(frozen=True)
class Location:
    """Where the wood is, in the picture's pixels."""

    outlines: list[Array]
    """A convex polygon round each board; round the whole picture where there is no belt."""
    colour: Array
    length_axis: Axis
    skew: float
    """Radians from the length axis to the board, turning x towards y."""
    width: float
    """Across the widest board, in the units of the scale."""
    margin: Array
    """How far the outlines may be out, along x and y."""
    contrast: Contrast | None
    problem: str | None

    def nominal_scale(self, stretch: float = 1.0) -> Scale:
        """A scale from the board's width, for pixels `stretch` times as long as they are wide.

        A narrow board is not enlarged to fill the nominal width, as that adds no detail.
        """
        across = min(NOMINAL_WIDTH_MM / self.width, 1.1 * WORKING_MM)
        return (across, across * stretch) if self.length_axis == "y" else (across * stretch, across)


def upright(length_axis: Axis, skew: float) -> Array:
    """The 2x2 map from x and y to across and along a board."""
    turn = np.array([[math.cos(skew), math.sin(skew)], [-math.sin(skew), math.cos(skew)]])
    return turn if length_axis == "y" else turn[::-1]


def locate(pixels: Pixels, scale: Scale, length_axis: Axis | None = None) -> Location:
    """Find the board or boards, and which way the grain runs."""
    size = np.array(pixels.shape[1::-1])
    small = np.minimum(size, np.clip(size // 24, 96, 1024))
    thumb = cv2.medianBlur(to_rgb(cv2.resize(pixels, small.tolist())), 3)
    step = size / small

    contrast, regions = _separate(thumb)
    if contrast is None:
        regions = [np.array([[0, 0], [small[0] - 1, 0], small - 1, [0, small[1] - 1]], np.int32)]
    inside = np.zeros(thumb.shape[:2], np.uint8)
    cv2.fillPoly(inside, regions, 1)
    colour = median(thumb[::3, ::3][inside[::3, ::3] > 0].astype(np.float32)).astype(float)
    outlines = [_outline(region, step) for region in regions]

    largest = outlines[0] * scale
    in_view = _sides_in_view(inside)
    axis = length_axis or _length_axis(pixels, scale, outlines[0], in_view)
    along = "xy".index(axis)
    skew = _skew(largest, size * scale, along) if contrast else 0.0
    across = np.array(
        [-math.sin(skew), math.cos(skew)] if axis == "x" else [math.cos(skew), math.sin(skew)]
    )
    width = float(np.ptp(largest @ across))

    edges = in_view[1 - along].sum()
    problem = SEVERAL if len(regions) > 1 else (NO_EDGES, ONE_EDGE, None)[edges]
    if _is_blank(thumb, inside, colour):
        problem = NO_BOARD
    return Location(
        outlines, np.maximum(colour, 8), axis, skew, width, 1.5 * step, contrast, problem
    )


def _is_blank(thumb: Pixels, inside: Array, colour: Array) -> bool:
    darkest, brightest = cv2.minMaxLoc(cv2.extractChannel(thumb, 1), inside)[:2]
    return bool(colour.max() < 35 or colour.min() > 250 or brightest - darkest < 3)


def _separate(thumb: Array) -> tuple[Contrast | None, list[Array]]:
    """The contrast that sets boards apart from a belt, and their hulls, largest first."""
    light, warm = _lightness(thumb), _warmth(thumb)
    best: tuple[float, Contrast | None, list[Array]] = (0.0, None, [])
    for measure, values in ((_lightness, np.sqrt(light) * 16), (_warmth, warm * 400 + 100)):
        levels = np.clip(values, 0, 255).astype(np.uint8)
        high = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].view(bool)
        contrast = _contrast(measure, light, warm, high)
        if contrast is not None:
            fit, regions = _regions(contrast.woodness(thumb))
            if fit > best[0] + 0.03:
                best = (fit, contrast, regions)
        if best[0] > 0.95:
            break
    return best[1:]


def _contrast(
    measure: Callable[[Array], Array], light: Array, warm: Array, high: Array
) -> Contrast | None:
    """Which side of a split is wood, if the other side is unlike wood."""
    if not 0.005 < high.mean() < 0.995:
        return None
    pick = slice(None, None, 7)
    sides = (~high.ravel()[pick], high.ravel()[pick])
    if not (sides[0].any() and sides[1].any()):
        return None
    dark, bright = (float(median(light.ravel()[pick][side])) for side in sides)
    first, second = (float(median(warm.ravel()[pick][side])) for side in sides)
    if measure is _warmth:
        distinct = second - first > 0.04 and first < 0.35 * second
        return Contrast(measure, first, second) if distinct else None
    if bright - dark < 20:
        return None
    if first > 0.04 and second < 0.35 * first and dark > 35:
        return Contrast(measure, bright, dark)
    if max(first, second) < 0.04 and dark > 35:
        # Without colour, wood is the side with a grain.
        rough = np.abs(cv2.Laplacian(light, cv2.CV_32F))
        cores = (cv2.erode(side.view(np.uint8), _SQUARE) for side in (~high, high))
        dark_grain, bright_grain = (cv2.mean(rough, core)[0] for core in cores)
        if bright_grain < 0.5 * dark_grain:
            return Contrast(measure, bright, dark)
    return Contrast(measure, dark, bright) if dark < 0.55 * bright else None


def _regions(woodness: Array) -> tuple[float, list[Array]]:
    """Hulls of what looks like boards, and how well they fit; 0 if their edges are not sharp."""
    mask = cv2.morphologyEx((woodness > 0.25).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    contours = sorted(contours, key=cv2.contourArea, reverse=True)
    if not contours or cv2.contourArea(contours[0]) < 0.015 * mask.size:
        return 0.0, []
    least = 0.12 * cv2.contourArea(contours[0])
    hulls = [cv2.convexHull(c)[:, 0] for c in contours if cv2.contourArea(c) >= least]
    inside = np.zeros_like(mask)
    cv2.fillPoly(inside, hulls, 1)
    rim = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, _SQUARE) > 0
    jump = cv2.morphologyEx(woodness, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    if not rim.any() or median(jump[rim]) < 0.3:
        return 0.0, []
    return float((mask & inside).sum() / inside.sum()), hulls


def _outline(hull: Array, step: Array) -> Array:
    """A hull of thumbnail pixels as a polygon round them, in the picture's pixels."""
    corners = (hull[:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])).reshape(-1, 2)
    return cv2.convexHull(corners.astype(np.float32))[:, 0] * step


def _sides_in_view(inside: Array) -> Array:
    """For x then y, whether belt shows before the wood and after it."""
    seen = []
    for mask in (inside, inside.T):
        lines = np.count_nonzero(mask.any(axis=1))
        seen.append([2 * np.count_nonzero(mask[:, end]) < lines for end in (0, -1)])
    return np.array(seen)


def _length_axis(pixels: Pixels, scale: Scale, outline: Array, in_view: Array) -> Axis:
    """From the board's shape where that is plain, and from the grain otherwise."""
    wide, high = np.ptp(outline, axis=0) * scale
    sides_x, sides_y = in_view[0].all(), in_view[1].all()
    if (sides_x and high > 1.3 * wide) or (high > 4 * wide and not sides_y):
        return "y"
    if (sides_y and wide > 1.3 * high) or (wide > 4 * high and not sides_x):
        return "x"
    if sides_x != sides_y:
        return "y" if sides_x else "x"
    return _grain_axis(pixels, scale, outline)


def _grain_axis(pixels: Pixels, scale: Scale, outline: Array) -> Axis:
    """Wood changes least along its grain."""
    middle, extent = outline.mean(axis=0), np.ptp(outline, axis=0)
    reach = np.maximum(np.round(min(extent * scale) / 100 / np.array(scale)), 1).astype(int)
    spots = middle + extent * np.random.default_rng(0).uniform(-0.33, 0.33, (4000, 2))
    x, y = np.clip(spots, 0, np.array(pixels.shape[1::-1]) - 1 - reach).astype(int).T
    here = pixels[y, x].astype(int)
    change_x, change_y = (
        np.abs(p - here).mean() for p in (pixels[y, x + reach[0]], pixels[y + reach[1], x])
    )
    return "y" if change_x >= change_y else "x"


def _skew(outline: Array, extent: Array, along: int) -> float:
    """The slant of the outline's long sides, leaving out those that are the picture's border."""
    start, end = outline, np.roll(outline, -1, axis=0)
    middle = (start + end) / 2
    real = ((middle > 1e-3) & (middle < extent - 1e-3)).all(axis=1)
    run = (end - start)[real]
    run = run[np.abs(run[:, along]) >= np.abs(run[:, 1 - along])]
    if not len(run):
        return 0.0
    run *= np.sign(run[:, along : along + 1])
    angles = np.arctan2(run[:, 1 - along], run[:, along]) * (-1 if along else 1)
    order = np.argsort(angles)
    lengths = np.cumsum(np.hypot(*run.T)[order])
    return float(angles[order[np.searchsorted(lengths, lengths[-1] / 2)]])
