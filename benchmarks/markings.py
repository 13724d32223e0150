"""Marks that a mill leaves on wood, and that are no defects. They fall on the largest knot.

Training must never use these, or the benchmarks would no longer check it.
"""

import cv2
import numpy as np
from numpy.random import Generator
from shots import Shot, blend, mottle, ramp, stroke

from flawscope.core.arrays import Array

_INKS = ((35, 32, 36), (35, 50, 125), (160, 40, 35), (30, 95, 60))
_STAMPS = (("C24", "KD 19"), ("S-P-F", "No 2"), ("CE", "0765"), ("HT", "SE-408"))


def saw_marks(shot: Shot, rng: Generator, *, contrast: float) -> Shot:
    """The arcs of a circular saw, whose teeth cut unevenly, darker by `contrast`."""
    radius = rng.uniform(150, 450)
    x, y = shot.from_point_mm(np.array([rng.uniform(0, shot.size_mm[0]), 0]))
    teeth = (y + x**2 / (2 * radius)) / rng.uniform(4, 9)
    depths = rng.uniform(0.75, 1.25, 64).astype(np.float32)[teeth.astype(int) % 64]
    grooves = ramp(np.sin(2 * np.pi * teeth), 0.8) * depths * _wood(shot)
    return shot.showing(shot.levels * (1 - contrast * grooves)[..., None])


def pencil(shot: Shot, rng: Generator) -> Shot:
    """A carpenter's line, cross, ring or scribble."""
    t = np.linspace(-1, 1, 80)
    figures = (
        [(70 * t, 2 * t**2)],
        [(18 * t, 18 * t), (18 * t, 3 * t**2 - 20 * t)],
        [((13 + 2 * t) * np.cos(3.6 * t), (16 + t) * np.sin(3.6 * t))],
        [(24 * t + 5 * np.cos(12 * t), 11 * np.sin(12 * t))],
    )
    turn, spot = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2], shot.spot_mm(rng)
    lines = [np.transpose(line) @ turn + spot for line in figures[rng.integers(len(figures))]]
    width_mm = rng.uniform(0.7, 1.6)
    cover = np.max([stroke(shot, line, width_mm) for line in lines], axis=0)
    pressure = (0.7 + 0.15 * mottle(shot, rng, 0.8, 3)).clip(0, 1)
    return shot.showing(blend(shot.levels, (68, 66, 70), cover * pressure * _wood(shot)))


def stamp(shot: Shot, rng: Generator) -> Shot:
    """Two lines of text in a frame or an oval, unevenly inked."""
    die, die_mm_per_px = np.zeros((160, 240), np.uint8), rng.uniform(0.2, 0.3)
    for line, baseline in zip(_STAMPS[rng.integers(len(_STAMPS))], (72, 122), strict=True):
        (width, _), _ = cv2.getTextSize(line, cv2.FONT_HERSHEY_DUPLEX, 1.3, 4)
        cv2.putText(die, line, (120 - width // 2, baseline), cv2.FONT_HERSHEY_DUPLEX, 1.3, 255, 4)
    if rng.random() < 0.5:
        cv2.rectangle(die, (15, 15), (225, 145), 255, 5)
    else:
        cv2.ellipse(die, (120, 80), (114, 74), 0, 0, 360, 255, 5)
    angle = 90 * rng.integers(4) + rng.normal(0, 5)
    to_mm = cv2.getRotationMatrix2D((120, 80), angle, die_mm_per_px)
    to_mm[:, 2] += shot.spot_mm(rng) - (120, 80)
    to_pixels = to_mm / np.array(shot.scale)[:, None]
    cover = cv2.warpAffine(cv2.blur(die, (3, 3)), to_pixels, shot.size) / np.float32(255)
    inking = (0.7 + 0.15 * mottle(shot, rng, 1, 5) + 0.12 * mottle(shot, rng, 20, 20)).clip(0, 1)
    ink = _INKS[rng.integers(len(_INKS))]
    return shot.showing(blend(shot.levels, ink, cover * inking * _wood(shot)))


def _wood(shot: Shot) -> Array:
    """Which columns show the board, and not the belt."""
    (x, _), (left, right) = shot.grid_mm(), shot.edges_mm()
    return (left < x) & (x < right)
