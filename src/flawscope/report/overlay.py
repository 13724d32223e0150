"""Drawing results on pictures."""

import zlib
from collections.abc import Iterable

import cv2
import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.core.results import BoardResult, Box
from flawscope.io.images import to_rgb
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
_JPEG_LONGEST = 65_500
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


def board_overlay(pixels: Pixels, result: BoardResult) -> Pixels:
    """The picture with every defect boxed and named."""
    boxes = [(d.box, f"{words(d.kind)} {d.score:.2f}", kind_colour(d.kind)) for d in result.defects]
    return draw_boxes(to_rgb(pixels).copy(), boxes)


def overlay_suffix(size: tuple[int, int]) -> str:
    """JPEG, unless the picture is too long for it."""
    return ".jpg" if max(size) <= _JPEG_LONGEST else ".png"


def encode(pixels: Pixels, *, quality: int = 88) -> bytes:
    """The bytes of a file with the suffix that `overlay_suffix` gives."""
    suffix = overlay_suffix(pixels.shape[:2])
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return bytes(cv2.imencode(suffix, cv2.cvtColor(to_rgb(pixels), cv2.COLOR_RGB2BGR), options)[1])


def shrink_to(pixels: Pixels, width: int, height: int) -> Pixels:
    """No larger than this, with the shape kept."""
    zoom = min(width / pixels.shape[1], height / pixels.shape[0])
    if zoom >= 1:
        return pixels
    size = [max(round(side * zoom), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
