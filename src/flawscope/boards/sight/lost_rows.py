"""Rows that were lost on the way from the camera, and came out black or as the row before."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Boxes, Pixels

_SAMPLES = 5
"""Places at which each row is looked at."""
_BLACK_LEVEL = 2
"""A belt is seldom this dark. Compression may lift a lost row so far."""
_BLACK_BELT_SHARE = 0.05
"""If more of the other rows' samples than this are black, the belt itself is."""
_LEAST_USUAL_CHANGE = 6
_LEAST_REPEATS = np.ones((2, 1), np.uint8)


def black_rows(pixels: Pixels, board: Array, reach: Array) -> Boxes:
    """Give the black bands that cross the whole picture, and cross or end the `board`'s box.

    A band may have cut the board short if it lies within `reach`, in x and y, of the box.
    """
    bands = []
    for axis, lines in enumerate((pixels.swapaxes(0, 1), pixels)):
        start, stop = board[axis], board[axis + 2]
        for first, end in _black_runs(lines, start, stop, reach[axis]):
            band = board.copy()
            band[[axis, axis + 2]] = first, end
            bands.append(band)
    return np.reshape(bands, (-1, 4))


def _black_runs(lines: Pixels, start: float, stop: float, reach: float) -> list[list[int]]:
    """Give the first line and the end of each black run that matters from `start` to `stop`."""
    green = lines if lines.ndim == 2 else lines[..., 1]
    width = green.shape[1]
    if (green[:, width // 2] > _BLACK_LEVEL).all():
        return []
    is_black = green[:, np.linspace(0, width - 1, _SAMPLES).astype(int)] <= _BLACK_LEVEL
    is_lost = np.asarray(is_black.all(axis=1))
    if is_lost.all():
        return []
    runs = np.flatnonzero(np.diff(is_lost, prepend=False, append=False)).reshape(-1, 2)
    if is_lost[0] or is_lost[-1] or is_black[~is_lost].mean() > _BLACK_BELT_SHARE:
        matters = (runs[:, 0] > start + reach) & (runs[:, 1] < stop - reach)
    else:
        matters = (runs[:, 1] > start - reach) & (runs[:, 0] < stop + reach)
    return runs[matters].tolist()


def repeated_rows(cells: Pixels, wood: Array) -> Array:
    """Give a mask of the rows that equal the one before, as when a line camera misses some."""
    rows = cells.reshape(len(cells), -1)
    changes = cv2.absdiff(rows[1:], rows[:-1]).max(axis=1)
    # Resampling rounds, so a repeat may differ by one level. So may all rows of dim, smooth wood.
    is_repeat = (changes <= 1) & (changes.mean() > _LEAST_USUAL_CHANGE) & wood[1:].any(axis=1)
    is_repeat = np.append(False, is_repeat)[:, None].view(np.uint8)
    return wood * cv2.morphologyEx(is_repeat, cv2.MORPH_OPEN, _LEAST_REPEATS, borderValue=0)
