"""Holes, bark, stain, splits and rot, of which the sawmill's planed boards show next to none."""

import math

import cv2
import numpy as np

from flawscope.boards.detectors.rims import LABEL_MARGIN_MM
from flawscope.boards.training.painting.canvas import PX_PER_MM, Canvas
from flawscope.core.arrays import Array


def hole(canvas: Canvas) -> None:
    """Cut a hole, drilled or broken out, through which anything may show."""
    rng = canvas.rng
    size, stretch = canvas.between(7, 90), canvas.between(1, 1.4)
    u, v = canvas.ellipse(size / stretch, size * stretch, rng.uniform(0, math.pi))
    raggedness = rng.choice([0, 0.03, 0.12]) * canvas.noise(size / 4, size / 4)
    power = 2 if canvas.chance(0.85) else 5
    radius = (np.abs(u) ** power + np.abs(v) ** power) ** (1 / power) + raggedness
    depth_mm = (1 - radius) * size / 2
    canvas.cover(_what_lies_behind(canvas), 0.5 + depth_mm / canvas.between(0.4, 1.5))
    if canvas.chance(0.5):  # the hole's wall, on one side or all round
        wall_mm = canvas.between(0.5, 1 + size / 10) * (1 + rng.uniform(-1, 1) * u)
        wall = np.clip(0.5 + depth_mm, 0, 1) * np.clip(wall_mm - depth_mm, 0, 1)
        canvas.cover(canvas.colour((0.6, 0.55, 0.5)) ** rng.uniform(0.5, 3), wall)
    canvas.label("hole", depth_mm > -LABEL_MARGIN_MM)


def _what_lies_behind(canvas: Canvas) -> Array:
    rng = canvas.rng
    match rng.integers(5):
        case 0 | 1:
            colour = canvas.colour((0.08, 0.1, 0.15), 0.25)
        case 2 | 3:
            colour = np.array([1, 1.12, 1.45]) ** rng.uniform(0, 1.5) * rng.uniform(1.12, 2)
        case _:
            colour = np.array([1, 1.2, 1.8]) * rng.uniform(0.05, 1, 3 if canvas.chance(0.6) else 1)
    step = canvas.between(1, 40)
    pattern = canvas.noise(step, step * canvas.between(0.2, 5))
    if canvas.chance(0.3):
        pattern = np.tanh(8 * pattern)
    return colour.astype(np.float32) * (1 + canvas.between(0.003, 0.2) * pattern)[..., None]


def worm_holes(canvas: Canvas) -> None:
    """Bore a few small black holes near each other, each with a sharp rim and no halo of rings."""
    rng = canvas.rng
    centre, spread, size = canvas.somewhere(), canvas.between(8, 35), canvas.between(1.8, 5)
    distance = np.full(canvas.wood.shape, np.inf, np.float32)
    for x, y in (centre + rng.normal(0, spread, (rng.integers(2, 12), 2))).tolist():
        stretch = 1 if canvas.chance(0.8) else rng.uniform(1, 3)
        to_rim = np.hypot(canvas.x - x, (canvas.y - y) / stretch) - size * rng.uniform(0.4, 0.6)
        distance = np.minimum(distance, to_rim)
    stained = rng.uniform(0, 0.6) * np.exp(-np.maximum(distance, 0) / canvas.between(0.4, 2))
    canvas.tint(canvas.colour((0.6, 0.6, 0.65)), stained)
    canvas.cover(canvas.colour((0.13, 0.12, 0.13), 0.2), 0.5 - distance / rng.uniform(0.4, 0.9))
    canvas.label("hole", distance < LABEL_MARGIN_MM, hides=False)


def wane(canvas: Canvas) -> None:
    """Round an edge off, with bark on it or without, or break a piece out of it."""
    rng = canvas.rng
    from_edge_mm = _from_an_edge(canvas)
    middle, length = rng.uniform(0, canvas.size_mm[1]), canvas.between(50, 600)
    profile = np.clip(1 - (2 * (canvas.y - middle) / length) ** 2, 0, 1) ** rng.uniform(0.5, 1.5)
    width = canvas.between(7, 40) * profile * (1 + 0.12 * canvas.wander(40))
    width += rng.uniform(0, 0.8) * canvas.wander(4) * (profile > 0)
    depth_mm = np.where(width > 0.3, width - from_edge_mm, -9)
    opacity = 0.5 + depth_mm / canvas.between(0.5, 2)
    if canvas.chance(0.15):
        canvas.cover(_belt_colour(canvas), opacity)
    else:
        is_peeled = canvas.chance(0.25)
        colour = canvas.colour((0.72, 0.6, 0.52) if is_peeled else (0.4, 0.33, 0.33), 0.1)
        flakes = canvas.noise(canvas.between(1, 4), canvas.between(3, 25))
        texture = 1 + rng.uniform(0.03, 0.3) * flakes + rng.uniform(0, 0.15) * canvas.noise(1, 1)
        falling_away = 1 - rng.uniform(0, 0.6) * np.clip(depth_mm / np.maximum(width, 1), 0, 1)
        canvas.cover(colour * (texture * falling_away)[..., None], opacity)
        inner_bark = np.exp(-((depth_mm / canvas.between(0.6, 2.5)) ** 2))
        canvas.cover(canvas.colour((0.6, 0.42, 0.32), 0.1), rng.uniform(0, 0.9) * inner_bark)
    canvas.label("wane", depth_mm > 0)


def _from_an_edge(canvas: Canvas) -> Array:
    """Give each pixel's distance in mm from the board's left edge, or else from its right."""
    is_left = canvas.chance(0.5)
    wood = canvas.wood if is_left else canvas.wood[:, ::-1]
    distance = np.cumsum(wood, axis=1, dtype=np.float32) / PX_PER_MM
    return distance if is_left else distance[:, ::-1]


def _belt_colour(canvas: Canvas) -> Array:
    belt = canvas.pixels[~canvas.wood]
    return np.median(belt, axis=0) if len(belt) else canvas.colour((0.1, 0.1, 0.15))


def stain(canvas: Canvas) -> None:
    """Dye streaks of the sapwood blue-grey, mostly along an edge."""
    rng = canvas.rng
    width, length = canvas.between(3.5, 50), canvas.between(40, 700)
    u, v = canvas.ellipse(width, length, rng.normal(0, 0.02))
    if canvas.chance(0.5):
        u = _from_an_edge(canvas) / min(width, 35)
    streaks = canvas.noise(canvas.between(1.5, 8), canvas.between(25, 200))
    inside = 1 - np.hypot(u, v) + rng.uniform(0.03, 0.2) * streaks
    strength = np.clip(0.5 + inside * canvas.between(1.5, 6), 0, 1)
    strength *= 1 + rng.uniform(0, 0.25) * canvas.noise(1, canvas.between(2, 30))
    dye = np.array([0.76, 0.85, rng.uniform(0.98, 1.14)]) ** canvas.between(0.4, 1.8)
    canvas.tint((dye * (1 - 0.25 * rng.random() ** 2)).astype(np.float32), strength)
    closed = cv2.morphologyEx((inside > 0).view(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 5)))
    canvas.label("stain", closed > 0, hides=False)


def split(canvas: Canvas) -> None:
    """Open a crack along the grain, from a hairline to a gap through which the belt shows."""
    rng = canvas.rng
    width = canvas.between(0.35, 1.5) if canvas.chance(0.6) else canvas.between(1.5, 6)
    off_line_mm, taper = _line(canvas, length=canvas.between(50, 700), jagged=rng.uniform(0, 0.35))
    half_width = width / 2 * taper * (1 + 0.25 * canvas.wander(12))
    is_lit = width > 1.5 and canvas.chance(0.25)
    colour = canvas.colour((1.5, 1.7, 2) if is_lit else (0.22, 0.2, 0.2), 0.2)
    softness = canvas.between(0.45, 0.9)
    opacity = np.clip((half_width - off_line_mm) / softness + 0.5, 0, 2 * half_width / softness)
    canvas.cover(colour, opacity * (half_width > 0))
    canvas.label("crack", (off_line_mm < half_width + 0.8) & (taper > 0.3), hides=False)


def pith(canvas: Canvas) -> None:
    """Lay the brown, corky middle of the log along the board."""
    rng = canvas.rng
    off_line_mm, taper = _line(canvas, length=canvas.between(60, 700), jagged=rng.uniform(0, 0.2))
    half_width = canvas.between(0.8, 3.2) * taper * (1 + 0.15 * canvas.wander(8))
    cork = 1 + rng.uniform(0.03, 0.2) * canvas.noise(1.5, 1.5)
    colour = canvas.colour((0.62, 0.47, 0.38)) ** rng.uniform(0.6, 1.8) * cork[..., None]
    opacity = 0.5 + (half_width - off_line_mm) / canvas.between(0.5, 1.3)
    canvas.cover(colour, opacity * np.clip(4 * taper, 0, 1))
    canvas.label("pith", (off_line_mm < half_width + 0.8) & (taper > 0.25), hides=False)


def _line(canvas: Canvas, *, length: float, jagged: float) -> tuple[Array, Array]:
    """Lay a line along the grain. Give the distance from it, and 1 falling to 0 at its ends."""
    rng = canvas.rng
    x, y = canvas.somewhere().tolist()
    slant = rng.normal(0, 0.03 if canvas.chance(0.6) else 0.15)
    path = x + slant * (canvas.y - y) + rng.uniform(0, 2) * canvas.wander(60)
    path += jagged * canvas.wander(canvas.between(2, 10))
    taper = np.sqrt(np.clip(1.5 - 1.5 * (2 * (canvas.y - y) / length) ** 2, 0, 1))
    return np.abs(canvas.x - path), taper


def rot(canvas: Canvas) -> None:
    """Decay a patch: brown and cubed, white and pocketed, or black with mould."""
    rng = canvas.rng
    depth, size = _patch(canvas, stretch=canvas.between(1, 3))
    opacity = np.clip(0.5 + depth * canvas.between(1.5, 10), 0, 1)
    dye = [(0.62, 0.45, 0.35), (0.45, 0.45, 0.45), (0.72, 0.6, 0.45), (1.1, 1.2, 1.55)]
    blotches = 1 + rng.uniform(0.05, 0.3) * canvas.noise(size / 8, size / 5)
    colour = canvas.colour(dye[rng.integers(4)], 0.08) ** rng.uniform(0.8, 1.6)
    canvas.tint(colour * blotches[..., None], opacity)
    step = canvas.between(1.5, 8)
    pattern = canvas.noise(step, step * canvas.between(1, 3))
    is_veined = canvas.chance(0.5)
    flecks = np.exp(-((pattern / 0.15) ** 2)) if is_veined else np.clip(3 * pattern - 2, 0, 1)
    fleck = (0.2, 0.18, 0.18) if is_veined or canvas.chance(0.5) else (1.1, 1.2, 1.5)
    canvas.cover(canvas.colour(fleck), rng.uniform(0.1, 1) * flecks * opacity)
    canvas.label("other", depth > 0)


def foreign_matter(canvas: Canvas) -> None:
    """Cover a patch with something that is no wood: paint, tape, dirt, a tag or a tool."""
    rng = canvas.rng
    depth, _ = _patch(canvas, stretch=canvas.between(1, 2.5), angle=rng.uniform(0, math.pi))
    if canvas.chance(0.25):  # a strap, or rows that the camera lost
        half_width = canvas.between(1.5, 15)
        depth = 1 - np.abs(canvas.y - canvas.anywhere()[1]).repeat(canvas.size[0], 1) / half_width
    step = canvas.between(0.7, 15)
    tints = np.dstack([canvas.noise(step, step * canvas.between(0.3, 3))] * 3)
    if canvas.chance(0.4):
        tints = np.tanh(5 * tints)
    hue = np.exp(rng.normal(0, 0.5, 3)) * rng.uniform(0.02, 1.3)
    if np.abs(np.log(hue)).max() < 0.35:  # too like wood to be told from it
        hue *= 0.5
    colour = (hue * (1 + canvas.between(0.08, 0.5) * tints)).astype(np.float32)
    canvas.cover(colour, 0.5 + depth * canvas.between(4, 30))
    canvas.label("other", depth > 0)


def _patch(canvas: Canvas, *, stretch: float, angle: float = 0) -> tuple[Array, float]:
    """Lay an uneven patch. Give a depth that is 1 in its middle and 0 at its rim, and its size."""
    size = canvas.between(14, 75)
    u, v = canvas.ellipse(size, size * stretch, angle)
    radius = np.maximum(np.abs(u), np.abs(v)) if angle and canvas.chance(0.4) else np.hypot(u, v)
    lobes = canvas.noise(size / 3, size * stretch / 3) + 0.4 * canvas.noise(size / 12, size / 4)
    return 1 - radius + canvas.rng.uniform(0, 0.22) * lobes, size
