"""Flaws that the sawmill's labels do not have, painted on its frames.

Training must never use these, or the benchmarks would no longer check it.
"""

import numpy as np
from numpy.random import Generator
from shots import BELT, Shot, blend, mottle, ramp

from flawscope.core.arrays import Array

LIT, DARK = [(250, 250, 245), (225, 232, 245)], [BELT, (38, 34, 32)]
COLOURED = [(30, 110, 75), (40, 80, 160), (165, 55, 40), (125, 128, 132)]
"""What may be seen through a hole: belts, paint and steel."""


def hole(
    shot: Shot, rng: Generator, *, diameter_mm: float, behind: list[tuple[int, int, int]]
) -> Shot:
    """A hole with a chipped rim, seen a little from the side so that part of its wall shows."""
    x, y = shot.from_point_mm(shot.spot_mm(rng))
    radius = diameter_mm / 2 + 0.03 * diameter_mm * mottle(shot, rng, 14, 14)
    radius += 0.2 * mottle(shot, rng, 1.5, 3)
    wall_x, wall_y = rng.uniform(-2.5, 2.5, 2).tolist()
    mouth = ramp(radius - np.hypot(x, y), 0.7)
    bottom = ramp(radius - np.hypot(x - wall_x, y - wall_y), 1.5)
    wall = shot.levels * _shade(0.5 + 0.06 * mottle(shot, rng, 1, 1)) * np.float32((1, 0.9, 0.8))
    beyond = _shade(1 + 0.03 * mottle(shot, rng, 8, 8)) * _one_of(behind, rng)
    return shot.showing(blend(shot.levels, blend(wall, beyond, bottom), mouth))


def bark(shot: Shot, rng: Generator) -> Shot:
    """Wane that tapers along one edge: tan inner bark, then scaly bark that curves into shade."""
    (x, _), (left, right) = shot.grid_mm(), shot.edges_mm()
    inward = x - left if rng.random() < 0.5 else right - x
    _, y = shot.from_point_mm(shot.spot_mm(rng))
    width = rng.uniform(12, 28) * (1 - (y / rng.uniform(70, 200)) ** 2)
    width = width + 1.2 * mottle(shot, rng, 50, 25) + 0.4 * mottle(shot, rng, 3, 4)
    scales = 1 + 0.16 * mottle(shot, rng, 4, 14) + 0.1 * mottle(shot, rng, 1, 2.5)
    fissures = 1 - 0.5 * ramp(0.15 - np.abs(mottle(shot, rng, 5, 22)), 0.3)
    curve = 0.6 + 0.4 * (inward / np.maximum(width, 1)).clip(0, 1)
    colour = _one_of([(108, 72, 48), (92, 76, 62), (132, 84, 52)], rng)
    outer = _shade(scales * fissures * curve) * colour
    inner = _shade(1 + 0.08 * mottle(shot, rng, 0.8, 15)) * np.float32((160, 112, 66))
    surface = blend(inner, outer, ramp(width - inward - 2.5, 2))
    on_board = ramp(inward + 1.5, 1) * ramp(width, 1)
    return shot.showing(blend(shot.levels, surface, ramp(width - inward, 0.8) * on_board))


def rot(shot: Shot, rng: Generator) -> Shot:
    """A brown patch that frays along the grain, with pale pockets and checks across it."""
    x, y = shot.from_point_mm(shot.spot_mm(rng))
    inside = 1 - np.hypot(x / rng.uniform(12, 26), y / rng.uniform(35, 70))
    inside += 0.16 * mottle(shot, rng, 2.5, 30) + 0.1 * mottle(shot, rng, 12, 20)
    tint = _one_of([(0.68, 0.52, 0.42), (0.56, 0.48, 0.44), (0.78, 0.58, 0.42)], rng)
    decayed = shot.levels * tint * _shade(1 + 0.1 * mottle(shot, rng, 2, 7))
    core = ramp(inside - 0.35, 0.3)
    pockets = ramp(mottle(shot, rng, 1.3, 4) - 1.5, 0.6) * core
    checks = ramp(0.08 - np.abs(mottle(shot, rng, 14, 7)), 0.2) * core
    decayed = blend(blend(decayed, (205, 185, 145), 0.6 * pockets), (55, 38, 26), 0.55 * checks)
    return shot.showing(blend(shot.levels, decayed, ramp(inside, 0.45)))


def worm_holes(shot: Shot, rng: Generator) -> Shot:
    """Four to ten holes of 1.5 to 4 mm, each in a faint stain that runs with the grain."""
    spot, holes, stains = shot.spot_mm(rng), np.float32(0), np.float32(0)
    for _ in range(rng.integers(4, 11)):
        x, y = shot.from_point_mm(spot + rng.uniform(-1, 1, 2) * (22, 40))
        radius = rng.uniform(0.75, 2)
        holes = np.maximum(holes, ramp(radius - np.hypot(x, y / rng.uniform(1, 1.3)), 0.6))
        stains = np.maximum(stains, ramp(1 - np.hypot(x / 1.6, y / 4) / radius, 1.2))
    stained = shot.levels * _shade(1 - rng.uniform(0.05, 0.25) * stains)
    return shot.showing(blend(stained, (34, 25, 20), holes))


def split(shot: Shot, rng: Generator) -> Shot:
    """A split that opens 1 to 3 mm at one end of the frame, and closes 80 to 200 mm on."""
    x, y = shot.from_point_mm(np.array([shot.spot_mm(rng)[0], 0]))
    y = y if rng.random() < 0.5 else y[::-1]
    steps = rng.normal(0, 0.07, y.shape) + rng.normal(0, 0.7, y.shape) * (
        rng.random(y.shape) < 0.03
    )
    off_line = np.abs(x - rng.uniform(-0.04, 0.04) * y - np.float32(steps).cumsum(axis=0))
    opening = (1 - y / rng.uniform(80, 200)).clip(0, 1) ** 0.6
    half_width = rng.uniform(0.5, 1.5) * opening * (1 + 0.2 * mottle(shot, rng, 50, 6))
    present = ramp(opening - 0.1, 0.2)
    lips = shot.levels * _shade(1 - 0.15 * ramp(half_width + 0.8 - off_line, 1.5) * present)
    return shot.showing(blend(lips, (42, 30, 22), ramp(half_width - off_line, 0.4) * present))


def _shade(brightness: Array) -> Array:
    """One factor for all three colours of each pixel."""
    return brightness[..., None]


def _one_of(colours: list[tuple[float, float, float]], rng: Generator) -> Array:
    return np.float32(colours[rng.integers(len(colours))])
