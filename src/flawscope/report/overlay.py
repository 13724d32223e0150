"""Drawing results on pictures."""

import zlib
from collections.abc import Iterable

import cv2
import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.core.results import BoardResult, Box, PartResult
from flawscope.io.images import read_picture, resize, to_rgb
from flawscope.report.tables import words

Colour = tuple[int, int, int]

# Chosen to stand out on wood.
_KIND_COLOURS = {
    "live_knot": (0, 140, 70),
    "dead_knot": (215, 30, 30),
    "cracked_knot": (190, 0, 170),
    "missing_knot": (100, 50, 220),
    "crack": (0, 90, 230),
    "resin": (0, 140, 150),
    "pith": (70, 80, 100),
    "quartzity": (120, 110, 0),
}
_VERDICT_COLOURS = {
    "pass": (0, 140, 70),
    "review": (235, 160, 0),
    "fail": (215, 30, 30),
    None: (110,) * 3,
}
_LEAST_SHOWN = 256
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def kind_colour(kind: str) -> Colour:
    """The same colour for a kind everywhere."""
    spare = list(_KIND_COLOURS.values())
    return _KIND_COLOURS.get(kind) or spare[zlib.crc32(ascii(kind).encode()) % len(spare)]


def draw_boxes(canvas: Pixels, boxes: Iterable[tuple[Box, str, Colour]]) -> Pixels:
    """Draw captioned boxes in place, just outside what they hold."""
    height, width = canvas.shape[:2]
    weight = max(round(min(width, height) / 400), 1)
    size = 0.42 * max(min(width, height) / 500, 1)
    taken = np.zeros((0, 4))
    for box, caption, colour in boxes:
        x0, y0, x1, y1 = (
            (np.round(box) + np.array([-1, -1, 1, 1]) * (weight + 1)).astype(int).tolist()
        )
        cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, weight + 1)
        if not caption:
            continue
        (w, h), below = cv2.getTextSize(caption, _FONT, size, weight)
        w, tall = w + 4, h + below + 2
        spots = [(x0, y0 - tall), (x0, y1), (x1, y0), (x0 - w, y0), (x1, y1 - tall)]
        places = [(max(min(x, width - w), 0), y) for x, y in spots if 0 <= y <= height - tall]
        free = (
            (x, y)
            for x, y in places
            if not ((taken[:, :2] < (x + w, y + tall)) & (taken[:, 2:] > (x, y))).all(axis=1).any()
        )
        x, y = next(free, places[0] if places else (max(x0, 0), 0))
        taken = np.vstack([taken[-50:], (x, y, x + w, y + tall)])
        cv2.rectangle(canvas, (x, y), (x + w, y + tall), colour, cv2.FILLED)
        cv2.putText(
            canvas, caption, (x + 2, y + h + 1), _FONT, size, (255,) * 3, weight, cv2.LINE_AA
        )
    return canvas


def overlay(pixels: Pixels, result: BoardResult | PartResult) -> Pixels:
    """The picture with its result drawn on."""
    if isinstance(result, PartResult):
        return _part_overlay(pixels, result)
    boxes = [(d.box, f"{words(d.kind)} {d.score:.2f}", kind_colour(d.kind)) for d in result.defects]
    return draw_boxes(to_rgb(pixels).copy(), boxes)


def _part_overlay(pixels: Pixels, result: PartResult) -> Pixels:
    """Heat from yellow to red, framed in the verdict's colour. Tiny pictures are enlarged."""
    zoom = max(_LEAST_SHOWN // max(pixels.shape[:2]), 1)
    canvas = to_rgb(cv2.resize(pixels, None, fx=zoom, fy=zoom))
    if result.heat is not None and result.heat_box:
        x0, y0, x1, y1 = (int(edge) * zoom for edge in result.heat_box)
        levels = (np.clip(result.heat / 2, 0, 1) * 255).astype(np.uint8)
        levels = cv2.resize(levels, (x1 - x0, y1 - y0), interpolation=cv2.INTER_CUBIC)
        colours = cv2.merge([np.full_like(levels, 255), ~levels, np.zeros_like(levels)])
        opacity = np.minimum(levels / np.float32(255), np.float32(0.5))
        canvas[y0:y1, x0:x1] = cv2.blendLinear(canvas[y0:y1, x0:x1], colours, 1 - opacity, opacity)
    colour = _VERDICT_COLOURS[result.verdict]
    cv2.rectangle(canvas, (0, 0), canvas.shape[1::-1], colour, max(min(canvas.shape[:2]) // 40, 2))
    return draw_boxes(canvas, [(tuple(np.array(r.box) * zoom), "", colour) for r in result.regions])


def beside(pixels: Pixels, example: bytes | None) -> Pixels:
    """`pixels`, then a good example at the same height."""
    if not example:
        return pixels
    other, height = to_rgb(read_picture(example).pixels), len(pixels)
    other = resize(other, (max(other.shape[1] * height // len(other), 1), height))
    return np.hstack([pixels, np.full((height, 8, 3), 255, np.uint8), other])
