"""Whatever a board may lie on or in front of: belts, rollers, frames, floors and lamps.

Pictures here are floats, 1 for white.
"""

import cv2
import numpy as np

from flawscope.core.arrays import Array


def random_background(rng: np.random.Generator, height: int, width: int) -> Array:
    """Draw a plain belt, or a machine made of bands and blocks."""
    pixels = random_surface(rng, height, width)
    for _ in range(rng.choice([0, 0, 1, 2, 3, 5, 8])):
        rows, columns = _stretch(rng, height), _stretch(rng, width)
        match rng.integers(3):
            case 0:
                rows = slice(None)
            case 1:
                columns = slice(None)
        pixels[rows, columns] = random_surface(rng, *pixels[rows, columns].shape[:2])
    for _ in range(rng.choice([0, 0, 3, 12])):  # chips, screws, cables and glints
        start = rng.random(2) * (width, height)
        end = start + rng.normal(0, rng.choice([1, 4, 25]), 2)
        colour = (rng.random() * np.array([1, 0.85, 0.6]) ** rng.uniform(-1, 1.5)).tolist()
        cv2.line(pixels, start.astype(int), end.astype(int), colour, int(rng.integers(1, 4)))
    if rng.random() < 0.4:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.5))
    return pixels


def random_surface(rng: np.random.Generator, height: int, width: int) -> Array:
    """Draw one material: mostly dark or grey, and sometimes coloured or lit from behind."""
    level = rng.choice([rng.uniform(0.01, 0.2), rng.uniform(0.05, 0.95), 1.15], p=[0.48, 0.4, 0.12])
    colour = level * np.exp(rng.normal(0, rng.choice([0.02, 0.12, 0.5]), 3))
    gain = np.ones((height, width), np.float32)
    for _ in range(rng.integers(0, 3)):
        cells = np.exp(rng.uniform(0.7, 5, 2))
        if rng.random() < 0.5:  # a mottle, and not streaks
            cells[1] = cells[0]
        gain += rng.uniform(0, 0.45) ** 2 * 2 * smooth_noise(rng, height, width, cells)
    if rng.random() < 0.15:  # rollers, slats or a mesh
        for places in [np.arange(height)[:, None], np.arange(width)][:: rng.choice([-2, 1, 2])]:
            wave = np.sin(places * (2 * np.pi / rng.uniform(2.5, 40)))
            gain *= 1 + rng.uniform(0.05, 0.7) * np.tanh(rng.choice([1, 6]) * wave)
    return np.maximum(gain, 0)[..., None] * colour.astype(np.float32)


def smooth_noise(rng: np.random.Generator, height: int, width: int, cells: Array) -> Array:
    """Draw noise with about so many blobs down and across."""
    values = rng.standard_normal(np.maximum(cells, 2).astype(int), np.float32)
    return cv2.resize(values, (width, height))


def _stretch(rng: np.random.Generator, side: int) -> slice:
    length = max(int(side * rng.uniform(0.1, 0.85) ** 2), 1)
    start = int(rng.integers(1 - length, side))
    return slice(max(start, 0), start + length)
