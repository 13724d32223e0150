"""Where on a face the grain is too poor, judged on a grid of patches by `sharpness`."""

import cv2
import numpy as np

from flawscope.boards.sight import sharpness
from flawscope.boards.sight.exposure import CELL
from flawscope.boards.sight.sharpness import PATCH_COLUMNS, PATCH_ROWS
from flawscope.core.arrays import Array, Pixels

_PATCH_PITCH = 80
"""Working rows from one patch to the next. A short face is sampled more closely."""
_FEWEST_PATCH_ROWS = 8
_POOLED = (3, 3)
"""One patch may be smooth by chance, so each is judged with its neighbours."""
_MOST_EVIDENCE = 5.0
"""In log odds, the most that one patch may count."""
_ENOUGH_EVIDENCE = np.array([2.7, 2.0, 0.5])
"""For each cause, the mean at which wood is unseen. Smooth wood looks blurred, but seldom hazy."""


def without_clear_grain(pixels: Pixels, wood: Array) -> dict[str, Array]:
    """Give the likeliest cause and its mask, if there is one. `wood` is a mask of cells."""
    left, top, width, height = (CELL * value for value in cv2.boundingRect(wood))
    if height < PATCH_ROWS:
        return {}
    down = max(height // _PATCH_PITCH, min(_FEWEST_PATCH_ROWS, height // PATCH_ROWS))
    tops = np.linspace(top, top + height - PATCH_ROWS, down).astype(int)
    across = round(width / PATCH_COLUMNS) if width >= PATCH_COLUMNS else 0
    lefts = np.linspace(left, left + width - PATCH_COLUMNS, across).astype(int)
    on_wood, patches = _grid(pixels, wood, tops, lefts)
    if not on_wood.any():
        on_wood, patches = _mirrored_column(pixels, wood, tops)
    if not on_wood.any():
        return {}

    evidence = np.zeros((*on_wood.shape, len(sharpness.CAUSES)), np.float32)
    evidence[on_wood] = np.clip(sharpness.evidence(patches), -_MOST_EVIDENCE, _MOST_EVIDENCE)
    patches_pooled = cv2.blur(on_wood.astype(np.float32), _POOLED)[..., None] + 1e-3
    excess = cv2.blur(evidence, _POOLED) / patches_pooled - _ENOUGH_EVIDENCE
    is_unseen = on_wood & (excess.max(axis=2) > 0)
    if not is_unseen.any():
        return {}
    mask = np.zeros_like(wood)
    box = mask[top // CELL : (top + height) // CELL, left // CELL : (left + width) // CELL]
    box[:] = cv2.resize(is_unseen.view(np.uint8), box.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return {sharpness.CAUSES[excess[is_unseen].sum(axis=0).argmax()]: mask}


def _grid(pixels: Pixels, wood: Array, tops: Array, lefts: Array) -> tuple[Array, Pixels]:
    """Say which patches of the grid lie wholly on the wood, and cut those out."""
    corner_rows: Array = (tops[:, None] + (0, PATCH_ROWS - 1)) // CELL
    corner_columns: Array = (lefts[:, None] + (0, PATCH_COLUMNS - 1)) // CELL
    corners = wood[corner_rows[:, None, :, None], corner_columns[None, :, None]]
    on_wood: Array = corners.min(axis=(2, 3)) > 0
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (PATCH_ROWS, PATCH_COLUMNS, 3))
    row, column = np.nonzero(on_wood)
    return on_wood, windows[tops[row], lefts[column], 0]


def _mirrored_column(pixels: Pixels, wood: Array, tops: Array) -> tuple[Array, Pixels]:
    """The same for a batten that is narrower than a patch: its wood is mirrored to fill one."""
    in_both_rows = wood[tops // CELL] & wood[(tops + PATCH_ROWS - 1) // CELL]
    on_wood = in_both_rows.any(axis=1, keepdims=True)
    patches = np.zeros((len(tops), PATCH_ROWS, PATCH_COLUMNS, 3), np.uint8)
    for row in np.flatnonzero(on_wood):
        cells = np.flatnonzero(in_both_rows[row])
        columns = np.arange(cells[0] * CELL, (cells[-1] + 1) * CELL)
        columns = np.pad(columns, (0, PATCH_COLUMNS), "symmetric")[:PATCH_COLUMNS]
        patches[row] = pixels[tops[row] : tops[row] + PATCH_ROWS, columns]
    return on_wood, patches[on_wood[:, 0]]
