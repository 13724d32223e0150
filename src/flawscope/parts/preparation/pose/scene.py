"""A picture as thumbnails, and how far each pixel is from a smooth background."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels

_COARSE_SIDE_PX = 128
"""Of a square picture's thumbnail: a part a tenth of the frame long still has a shape."""
_SAMPLES_PER_SIDE = 24
"""The background is fitted to a grid of this many pixels each way."""
_CLEAR_SHARE_OF_BORDER = 0.65
"""This much of the border is trusted to be background; a part may cross the rest."""
_BACKGROUND_GRAINS = 3
"""A sample within this many times the grain of the fitted surface is background."""
_LEAST_GRAIN_LEVELS = 1.5
"""Even a noiseless background is this far from a quadratic surface, in grey levels."""
_FLATNESS = 0.02
"""The penalty on slope and curvature, so that a hidden corner cannot bend the surface."""


def _sample_grid() -> tuple[Array, Array, Array]:
    """Give the samples' places from -1 to 1, their quadratic terms, and those on the border."""
    along = np.linspace(-1, 1, _SAMPLES_PER_SIDE)
    x, y = (grid.ravel() for grid in np.meshgrid(along, along))
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    return np.column_stack([x, y]), terms, np.flatnonzero(np.maximum(abs(x), abs(y)) == 1)


_PLACES, _TERMS, _BORDER = _sample_grid()
_PENALTY = np.diag([0.0] + 5 * [_FLATNESS])


@dataclass(frozen=True)
class Scene:
    """What is kept of a picture to find a part in it."""

    size: Array
    """The picture's width and height."""
    fine: Pixels
    coarse: Pixels
    """Half the size of `fine`."""
    background: Pixels
    """`coarse` as it would be with nothing in view."""
    difference: Pixels
    """How far each pixel of `coarse` is from the background, in its most different channel."""
    grain: float
    """The usual difference of the background itself: its noise and texture."""
    clear_places: Array
    """Where the background was seen, (n, 2), from -1 to 1 across the picture."""
    clear_colours: Array
    """Its smoothed colour there, (n, channels)."""

    @property
    def pixel_size(self) -> Array:
        """The width and height of a pixel of `coarse`, in the picture's pixels."""
        return self.size / self.difference.shape[::-1]

    def background_near(self, place: Array) -> Array:
        """Give red, green and blue of the half of the background that is nearest to a place."""
        offsets = (self.clear_places + 1) * (self.size / 2) - place
        distances = np.hypot(offsets[:, 0], offsets[:, 1])
        half = len(distances) // 2
        nearest = np.argpartition(distances, half)[: half + 1]
        return self.clear_colours[nearest].mean(axis=0).clip(0, 255) * np.ones(3)


def look_at(pixels: Pixels) -> Scene:
    """Shrink a picture and fit its background."""
    height, width = pixels.shape[:2]
    zoom = _COARSE_SIDE_PX / math.sqrt(width * height)
    columns, rows = max(round(width * zoom), 2), max(round(height * zoom), 2)
    # Averaging every pixel of a large picture would take longer than all the rest.
    fine = cv2.resize(pixels, (2 * columns, 2 * rows), interpolation=cv2.INTER_LINEAR)
    coarse = cv2.resize(fine, (columns, rows), interpolation=cv2.INTER_AREA)

    xs = np.linspace(0.5, columns - 0.5, _SAMPLES_PER_SIDE).astype(int)
    ys = np.linspace(0.5, rows - 0.5, _SAMPLES_PER_SIDE).astype(int)
    samples = coarse.take(ys, axis=0).take(xs, axis=1).reshape(len(_TERMS), -1).astype(float)
    surface, clear, grain = _fit_background(samples)

    grid = surface.clip(0, 255).round().astype(np.uint8)
    grid = grid.reshape(_SAMPLES_PER_SIDE, _SAMPLES_PER_SIDE, -1)
    background = cv2.resize(grid, (columns, rows))
    difference = strongest_channel(cv2.absdiff(coarse, background))
    size = np.array([width, height], float)
    return Scene(size, fine, coarse, background, difference, grain, _PLACES[clear], surface[clear])


def strongest_channel(values: Array) -> Array:
    """Give each pixel's largest channel, many times faster than `max` along that axis."""
    if values.ndim == 2:
        return values
    red, green, blue = cv2.split(values)
    return cv2.max(cv2.max(red, green), blue)


def _fit_background(samples: Array) -> tuple[Array, Array, float]:
    """Fit a quadratic surface to the border, and then to all that agrees with it.

    Returns the surface at each sample, the indices of those that are background, and the grain.
    """
    border = samples[_BORDER]
    trusted = round(_CLEAR_SHARE_OF_BORDER * len(border))
    middle = len(border) // 2
    surface = np.broadcast_to(np.sort(border, axis=0)[middle], samples.shape)
    for _ in range(2):
        closest = np.argsort(_misfit(border, surface[_BORDER]))[:trusted]
        surface = _surface_through(samples, _BORDER[closest])
    for _ in range(2):
        misfit = _misfit(samples, surface)
        grain = max(float(np.sort(misfit[_BORDER])[trusted]), _LEAST_GRAIN_LEVELS)
        clear = np.flatnonzero(misfit <= _BACKGROUND_GRAINS * grain)
        surface = _surface_through(samples, clear)
    return surface, clear, grain


def _misfit(samples: Array, surface: Array) -> Array:
    return np.abs((samples - surface).T, order="C").max(axis=0)


def _surface_through(samples: Array, chosen: Array) -> Array:
    terms = _TERMS.take(chosen, axis=0)
    _, weights = cv2.solve(terms.T @ terms + _PENALTY, terms.T @ samples.take(chosen, axis=0))
    return _TERMS @ weights
