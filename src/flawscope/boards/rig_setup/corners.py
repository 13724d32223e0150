"""Finding the sheet's corners in a picture."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from flawscope.boards.rig_setup.sheet import LARGE, SMALL, Pattern
from flawscope.core.arrays import Array, Pixels
from flawscope.core.pictures import Picture
from flawscope.io.images import to_grey

_FEWEST_CORNERS = 12
_FEWEST_ROWS = 3
"""Corners must spread over this many rows and columns to show a perspective."""
_ENOUGH_FOUND = 0.8
"""The share of a pattern's corners at which the search stops."""
_SEARCH_PIXELS = 3_000_000
"""A larger picture is first searched at this size, which is faster and less noisy."""
_STRETCHES = (1, 2.2, 1 / 2.2, 4.5, 1 / 4.5)
"""Markers are read only if they are roughly square, which a line camera's are not."""
_SHARPENING_PX = 4
"""About the width of a marker's cell in a coarse picture that has been enlarged."""
_WINDOW_SHARE = 0.11
"""Of a square's side. A corner is refined this far round, which stops short of the markers."""
_MOST_MISFIT = 0.15
"""Of a square's side. A corner that lies further from where the others put it was misread."""
_REFINING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.001)


@dataclass(frozen=True)
class SheetCorners:
    """The corners of one sheet, each (n, 2)."""

    pixels: Array
    mm: Array
    """On the paper; mirrored if the picture is, so that a turn and a shift match the two."""
    mirrored: bool


def find_corners(picture: Picture, *, print_scale: float = 1.0) -> SheetCorners | None:
    """Find the sheet, if enough of it shows. `print_scale` is its size over what it should be."""
    grey = to_grey(picture.pixels)
    found = _search(grey)
    if found is None:
        return None
    corners, pattern = found
    pixels = _refine(grey, corners, pattern)
    _, fits = cv2.findHomography(pixels, corners.mm, cv2.RANSAC, _MOST_MISFIT * pattern.square_mm)
    fits = fits.ravel() > 0
    if not _are_enough(corners.mm[fits]):
        return None
    return SheetCorners(pixels[fits], corners.mm[fits] * print_scale, corners.mirrored)


def _search(grey: Pixels) -> tuple[SheetCorners, Pattern] | None:
    """Try the picture stretched, mirrored and enlarged, and keep the try with most corners."""
    first_zoom = min((_SEARCH_PIXELS / grey.size) ** 0.5, 1)
    best, most = None, 0
    for zoom, stretch in product((first_zoom, 2 * first_zoom), _STRETCHES):
        zooms = zoom * np.array([stretch**0.5, stretch**-0.5])
        size = np.maximum(grey.shape[::-1] * zooms, 1).astype(int)
        method = cv2.INTER_AREA if zooms.max() < 1 else cv2.INTER_LINEAR
        resized = cv2.resize(grey, size.tolist(), interpolation=method)
        if zoom > first_zoom:
            resized = _sharpened(resized)
        for mirrored, pattern in product((False, True), (SMALL, LARGE)):
            pixels, mm = _detect(resized, pattern, mirrored=mirrored)
            if _are_enough(mm) and len(mm) > most:
                best = SheetCorners(pixels * grey.shape[::-1] / size, mm, mirrored), pattern
                most = len(mm)
                if most >= _ENOUGH_FOUND * (pattern.columns - 1) * (pattern.rows - 1):
                    return best
    return best


def _sharpened(grey: Pixels) -> Pixels:
    """Blur joins a marker to the black squares round it; this parts them again."""
    return cv2.addWeighted(grey, 3, cv2.GaussianBlur(grey, (0, 0), _SHARPENING_PX), -2, 0)


def _detect(grey: Pixels, pattern: Pattern, *, mirrored: bool) -> tuple[Array, Array]:
    board = pattern.board()
    shown = cv2.flip(grey, 1) if mirrored else grey
    found, numbers = cv2.aruco.CharucoDetector(board).detectBoard(shown)[:2]
    if numbers is None:
        return np.empty((0, 2)), np.empty((0, 2))
    pixels = found.reshape(-1, 2) + 0.5
    mm = np.array(board.getChessboardCorners(), float).reshape(-1, 3)[numbers.ravel(), :2]
    if mirrored:
        return pixels * (-1, 1) + (grey.shape[1], 0), mm * (-1, 1)
    return pixels, mm


def _are_enough(mm: Array) -> bool:
    rows_and_columns = min(len(np.unique(values)) for values in mm.T)
    return len(mm) >= _FEWEST_CORNERS and rows_and_columns >= _FEWEST_ROWS


def _refine(grey: Pixels, corners: SheetCorners, pattern: Pattern) -> Array:
    """Place the corners to a fraction of a pixel, in the picture as it was taken."""
    centred = corners.mm - corners.mm.mean(axis=0)
    px_per_mm = np.linalg.norm(np.linalg.lstsq(centred, corners.pixels)[0], axis=0)
    window = np.maximum(_WINDOW_SHARE * pattern.square_mm * px_per_mm, 2)
    sigma_x, sigma_y = window / 4
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma_x, sigmaY=sigma_y)
    start = (corners.pixels - 0.5).astype(np.float32)
    half_sides = window.round().astype(int).tolist()
    refined = cv2.cornerSubPix(smooth, start, half_sides, (-1, -1), _REFINING)
    return refined.reshape(-1, 2).astype(float) + 0.5
