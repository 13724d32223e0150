"""The run-length coding of BMP."""

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture

_END_OF_ROW, _END_OF_PICTURE, _JUMP = 0, 1, 2


def expand_runs(data: bytes, width: int, height: int, bits: int) -> Array:
    """Palette indices, in the file's order. Pixels that it jumps over take the first colour."""
    indices = np.zeros((height, width), np.uint8)
    at = x = y = 0
    while at + 2 <= len(data) and y <= height:
        count, value = data[at : at + 2]
        at += 2
        if count:
            coded = bytes([value]) * count
        elif value == _END_OF_PICTURE:
            if y < height - 1:
                break
            return indices
        elif value == _END_OF_ROW:
            if not x and data[at : at + 8] == bytes(8):  # not rows left out, but never written
                break
            x, y = 0, y + 1
            continue
        elif value == _JUMP:
            right, up = data[at : at + 2]
            x, y, at = x + right, y + up, at + 2
            continue
        else:
            count, size = value, (value * bits + 7) // 8
            coded = data[at : at + size]
            at += size + size % 2
        if y == height:
            break
        pixels: Array = np.frombuffer(coded, np.uint8)
        if bits == 4:
            pixels = np.column_stack([pixels >> 4, pixels & 15]).ravel()
        run = indices[y, x : x + count]  # some writers code a row's padding too
        run[:] = pixels[: len(run)]
        x += count
    raise IncompletePicture("is cut off, or only partly written")
