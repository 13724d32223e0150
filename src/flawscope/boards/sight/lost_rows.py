"""Rows that were lost on the way from the camera, and came out blank or as the row before."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Boxes, Pixels

_SAMPLES = 5
"""Places at which each row is looked at."""
_BLACK_LEVEL = 2
"""A belt is seldom this dark. Compression may lift a lost row so far."""
_BELT_SHARE = 0.05
"""If more of the other rows' samples than this look like the lost ones, that is just the belt."""
_LEAST_USUAL_CHANGE = 6
_LEAST_REPEATS = np.ones((2, 1), np.uint8)


def blank_rows(pixels: Pixels, board: Array, reach: Array) -> Boxes:
    """Give the blank bands that cross the whole picture, and cross or end the `board`'s box.

    A band may have cut the board short if it lies within `reach`, in x and y, of the box.
    """
    bands = []
    for axis, lines in enumerate((pixels.swapaxes(0, 1), pixels)):
        # A file is written row by row, so only rows can be missing at the picture's border.
        is_blank = _blank_samples(lines, may_be_filled=axis == 1)
        extent = board[axis], board[axis + 2], reach[axis]
        for first, end in _lost_runs(is_blank, *extent, may_end_the_picture=axis == 1):
            band = board.copy()
            band[[axis, axis + 2]] = first, end
            bands.append(band)
    return np.reshape(bands, (-1, 4))


def _blank_samples(lines: Pixels, *, may_be_filled: bool) -> Array:
    """Mark samples that are black, or of the one level that fills the first or the last line."""
    green = lines if lines.ndim == 2 else lines[..., 1]
    fills = [line.flat[0] for line in (lines[0], lines[-1]) if may_be_filled and not np.ptp(line)]
    if not fills and (green[:, green.shape[1] // 2] > _BLACK_LEVEL).all():
        return np.zeros((len(lines), 1), bool)
    samples = green[:, np.linspace(0, green.shape[1] - 1, _SAMPLES).astype(int)]
    return (samples <= _BLACK_LEVEL) | np.isin(samples, fills)


def _lost_runs(
    is_blank: Array, start: float, stop: float, reach: float, *, may_end_the_picture: bool
) -> list[list[int]]:
    """Give the first line and the end of each blank run that matters from `start` to `stop`."""
    is_lost = np.asarray(is_blank.all(axis=1))
    if is_lost.all() or not is_lost.any():
        return []
    runs = np.flatnonzero(np.diff(is_lost, prepend=False, append=False)).reshape(-1, 2)
    blank_borders = np.count_nonzero(is_lost[[0, -1]])
    if blank_borders > may_end_the_picture or is_blank[~is_lost].mean() > _BELT_SHARE:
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
