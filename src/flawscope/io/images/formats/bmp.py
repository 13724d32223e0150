"""BMP, from Windows or OS/2, and DIB, which is the same without the file's header."""

import struct
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.io.images.depth import scale_to_bytes
from flawscope.io.images.formats.bmp_runs import expand_runs
from flawscope.io.images.header import Header
from flawscope.io.images.unwritten import check_written

_FILE_HEADER_BYTES = 14
_OS2_HEADER_BYTES = 12
_LONGEST_HEADER = 160
_PLAIN, _RUNS_OF_8_BITS, _RUNS_OF_4_BITS, _BIT_FIELDS, _BIT_FIELDS_WITH_ALPHA = 0, 1, 2, 3, 6
_BITS_BY_COMPRESSION = {
    _PLAIN: (1, 2, 4, 8, 16, 24, 32),
    _RUNS_OF_8_BITS: (8,),
    _RUNS_OF_4_BITS: (4,),
    _BIT_FIELDS: (16, 32),
    _BIT_FIELDS_WITH_ALPHA: (16, 32),
}
_FIVE_BITS_EACH = (0x7C00, 0x3E0, 0x1F)
_BYTE_EACH = (0xFF0000, 0xFF00, 0xFF)


class _Layout(NamedTuple):
    width: int
    height: int
    top_down: bool
    bits: int
    compression: int
    masks: tuple[int, ...]
    """The bits of a pixel that are red, green, blue and, if there is any, alpha."""
    palette: slice
    palette_entry_bytes: int
    start: int


def read_header(file: BinaryIO) -> Header:
    """Read its size."""
    layout = _layout(file.read(_LONGEST_HEADER))
    return Header(layout.width, layout.height)


def decode(data: bytes) -> Array:
    """A pixel's fourth byte is alpha only if a mask says so."""
    layout = _layout(data)
    if layout.compression in (_RUNS_OF_8_BITS, _RUNS_OF_4_BITS):
        indices = expand_runs(data[layout.start :], layout.width, layout.height, layout.bits)
        return _look_up(_top_first(indices, layout), data, layout)
    rows = _top_first(_rows(data, layout), layout)
    if layout.bits <= 8:
        return _look_up(_indices(rows, layout), data, layout)
    if layout.masks == _BYTE_EACH:
        return _to_rgb(rows.reshape(layout.height, layout.width, -1), layout)
    pixels = np.ascontiguousarray(rows).view(f"<u{layout.bits // 8}")
    return np.dstack([_field(pixels, mask) for mask in layout.masks])


def _layout(data: bytes) -> _Layout:
    at = _FILE_HEADER_BYTES if data.startswith(b"BM") else 0
    [size] = struct.unpack_from("<I", data, at)
    if size == _OS2_HEADER_BYTES:
        width, height, planes, bits = struct.unpack_from("<4H", data, at + 4)
        compression, colours, entry_bytes = _PLAIN, 0, 3
    else:
        fields = data[at : at + min(size, 40)].ljust(40, b"\0")  # OS/2 may leave off the last ones
        width, height, planes, bits, compression, colours = struct.unpack("<4xiiHHI12xI4x", fields)
        entry_bytes = 4
    if not (planes and bits) or len(data) < at + min(size, 124):
        raise IncompletePicture("is cut off or damaged in its header")
    if bits not in _BITS_BY_COMPRESSION.get(compression, ()):
        raise PictureError(
            f"is a kind of BMP that is not read ({bits} bits, compression {compression}); "
            "save it as PNG"
        )
    masks: tuple[int, ...] = _FIVE_BITS_EACH if bits == 16 else _BYTE_EACH
    end = at + size
    if compression in (_BIT_FIELDS, _BIT_FIELDS_WITH_ALPHA):
        count = 4 if size >= 56 or compression == _BIT_FIELDS_WITH_ALPHA else 3
        masks = struct.unpack_from(f"<{count}I", data, at + 40)
        masks = masks if masks[-1] else masks[:3]
        end = max(end, at + 40 + 4 * count)
    palette_end = end + entry_bytes * (colours or (2**bits if bits <= 8 else 0))
    start = int.from_bytes(data[10:14], "little") if at else 0
    if start <= end:  # it is not given, or the writer forgot the palette
        start = palette_end
    palette = slice(end, min(palette_end, start))
    return _Layout(
        width, abs(height), height < 0, bits, compression, masks, palette, entry_bytes, start
    )


def _rows(data: bytes, layout: _Layout) -> Array:
    """The bytes of each row, in the file's order and without their padding."""
    used = (layout.width * layout.bits + 7) // 8
    stride = (used + 3) // 4 * 4
    if len(data) < layout.start + stride * (layout.height - 1) + used:
        raise IncompletePicture("is cut off")
    rows = np.ndarray((layout.height, used), np.uint8, data, layout.start, (stride, 1))
    if layout.bits > 1:
        check_written(rows)
    return rows


def _top_first(rows: Array, layout: _Layout) -> Array:
    return rows if layout.top_down else rows[::-1]


def _to_rgb(pixels: Array, layout: _Layout) -> Array:
    # OpenCV would first copy rows that run backwards.
    stored = _top_first(pixels, layout)
    rgb = cv2.cvtColor(stored, cv2.COLOR_BGR2RGB if layout.bits == 24 else cv2.COLOR_BGRA2RGB)
    return rgb if layout.top_down else cv2.flip(rgb, 0, dst=rgb)


def _indices(rows: Array, layout: _Layout) -> Array:
    if layout.bits == 8:
        return rows
    shifts = np.arange(8 - layout.bits, -1, -layout.bits, dtype=np.uint8)
    indices = rows[..., None] >> shifts & (2**layout.bits - 1)
    return indices.reshape(layout.height, -1)[:, : layout.width]


def _look_up(indices: Array, data: bytes, layout: _Layout) -> Array:
    entries = np.frombuffer(data[layout.palette], np.uint8)
    entries = entries[: len(entries) - len(entries) % layout.palette_entry_bytes]
    palette = entries.reshape(-1, layout.palette_entry_bytes)[:, 2::-1]
    if len(palette) < 256 and indices.max() >= len(palette):
        raise PictureError("is damaged: it uses colours that its palette lacks")
    if np.ptp(palette, axis=1).any():
        return palette.take(indices, axis=0)
    greys = palette[:, 0]
    return indices.copy() if (greys == np.arange(len(greys))).all() else greys[indices]


def _field(pixels: Array, mask: int) -> Array:
    if not mask:
        raise IncompletePicture("is damaged in its header: a colour has no bits")
    shift = (mask & -mask).bit_length() - 1
    shift += max((mask >> shift).bit_length() - 16, 0)  # keeps the table of levels small
    return scale_to_bytes((pixels & mask) >> shift, mask >> shift)
