"""Generated flaws, painted on pictures of good parts."""

from collections.abc import Callable

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

_MAX_REACH_PX = 72  # from a flaw's centre; only this window is painted
_USUAL_KINDS = ("spot", "spot", "scratch", "scratch", "stain", "patch")  # a repeat is likelier
_PIXELS_PER_FLAW = 14_000
_DARK_CHANCE = 0.7  # that a spot or scratch is darker than the part, and not lighter
_EDGE_CHANCE = 0.25  # that a flaw lies at the edge of the picture
_SEAM_CHANCE = 0.35  # that a picture has a seam too
_MIN_VISIBLE_CHANGE = 12  # grey levels
_BLOT_CORNERS = 12
_SCRATCH_POINTS = 10
_TEXTURE_SIGMA_PX = 2.5  # detail finer than this is the surface's texture
_SEAM_WAVE_PX = 4
_SEAM_HALF_WIDTH_PX = 6

type Painter = Callable[[np.random.Generator, Array, Array], tuple[Array, Array]]
"""Takes float pixels and a centre (x, y). Returns flawed pixels, and their opacity from 0 to 1."""


def _darken_or_lighten(rng: np.random.Generator, pixels: Array) -> Array:
    if rng.random() < _DARK_CHANCE:
        return pixels * rng.uniform(0.15, 0.7)
    return pixels + (255 - pixels) * rng.uniform(0.2, 0.7)


def _refinish(pixels: Array, *, roughness: float, gain: float) -> Array:
    """Multiply the texture by `roughness`, and the brightness by `gain`."""
    smooth = cv2.GaussianBlur(pixels, (0, 0), _TEXTURE_SIGMA_PX)
    return (smooth + (pixels - smooth) * roughness) * gain


def _blot(rng: np.random.Generator, shape: tuple[int, ...], centre: Array, radius: float) -> Array:
    """Return the opacity of a ragged oval with a soft edge, of about `radius` pixels."""
    angles = np.linspace(0, 2 * np.pi, _BLOT_CORNERS, endpoint=False)
    raggedness = rng.normal(0, 0.25, _BLOT_CORNERS)
    elongation = rng.uniform(0, 0.6) * np.cos(2 * angles + rng.uniform(0, 7))
    radii = radius * np.exp(raggedness + elongation)
    corners = centre + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    mask = cv2.fillPoly(np.zeros(shape[:2], np.uint8), [corners.astype(np.int32)], 255)
    softness_px = rng.uniform(0.5, 1.5)
    return cv2.GaussianBlur(mask / np.float32(255), (0, 0), softness_px)


def _spot(rng: np.random.Generator, pixels: Array, centre: Array) -> tuple[Array, Array]:
    """Paint a small dark or light blot."""
    shaded = _darken_or_lighten(rng, pixels)
    radius_px = np.exp(rng.uniform(0.8, 2.6))
    return shaded, _blot(rng, pixels.shape, centre, radius_px)


def _scratch(rng: np.random.Generator, pixels: Array, centre: Array) -> tuple[Array, Array]:
    """Paint a thin dark or light line that wanders."""
    first_heading = rng.uniform(0, 2 * np.pi)
    wander_radians = rng.uniform(0.05, 0.45)
    headings = first_heading + np.cumsum(rng.normal(0, wander_radians, _SCRATCH_POINTS))
    step_px = rng.uniform(2.5, 9)
    line = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]) * step_px, axis=0)
    line = centre + line - line[_SCRATCH_POINTS // 2]
    thickness_px = int(rng.integers(1, 3))
    mask = np.zeros(pixels.shape[:2], np.uint8)
    cv2.polylines(mask, [line.astype(np.int32)], False, 255, thickness_px, cv2.LINE_AA)
    opacity = cv2.GaussianBlur(mask / np.float32(255), (3, 3), 0.5)
    return _darken_or_lighten(rng, pixels), opacity


def _stain(rng: np.random.Generator, pixels: Array, centre: Array) -> tuple[Array, Array]:
    """Paint a broad blot of another finish."""
    roughness = float(rng.choice([0.1, 2.5]))
    gain = float(rng.choice([0.7, 0.8, 1.25]))
    stained = _refinish(pixels, roughness=roughness, gain=gain)
    radius_px = rng.uniform(14, 40)
    return stained, _blot(rng, pixels.shape, centre, radius_px)


def _patch(rng: np.random.Generator, pixels: Array, centre: Array) -> tuple[Array, Array]:
    """Paint a blot that is copied from nearby."""
    shift_px = rng.integers(5, 40, 2) * rng.choice([-1, 1], 2)
    radius_px = rng.uniform(5, 20)
    return np.roll(pixels, shift_px, axis=(0, 1)), _blot(rng, pixels.shape, centre, radius_px)


PAINTERS: dict[str, Painter] = {
    "spot": _spot,
    "scratch": _scratch,
    "stain": _stain,
    "patch": _patch,
}


def add_flaw(
    rng: np.random.Generator, pixels: Pixels, kind: str, centre: Array
) -> tuple[Pixels, Array]:
    """Return a copy with one flaw at (x, y), and how many grey levels each pixel changed."""
    left, top = np.maximum(centre.astype(int) - _MAX_REACH_PX, 0)
    window = np.s_[top : top + 2 * _MAX_REACH_PX, left : left + 2 * _MAX_REACH_PX]
    before = pixels[window].astype(np.float32)
    painted, opacity = PAINTERS[kind](rng, before, centre - (left, top))
    if pixels.ndim == 3:
        opacity = opacity[..., None]
    change = (painted - before) * opacity

    flawed = pixels.copy()
    flawed[window] = np.clip(before + change, 0, 255)
    levels_changed = np.zeros(pixels.shape[:2], np.float32)
    levels_changed[window] = np.abs(np.atleast_3d(change)).max(axis=2)
    return flawed, levels_changed


def paint_flaws(rng: np.random.Generator, pixels: Pixels) -> tuple[Pixels, Array]:
    """Return a copy with flaws all over it, some at its edges, and a mask of where they show."""
    height, width = pixels.shape[:2]
    size = np.array([width, height])
    mask = np.zeros((height, width), bool)
    if rng.random() < _SEAM_CHANCE:
        pixels, mask = _add_seam(rng, pixels)
    count = max(width * height // _PIXELS_PER_FLAW, 1)
    for kind in rng.choice(_USUAL_KINDS, count):
        centre = rng.random(2) * size
        if rng.random() < _EDGE_CHANCE:
            axis = rng.integers(2)
            centre[axis] = rng.choice([2, size[axis] - 3])
        pixels, levels_changed = add_flaw(rng, pixels, kind, centre)
        mask |= levels_changed > _MIN_VISIBLE_CHANGE
    return pixels, mask


def _add_seam(rng: np.random.Generator, pixels: Pixels) -> tuple[Pixels, Array]:
    """Give another finish to one side of a wavy line.

    The mask holds only the line, because that is all that can be told of the flaw close up.
    """
    height, width = pixels.shape[:2]
    y, x = np.indices((height, width), np.float32)
    angle = rng.uniform(0, 2 * np.pi)
    x0, y0 = rng.random(2) * (width, height)
    wave = _SEAM_WAVE_PX * np.sin((x + y) / rng.uniform(15, 50))
    signed_distance = (x - x0) * np.cos(angle) + (y - y0) * np.sin(angle) + wave

    roughness = float(rng.choice([0.3, 2.2]))
    gain = float(rng.choice([0.85, 1, 1.18]))
    refinished = _refinish(pixels.astype(np.float32), roughness=roughness, gain=gain)
    beyond = signed_distance > 0
    if pixels.ndim == 3:
        beyond = beyond[..., None]
    flawed = np.where(beyond, np.clip(refinished, 0, 255).astype(np.uint8), pixels)
    return flawed, np.abs(signed_distance) < _SEAM_HALF_WIDTH_PX
