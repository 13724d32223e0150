"""Drawing results on pictures."""

import zlib
from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from flawscope.core.arrays import Boxes, Pixels
from flawscope.core.results import BoardResult, Box, PartResult, Result
from flawscope.io.encoding import decode_heat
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
_CAPTIONS_AVOIDED = 50
"""Defects come in order along the board, so earlier captions are out of reach."""
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def kind_colour(kind: str) -> Colour:
    """The same colour for a kind everywhere."""
    spare = list(_KIND_COLOURS.values())
    return _KIND_COLOURS.get(kind) or spare[zlib.crc32(ascii(kind).encode()) % len(spare)]


def draw_boxes(canvas: Pixels, boxes: Iterable[tuple[Box, str, Colour]]) -> Pixels:
    """Draw captioned boxes in place, just outside what they hold."""
    shorter_side = min(canvas.shape[:2])
    weight, font_size = max(round(shorter_side / 400), 1), 0.42 * max(shorter_side / 500, 1)
    outwards = np.array([-1, -1, 1, 1]) * (weight + 1)
    captions = np.zeros((0, 4))
    for box, caption, colour in boxes:
        x0, y0, x1, y1 = (np.round(box) + outwards).astype(int).tolist()
        cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, weight + 1)
        if not caption:
            continue
        (text_width, text_height), below = cv2.getTextSize(caption, _FONT, font_size, weight)
        width, height = text_width + 4, text_height + below + 2
        x, y = _place_for_caption(canvas, (x0, y0, x1, y1), (width, height), captions)
        captions = np.vstack([captions[-_CAPTIONS_AVOIDED:], (x, y, x + width, y + height)])
        cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, cv2.FILLED)
        start = (x + 2, y + text_height + 1)
        cv2.putText(canvas, caption, start, _FONT, font_size, (255, 255, 255), weight, cv2.LINE_AA)
    return canvas


def _place_for_caption(
    canvas: Pixels, box: tuple[int, int, int, int], size: tuple[int, int], taken: Boxes
) -> tuple[int, int]:
    """The first place round a box that is on the canvas and covers no other caption."""
    (x0, y0, x1, y1), (width, height) = box, size
    round_the_box = [(x0, y0 - height), (x0, y1), (x1, y0), (x0 - width, y0), (x1, y1 - height)]
    places = [
        (max(min(x, canvas.shape[1] - width), 0), y)
        for x, y in round_the_box
        if 0 <= y <= canvas.shape[0] - height
    ]
    for x, y in places:
        overlaps = (taken[:, :2] < (x + width, y + height)) & (taken[:, 2:] > (x, y))
        if not overlaps.all(axis=1).any():
            return x, y
    return places[0] if places else (max(x0, 0), 0)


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
    if result.heat_png and result.heat_box:
        x0, y0, x1, y1 = (int(edge) * zoom for edge in result.heat_box)
        levels = decode_heat(result.heat_png)
        levels = cv2.resize(levels, (x1 - x0, y1 - y0), interpolation=cv2.INTER_CUBIC)
        colours = cv2.merge([np.full_like(levels, 255), ~levels, np.zeros_like(levels)])
        opacity = np.minimum(levels / np.float32(255), np.float32(0.5))
        canvas[y0:y1, x0:x1] = cv2.blendLinear(canvas[y0:y1, x0:x1], colours, 1 - opacity, opacity)
    colour = _VERDICT_COLOURS[result.verdict]
    cv2.rectangle(canvas, (0, 0), canvas.shape[1::-1], colour, max(min(canvas.shape[:2]) // 40, 2))
    return draw_boxes(canvas, [(tuple(np.array(r.box) * zoom), "", colour) for r in result.regions])


def for_review(pixels: Pixels, result: Result, examples: Mapping[str, bytes]) -> Pixels:
    """The picture as the page shows it. A board's boxes are left for the page's editor to draw."""
    if not isinstance(result, PartResult):
        return pixels
    return beside_nearest_good(overlay(pixels, result), result, examples)


def beside_nearest_good(pixels: Pixels, result: Result, examples: Mapping[str, bytes]) -> Pixels:
    """`pixels`, then the good part that the result names, if it names one of `examples`."""
    name = result.nearest_good if isinstance(result, PartResult) else None
    if not (example := examples.get(name or "")):
        return pixels
    other, height = to_rgb(read_picture(example).pixels), len(pixels)
    other = resize(other, (max(other.shape[1] * height // len(other), 1), height))
    return np.hstack([pixels, np.full((height, 8, 3), 255, np.uint8), other])
