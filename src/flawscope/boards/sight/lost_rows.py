"""Rows that were lost on the way from the camera, and came out blank or as the row before."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Boxes, Pixels

_SAMPLES = 5
"""Places at which each row is looked at."""
_BLACK_LEVEL = 2
"""Compression may lift a lost row so far."""
_BLACK_BELT_LEVEL = 8
"""A belt that is this dark in places may be black in others."""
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
        runs, may_be_belt = _blank_runs(lines)
        # Files are written by rows, so blank columns beside the board are always taken for belt.
        slack = -reach[axis] if may_be_belt or axis == 0 else reach[axis]
        start, stop = board[axis] - slack, board[axis + 2] + slack
        for first, end in runs[(runs[:, 1] > start) & (runs[:, 0] < stop)]:
            band = board.copy()
            band[[axis, axis + 2]] = first, end
            bands.append(band)
    return np.reshape(bands, (-1, 4))


def _blank_runs(lines: Pixels) -> tuple[Array, bool]:
    """Give the start and end of each run of blank lines, and whether the belt looks like them.

    A line is blank if it is black, or of the one level that fills the first or the last line.
    """
    green = lines if lines.ndim == 2 else lines[..., 1]
    width = green.shape[1]
    fills = [line.flat[0] for line in (lines[0], lines[-1]) if _is_flat(line)]
    if not fills and green[:, width // 2].min() > _BLACK_LEVEL:
        return np.zeros((0, 2), int), False
    samples = green[:, np.linspace(0, width - 1, _SAMPLES).astype(int)]
    is_filled = np.isin(samples, fills)
    is_blank = np.asarray((is_filled | (samples <= _BLACK_LEVEL)).all(axis=1))
    runs = np.flatnonzero(np.diff(is_blank, prepend=False, append=False)).reshape(-1, 2)
    if is_blank[0] and is_blank[-1]:
        return runs, True
    looks_blank = is_filled | (samples <= _BLACK_BELT_LEVEL)
    return runs, bool(looks_blank[~is_blank].mean() > _BELT_SHARE)


def _is_flat(line: Pixels) -> bool:
    # The first test is only there to be quick.
    return bool(not np.ptp(line[:: len(line) // _SAMPLES + 1]) and not np.ptp(line))


def repeated_rows(cells: Pixels, wood: Array) -> Array:
    """Give a mask of the rows that equal the one before, as when a line camera misses some."""
    rows = cells.reshape(len(cells), -1)
    changes = cv2.absdiff(rows[1:], rows[:-1]).max(axis=1)
    # Resampling rounds, so a repeat may differ by one level. So may all rows of dim, smooth wood.
    is_repeat = (changes <= 1) & (changes.mean() > _LEAST_USUAL_CHANGE) & wood[1:].any(axis=1)
    is_repeat = np.append(False, is_repeat)[:, None].view(np.uint8)
    return wood * cv2.morphologyEx(is_repeat, cv2.MORPH_OPEN, _LEAST_REPEATS, borderValue=0)
