"""Knots that are larger, paler or more slanted than a sawmill's labels have many of."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.boards.detectors.rims import LABEL_MARGIN_MM
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.boards.training.examples import Example
from flawscope.boards.training.painting.canvas import PX_PER_MM, Canvas
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array
from flawscope.core.results import is_knot

_SMALLEST_COPIED_MM = 13
_MOST_ENLARGED = 4.5

Original = tuple[Example, int]
"""An example, and the number of a knot among its labels."""


def knots_to_copy(examples: Sequence[Example], kinds: Sequence[str]) -> list[Original]:
    """List the knots that are large enough to enlarge, and have wood all round them."""
    originals = []
    for example in examples:
        sides_mm = box_ops.sides(example.working_boxes) * WORKING_MM
        for number in np.flatnonzero(sides_mm.min(axis=1) >= _SMALLEST_COPIED_MM):
            box = example.boxes[number]
            room = 0.25 * (box[2:] - box[:2])
            x0, y0, x1, y1 = (box + np.append(-room, room)).astype(int)
            height, width = example.pixels.shape[:2]
            is_inside = x0 >= 0 and y0 >= 0 and x1 < width and y1 < height
            is_whole = is_inside and example.pixels[y0:y1, x0:x1, 3].all()
            if is_whole and is_knot(kinds[example.kinds[number]]):
                originals.append((example, int(number)))
    return originals


def copied_knot(canvas: Canvas, originals: Sequence[Original]) -> None:
    """Paste a real knot, enlarged, stretched and turned as a slanting cut through it would be."""
    rng = canvas.rng
    example, number = originals[int(rng.integers(len(originals)))]
    box = example.boxes[number]
    to_mm = example.to_working * WORKING_MM
    size_mm = float(np.mean((box[2:] - box[:2]) * to_mm))
    zoom = min(canvas.between(20, 85) / size_mm, _MOST_ENLARGED)
    stretch = canvas.between(1, 2.1) if canvas.chance(0.65) else 1
    angle = rng.uniform(0, math.pi)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = turn @ np.diag([stretch, 1 / stretch]) @ turn.T * (zoom * to_mm * PX_PER_MM)
    shift = canvas.somewhere() * PX_PER_MM - linear @ (box[:2] + box[2:]) / 2
    matrix = box_ops.for_opencv(np.column_stack([linear, shift]))
    pasted = cv2.warpAffine(example.pixels, matrix, canvas.size.tolist(), flags=cv2.INTER_CUBIC)

    outside = np.ones(canvas.wood.shape, np.uint8)
    cv2.fillPoly(outside, [(example.shape_of(number) @ linear.T + shift).astype(np.int32)], 0)
    from_knot_mm = cv2.distanceTransform(outside, cv2.DIST_L2, 3) / PX_PER_MM
    opacity = 1 - from_knot_mm / (rng.uniform(0.08, 0.25) * size_mm * zoom / stretch)
    # Enlarging leaves no fine texture, which the network would take as the sign of a knot.
    texture = 1 + rng.uniform(0.01, 0.06) * canvas.noise(0.6, canvas.between(0.6, 3))
    knot = pasted[..., :3] / example.colour.astype(np.float32) * texture[..., None]
    knot = _other_species(canvas, knot ** rng.uniform(0.6, 1.4))
    canvas.cover(knot, opacity * (pasted[..., 3] > 250))

    enlarged_margin_px = round(LABEL_MARGIN_MM * (zoom - 1) * PX_PER_MM)
    depth_px = cv2.distanceTransform(1 - outside, cv2.DIST_L2, 3)
    kind = canvas.kinds[example.kinds[number]]
    if kind == "dead_knot" and canvas.chance(0.5):
        depth_mm = (depth_px - enlarged_margin_px) / PX_PER_MM - LABEL_MARGIN_MM
        _bark(canvas, np.where(outside, -9, depth_mm), size_mm * zoom, share=rng.uniform(0, 0.8))
    canvas.label(kind, depth_px > max(enlarged_margin_px, 0))


def _other_species(canvas: Canvas, colours: Array) -> Array:
    """Make a knot greyer or redder than the sawmill's are."""
    grey = colours.mean(axis=-1, keepdims=True)
    return grey + (colours - grey) * np.float32(canvas.rng.uniform(-0.2, 1.6))


def _bark(canvas: Canvas, depth_mm: Array, size: float, *, share: float) -> None:
    """Lay bark of uneven thickness inside a knot's rim, round about this share of it."""
    usual = canvas.between(0.4, 0.8 + size / 16)
    thickness = usual * np.exp(canvas.rng.uniform(0, 0.6) * canvas.noise(size / 2, size / 2))
    bark = np.exp(-(((depth_mm - thickness) / thickness) ** 2))
    bark *= np.clip(share + 0.5 * canvas.noise(size / 2, size / 2), 0, 1)
    canvas.cover(canvas.colour((0.2, 0.18, 0.18), 0.1), bark)


def drawn_knot(canvas: Canvas) -> None:
    """Draw a knot with growth rings. A dead one has bark round it, or round a part of it."""
    rng = canvas.rng
    kind = str(rng.choice(["live_knot", "dead_knot", "cracked_knot"], p=[0.45, 0.45, 0.1]))
    size = canvas.between(7, 25) if canvas.chance(0.3) else canvas.between(25, 95)
    stretch = canvas.between(1, 2.3 if size > 20 else 1.3)
    width, length = size / stretch, size * stretch
    u, v = canvas.ellipse(width, length, rng.uniform(0, math.pi))
    pointed = 1 + rng.uniform(0, 0.5) * (stretch - 1) * np.clip(v, -1, 1)
    bent = u + rng.normal(0, 0.25) * (stretch - 1) * (np.minimum(v**2, 1) - 0.3)
    radius = np.hypot(bent * pointed, v) + rng.uniform(0, 0.08) * canvas.noise(size / 3, size / 3)
    slope = np.hypot(*np.gradient(radius)) * PX_PER_MM
    depth_mm = (1 - radius) / np.clip(cv2.blur(slope, (5, 5)), 2 / length, 3 / width)

    halo = rng.uniform(0, 0.8) * np.exp(-((radius / rng.uniform(1.1, 1.9)) ** 2))
    canvas.tint(canvas.colour((0.8, 0.72, 0.62)), halo)
    darkness = rng.uniform(0.5, 2.8) if kind == "dead_knot" else rng.uniform(0.45, 1.6)
    core = _other_species(canvas, canvas.colour((0.7, 0.62, 0.56), 0.04) ** darkness)
    off_centre = np.hypot(u - rng.normal(0, 0.15), v - rng.normal(0, 0.3)) * width / 2
    rings = np.sin((off_centre + depth_mm * rng.uniform(-0.5, 0)) * canvas.between(1.5, 6))
    gain = 1 + rng.uniform(0.02, 0.12) * rings + rng.uniform(0.02, 0.08) * canvas.noise(0.7, 1)
    gain += rng.uniform(0, 0.15) * canvas.noise(size / 3, size / 3)
    gain += rng.uniform(0, 0.08) * np.interp(depth_mm, np.arange(64) * 0.7, rng.normal(0, 1, 64))
    gain *= 1 - rng.uniform(0, 0.6) * np.exp(-((off_centre / rng.uniform(0.6, 2)) ** 2))
    canvas.cover(core * gain[..., None], 0.5 + depth_mm / canvas.between(0.5, 2.5))

    if kind == "dead_knot" or canvas.chance(0.35):
        share = rng.uniform(0.4, 1.4) if kind == "dead_knot" else rng.uniform(-0.3, 0.3)
        _bark(canvas, depth_mm, size, share=share)
    if kind == "cracked_knot":
        for angle in rng.uniform(0, math.pi, rng.integers(1, 3)):
            off_line_mm = (u * math.cos(angle) + v * math.sin(angle)) * width / 2
            crack = np.exp(-((off_line_mm / rng.uniform(0.3, 0.9)) ** 2))
            canvas.cover(canvas.colour((0.15, 0.15, 0.15)), crack * np.clip(2 - 2.2 * radius, 0, 1))
    canvas.label(kind, depth_mm > -LABEL_MARGIN_MM)
