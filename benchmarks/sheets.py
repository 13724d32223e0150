"""Contact sheets, to see why a figure is what it is.

Labels are green, findings red, boards blue, and wood that was not seen yellow.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from shots import Shot
from timing import Setting
from trials import Trial

from flawscope.core.arrays import Array, Pixels
from flawscope.core.results import BoardResult, Box, MeasuredBoard, Outline

GREEN, RED, BLUE, YELLOW = (0, 190, 0), (255, 0, 0), (0, 140, 255), (255, 230, 0)
_WHITE = (255, 255, 255)
_SHEET_WIDTH, _SHEET_HEIGHT, _MOST_TILES = 1600, 2500, 24
_LINES, _LINE_HEIGHT, _LETTER_WIDTH = 5, 14, 6.6


def save_failures(setting: Setting, name: str, trials: Iterable[Trial]) -> None:
    """Write a sheet of the first of these trials, if failures were asked for."""
    save_sheet(setting, name, (captioned(_drawn(trial), _caption(trial)) for trial in trials))


def save_sheet(setting: Setting, name: str, tiles: Iterable[Pixels]) -> None:
    """Write a sheet of the first of these tiles, if failures were asked for."""
    if setting.failures is None:
        return
    _make_ignored_folder(setting.failures)
    file = setting.failures / f"{re.sub(r'[^a-z0-9]+', '-', name.lower()).strip('-')}.png"
    file.unlink(missing_ok=True)  # or an earlier run's would pass for this one's
    if shown := list(islice(tiles, _MOST_TILES)):
        _tiled(shown).save(file, compress_level=1)


def captioned(pixels: Pixels, caption: str) -> Pixels:
    """The picture with some text below it."""
    strip = np.zeros((_LINES * _LINE_HEIGHT + 4, pixels.shape[1], 3), np.uint8)
    lines = textwrap.wrap(caption, int(pixels.shape[1] / _LETTER_WIDTH), max_lines=_LINES)
    for number, line in enumerate(lines, 1):
        _write(strip, line, (2, number * _LINE_HEIGHT), _WHITE)
    return np.vstack([pixels, strip])


def draw_outline(pixels: Pixels, points: Array, colour: tuple[int, int, int]) -> None:
    """Draw a closed line, one pixel wide."""
    cv2.polylines(pixels, [np.int32(points)], True, colour, 1, cv2.LINE_AA)


def corners(box: Box) -> Outline:
    """A box as an outline."""
    x0, y0, x1, y1 = box
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def _drawn(trial: Trial) -> Pixels:
    shot = trial.shot
    zoom = _zoom(shot)
    pixels = cv2.resize(shot.pixels, None, fx=zoom[0], fy=zoom[1], interpolation=cv2.INTER_AREA)
    for mark in shot.marks:
        draw_outline(pixels, corners(mark.box) * zoom, GREEN)
    for result in trial.results:
        if result.board:
            draw_outline(pixels, result.board.outline * zoom, BLUE)
        for unseen in result.unseen:
            draw_outline(pixels, corners(unseen.box) * zoom, YELLOW)
    for defect in trial.defects:
        draw_outline(pixels, (defect.outline or corners(defect.box)) * zoom, RED)
        x, y = (defect.box[:2] * zoom).astype(int).tolist()
        _write(pixels, f"{defect.kind} {defect.score:.2f}", (x, max(y - 3, 10)), RED)
    return pixels


def _zoom(shot: Shot) -> Array:
    """What makes the pixels square, and the tile 260 wide, or 390 for a wide picture."""
    width_mm, height_mm = shot.size_mm
    return np.array(shot.scale) * (390 if width_mm > 1.25 * height_mm else 260) / width_mm


def _caption(trial: Trial) -> str:
    return f"{trial.shot.name}: " + " | ".join(map(_said, trial.results))


def _said(result: BoardResult) -> str:
    words = [f"{result.headline}."]
    if isinstance(result.board, MeasuredBoard):
        words.append(f"{result.board.length_mm:.0f}x{result.board.width_mm:.0f} mm.")
    if result.grading and result.grading.rule:
        words.append(f"{result.grading.rule}.")
    return " ".join(words + result.messages)


def _write(pixels: Pixels, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    cv2.putText(pixels, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.38, colour, 1, cv2.LINE_AA)


def _tiled(tiles: Sequence[Pixels]) -> Image.Image:
    height, width = (max(tile.shape[axis] for tile in tiles) + 4 for axis in (0, 1))
    columns = min(len(tiles), _SHEET_WIDTH // width)
    tiles = tiles[: columns * max(1, _SHEET_HEIGHT // height)]
    sheet = Image.new("RGB", (columns * width, -(-len(tiles) // columns) * height))
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        sheet.paste(Image.fromarray(tile), (column * width, row * height))
    return sheet


def _make_ignored_folder(folder: Path) -> None:
    """The sheets are made from data that may not be committed, so git is told to pass them by."""
    if not folder.exists():
        folder.mkdir(parents=True)
        (folder / ".gitignore").write_text("*\n")
