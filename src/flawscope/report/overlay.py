"""Drawing results on pictures."""

import zlib
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from flawscope.core.arrays import Array, Boxes, Pixels
from flawscope.core.outlines import rectangle
from flawscope.core.results import BoardResult, Box, Outline, PartResult, Region
from flawscope.core.several_boards import number_among_several
from flawscope.io.encoding import decode_heat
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
    "hole": (255, 40, 140),
    "wane": (235, 90, 0),
    "stain": (0, 165, 235),
    "other": (25, 25, 25),
}
_BOARD_COLOUR = (255, 235, 0)
_LIGHT, _DARK = (255, 255, 255), (50, 55, 65)
"""Unseen wood is hatched in both, as it may be burnt out or black."""
_HATCH_GAP = 12
"""In line widths."""
_VERDICT_COLOURS = {
    "pass": (0, 140, 70),
    "review": (235, 160, 0),
    "fail": (215, 30, 30),
    None: (110,) * 3,
}
_LEAST_SHOWN = 256
_CLEARANCE = 2
"""In line widths, between a part's flaw and the line round it, which would hide a speck."""
_CAPTIONS_AVOIDED = 50
"""Defects come in order along the board, so earlier captions are out of reach."""
_FONT, _FONT_SIZE = cv2.FONT_HERSHEY_SIMPLEX, 0.42


def kind_colour(kind: str) -> Colour:
    """The same colour for a kind everywhere."""
    spare = list(_KIND_COLOURS.values())
    return _KIND_COLOURS.get(kind) or spare[zlib.crc32(ascii(kind).encode()) % len(spare)]


def draw_boxes(canvas: Pixels, boxes: Iterable[tuple[Box, str, Colour]]) -> Pixels:
    """Draw captioned boxes in place, just outside what they hold."""
    boxes = list(boxes)
    for box, _, colour in boxes:
        _draw_box(canvas, box, colour)
    return _draw_captions(canvas, boxes)


def _line_weight(canvas: Pixels) -> int:
    return max(round(min(canvas.shape[:2]) / 400), 1)


def _just_outside(canvas: Pixels, box: Box) -> tuple[int, int, int, int]:
    outwards = np.array([-1, -1, 1, 1]) * (_line_weight(canvas) + 1)
    x0, y0, x1, y1 = (np.round(box) + outwards).astype(int).tolist()
    return x0, y0, x1, y1


def _draw_box(canvas: Pixels, box: Box, colour: Colour) -> None:
    x0, y0, x1, y1 = _just_outside(canvas, box)
    cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, _line_weight(canvas) + 1)


def _draw_outline(canvas: Pixels, outline: Outline, colour: Colour) -> None:
    """Thinner than a box, as it lies on the rim and must not hide a fine crack."""
    cv2.polylines(canvas, [_corners(outline)], True, colour, _line_weight(canvas))


def _corners(outline: Outline) -> Array:
    return np.round(outline).astype(np.int32).reshape(-1, 2)


def _hatch(canvas: Pixels, box: Box) -> None:
    """Slanting lines, which run on from one box into the next."""
    x0, y0, x1, y1 = (max(round(edge), 0) for edge in box)
    area, weight = canvas[y0:y1, x0:x1], _line_weight(canvas)
    rows, columns = np.ogrid[y0 : y0 + area.shape[0], x0 : x0 + area.shape[1]]
    stripe = (rows + columns) // weight % _HATCH_GAP
    area[stripe == 0] = _LIGHT
    area[(stripe == 1) | (stripe == 2)] = _DARK


def _draw_captions(
    canvas: Pixels, boxes: Iterable[tuple[Box, str, Colour]], font_size: float = _FONT_SIZE
) -> Pixels:
    weight = _line_weight(canvas)
    font_size *= max(min(canvas.shape[:2]) / 500, 1)
    captions = np.zeros((0, 4))
    for box, caption, colour in boxes:
        if not caption:
            continue
        (text_width, text_height), below = cv2.getTextSize(caption, _FONT, font_size, weight)
        width, height = text_width + 4, text_height + below + 2
        x, y = _place_for_caption(canvas, _just_outside(canvas, box), (width, height), captions)
        captions = np.vstack([captions[-_CAPTIONS_AVOIDED:], (x, y, x + width, y + height)])
        cv2.rectangle(canvas, (x, y), (x + width, y + height), colour, cv2.FILLED)
        start = (x + 2, y + text_height + 1)
        cv2.putText(canvas, caption, start, _FONT, font_size, _LIGHT, weight, cv2.LINE_AA)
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


def overlay(
    pixels: Pixels, *results: BoardResult | PartResult, font_size: float = _FONT_SIZE
) -> Pixels:
    """The picture with its result drawn on, or with those of all its boards."""
    if isinstance(results[0], PartResult):
        return _part_overlay(pixels, results[0], font_size)
    boards = [result for result in results if isinstance(result, BoardResult)]
    canvas = to_rgb(pixels).copy()
    captions = _draw_boards(canvas, boards)
    for defect in (defect for board in boards for defect in board.defects):
        colour = kind_colour(defect.kind)
        if defect.outline:
            _draw_outline(canvas, defect.outline, colour)
        else:
            _draw_box(canvas, defect.box, colour)
        captions.append((defect.box, f"{words(defect.kind)} {defect.score:.2f}", colour))
    return _draw_captions(canvas, captions, font_size)


def _draw_boards(canvas: Pixels, results: Sequence[BoardResult]) -> list[tuple[Box, str, Colour]]:
    """Draw the boards' outlines and what was not seen, and give the captions that go on top."""
    captions: list[tuple[Box, str, Colour]] = []
    for result in results:
        for area in result.unseen:
            _hatch(canvas, area.box)
            _draw_box(canvas, area.box, _DARK)
            captions.append((area.box, f"not seen: {words(area.cause)}", _DARK))
        if result.board and result.board.outline:
            _draw_outline(canvas, result.board.outline, _BOARD_COLOUR)
            if number := number_among_several(result):
                x, y = min(result.board.outline, key=sum)
                captions.append(((x, y, x, y), f"#{number}", _DARK))
    return captions


def _part_overlay(pixels: Pixels, result: PartResult, font_size: float) -> Pixels:
    """Heat from yellow to red, with the verdict's colour round it all and round each flaw.

    Tiny pictures are enlarged.
    """
    zoom = max(_LEAST_SHOWN // max(pixels.shape[:2]), 1)
    plain = to_rgb(cv2.resize(pixels, None, fx=zoom, fy=zoom))
    canvas = plain.copy()
    if result.heat_png and result.heat_box:
        x0, y0, x1, y1 = (int(edge) * zoom for edge in result.heat_box)
        levels = decode_heat(result.heat_png)
        levels = cv2.resize(levels, (x1 - x0, y1 - y0), interpolation=cv2.INTER_CUBIC)
        colours = cv2.merge([np.full_like(levels, 255), ~levels, np.zeros_like(levels)])
        opacity = np.minimum(levels / np.float32(255), np.float32(0.5))
        canvas[y0:y1, x0:x1] = cv2.blendLinear(canvas[y0:y1, x0:x1], colours, 1 - opacity, opacity)
    colour = _VERDICT_COLOURS[result.verdict]
    cv2.rectangle(canvas, (0, 0), canvas.shape[1::-1], colour, max(min(canvas.shape[:2]) // 40, 2))
    outlines = [np.array(r.outline or rectangle(np.array(r.box))) * zoom for r in result.regions]
    _draw_round(canvas, plain, outlines, colour)
    clear = np.array([-1, -1, 1, 1]) * _CLEARANCE * _line_weight(canvas)
    captions = [(tuple(np.array(r.box) * zoom + clear), _size(r), colour) for r in result.regions]
    return _draw_captions(canvas, captions, font_size)


def _draw_round(canvas: Pixels, plain: Pixels, outlines: Sequence[Array], colour: Colour) -> None:
    """Draw a line a little outside each outline, and show what it holds as `plain` has it."""
    weight = _line_weight(canvas)
    inside = np.zeros(canvas.shape[:2], np.uint8)
    for outline in outlines:
        corners = [np.round(outline - 0.5).astype(np.int32)]
        cv2.polylines(canvas, corners, True, colour, 2 * (_CLEARANCE + 2) * weight)
        cv2.polylines(inside, corners, True, 1, 2 * _CLEARANCE * weight)
        cv2.fillPoly(inside, corners, 1)
    cv2.copyTo(plain, inside, canvas)


def _size(region: Region) -> str:
    if region.length_mm is None or region.width_mm is None:
        return ""
    decimals = 2 if region.length_mm < 1 else 1
    return f"{region.length_mm:.{decimals}f} x {region.width_mm:.{decimals}f} mm"
