"""Generated flaws, painted on pictures of good parts."""

from collections.abc import Callable

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

_REACH = 72
_USUAL_KINDS = ("spot", "spot", "scratch", "scratch", "stain", "patch")
_PIXELS_PER_FLAW = 14_000

Painter = Callable[[np.random.Generator, Array, Array], tuple[Array, Array]]
"""From float pixels and a centre to other pixels, and how much of them to show where."""


def _shade(rng: np.random.Generator, pixels: Array) -> Array:
    if rng.random() < 0.7:
        return pixels * rng.uniform(0.15, 0.7)
    return pixels + (255 - pixels) * rng.uniform(0.2, 0.7)


def _blot(rng: np.random.Generator, shape: tuple[int, ...], centre: Array, radius: float) -> Array:
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    reach = radius * np.exp(
        rng.normal(0, 0.25, 12) + rng.uniform(0, 0.6) * np.cos(2 * angles + rng.uniform(0, 7))
    )
    corners = centre + reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    cover = cv2.fillPoly(np.zeros(shape[:2], np.uint8), [corners.astype(np.int32)], 255)
    return cv2.GaussianBlur(cover / np.float32(255), (0, 0), rng.uniform(0.5, 1.5))


def _spot(rng: np.random.Generator, pixels: Array, centre: Array) -> tuple[Array, Array]:
    return _shade(rng, pixels), _blot(rng, pixels.shape, centre, np.exp(rng.uniform(0.8, 2.6)))


def _scratch(rng: np.random.Generator, pixels: Array, centre: Array) -> tuple[Array, Array]:
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, rng.uniform(0.05, 0.45), 10))
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * rng.uniform(2.5, 9)
    line = np.cumsum(steps, axis=0)
    cover = np.zeros(pixels.shape[:2], np.uint8)
    cv2.polylines(
        cover,
        [(centre + line - line[5]).astype(np.int32)],
        False,
        255,
        int(rng.integers(1, 3)),
        cv2.LINE_AA,
    )
    return _shade(rng, pixels), cv2.GaussianBlur(cover / np.float32(255), (3, 3), 0.5)


def _refinished(pixels: Array, roughness: float, gain: float) -> Array:
    soft = cv2.GaussianBlur(pixels, (0, 0), 2.5)
    return (soft + (pixels - soft) * roughness) * gain


def _stain(rng: np.random.Generator, pixels: Array, centre: Array) -> tuple[Array, Array]:
    changed = _refinished(pixels, rng.choice([0.1, 2.5]), rng.choice([0.7, 0.8, 1.25]))
    return changed, _blot(rng, pixels.shape, centre, rng.uniform(14, 40))


def _patch(rng: np.random.Generator, pixels: Array, centre: Array) -> tuple[Array, Array]:
    moved = np.roll(pixels, rng.integers(5, 40, 2) * rng.choice([-1, 1], 2), (0, 1))
    return moved, _blot(rng, pixels.shape, centre, rng.uniform(5, 20))


PAINTERS: dict[str, Painter] = {
    "spot": _spot,
    "scratch": _scratch,
    "stain": _stain,
    "patch": _patch,
}


def add_flaw(
    rng: np.random.Generator, pixels: Pixels, kind: str, centre: Array
) -> tuple[Pixels, Array]:
    """A copy with one flaw, and how many grey levels each pixel changed."""
    x, y = np.maximum(centre.astype(int) - _REACH, 0)
    near = np.s_[y : y + 2 * _REACH, x : x + 2 * _REACH]
    before = pixels[near].astype(np.float32)
    other, cover = PAINTERS[kind](rng, before, centre - (x, y))
    change = (other - before) * (cover[..., None] if pixels.ndim == 3 else cover)
    flawed, changed = pixels.copy(), np.zeros(pixels.shape[:2], np.float32)
    flawed[near] = np.clip(before + change, 0, 255)
    changed[near] = np.abs(np.atleast_3d(change)).max(axis=2)
    return flawed, changed


def spoil(rng: np.random.Generator, pixels: Pixels) -> tuple[Pixels, Array]:
    """A copy with flaws all over it, some at its edges, and a mask of where they show."""
    size = np.array(pixels.shape[1::-1])
    changed = np.zeros(pixels.shape[:2], bool)
    if rng.random() < 0.35:
        pixels, changed = _uneven(rng, pixels)
    for kind in rng.choice(_USUAL_KINDS, max(size.prod() // _PIXELS_PER_FLAW, 1)):
        centre = rng.random(2) * size
        if rng.random() < 0.25:
            axis = rng.integers(2)
            centre[axis] = rng.choice([2, size[axis] - 3])
        pixels, change = add_flaw(rng, pixels, kind, centre)
        changed |= change > 12
    return pixels, changed


def _uneven(rng: np.random.Generator, pixels: Pixels) -> tuple[Pixels, Array]:
    """Another finish on one side of a wavy line, which is all that can be told of it close up."""
    y, x = np.indices(pixels.shape[:2], np.float32)
    angle, (x0, y0) = rng.uniform(0, 2 * np.pi), rng.random(2) * pixels.shape[1::-1]
    side = (
        (x - x0) * np.cos(angle)
        + (y - y0) * np.sin(angle)
        + 4 * np.sin((x + y) / rng.uniform(15, 50))
    )
    other = _refinished(
        pixels.astype(np.float32), rng.choice([0.3, 2.2]), rng.choice([0.85, 1, 1.18])
    )
    beyond = (side > 0).reshape(side.shape + (1,) * (pixels.ndim - 2))
    return np.where(beyond, np.clip(other, 0, 255).astype(np.uint8), pixels), np.abs(side) < 6
