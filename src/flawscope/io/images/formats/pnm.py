"""PBM, PGM and PPM, raw or plain and with any maximum, and the grey floats of PFM."""

import re
from typing import BinaryIO, NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.io.images.depth import scale_to_bytes
from flawscope.io.images.header import SEVERAL_PAGES, Header
from flawscope.io.images.unwritten import check_written

_LONGEST_HEADER = 2**16
_COMMENT = rb"#[^\r\n]*+"
_NUMBER = rb"(?:\s|%s)++([-+.\d]++)" % _COMMENT
_END = rb"(?:%s)?\s" % _COMMENT
_ONE_BIT_HEADER = re.compile(rb"P([14])" + 2 * _NUMBER + _END)
_HEADER = re.compile(rb"P([2356f])" + 3 * _NUMBER + _END)
_NEXT_PICTURE = re.compile(rb"\s*P[1-7f][\s#]")


class _Layout(NamedTuple):
    kind: bytes
    width: int
    height: int
    white: float
    """For floats, its sign gives the byte order instead."""
    start: int

    @property
    def channels(self) -> int:
        return 3 if self.kind in b"36" else 1


def read_header(file: BinaryIO) -> Header:
    """Read its size."""
    layout = _layout(file.read(_LONGEST_HEADER))
    return Header(layout.width, layout.height, deep=layout.white == 0xFFFF)


def decode(data: bytes) -> Array:
    """Its maximum is white. Only the largest leaves the depth open: 12-bit cameras write it too."""
    layout = _layout(data)
    if layout.kind in b"123":
        values = _plain(data[layout.start :], layout)
    elif layout.kind == b"4":
        packed = _raw(data, layout, "u1", (layout.width + 7) // 8)
        values = np.unpackbits(packed, axis=1, count=layout.width)
    elif layout.kind == b"f":
        return _raw(data, layout, "<f4" if layout.white < 0 else ">f4", layout.width)[::-1].copy()
    else:
        stored = "u1" if layout.white < 256 else ">u2"
        values = _raw(data, layout, stored, layout.width * layout.channels)
    values = values.reshape(layout.height, layout.width, layout.channels)
    if layout.white == 255 and values.dtype == np.uint8:
        return values.copy()
    if values.max() > layout.white:
        raise PictureError(f"is damaged: it has values past its maximum of {layout.white:g}")
    if layout.kind in b"14":
        values = 1 - values  # one is ink
    if layout.white == 0xFFFF:
        return values.astype(np.uint16)
    return scale_to_bytes(values, int(layout.white))


def _layout(data: bytes) -> _Layout:
    found = _HEADER.match(data) or _ONE_BIT_HEADER.match(data)
    if not found:
        raise IncompletePicture("is cut off or damaged in its header")
    kind, width, height, *maximum = found.groups()
    white = float(maximum[0]) if maximum else 1
    if kind != b"f" and white not in range(1, 2**16):
        raise PictureError(f"is damaged: its maximum is {white:g}")
    return _Layout(kind, int(width), int(height), white, found.end())


def _raw(data: bytes, layout: _Layout, stored: str, row_length: int) -> Array:
    count = layout.height * row_length
    start, size = layout.start, count * np.dtype(stored).itemsize
    if len(data) < start + size:
        raise IncompletePicture("is cut off")
    if data[start - 1 : start + 1] == b"\r\n" and len(data) > start + size:
        start += 1  # a header written on Windows
        if data[start + size :].rstrip(b"\0") not in (b"", b"\n", b"\r\n"):
            raise PictureError("is damaged: it was written as text, which changes its pixels")
    surplus = data[start + size :]
    if _NEXT_PICTURE.match(surplus):
        raise PictureError(SEVERAL_PAGES)
    if len(surplus) >= size and surplus.strip(b"\0 \r\n"):
        raise PictureError("is damaged: it holds far more data than its header says")
    rows = np.frombuffer(data, stored, count, start).reshape(layout.height, row_length)
    if layout.kind != b"4":  # there, zeros are blank paper
        check_written(rows)
    return rows


def _plain(text: bytes, layout: _Layout) -> Array:
    text = re.sub(_COMMENT, b"", text)
    if _NEXT_PICTURE.search(text):
        raise PictureError(SEVERAL_PAGES)
    if not re.fullmatch(rb"[\d\s]*+", text.rstrip(b"\0")):
        raise IncompletePicture("is damaged, or only partly written: its pixels are not numbers")
    text = text.rstrip(b"\0")
    if layout.kind == b"1":  # its digits need no space between them
        values = np.frombuffer(text.translate(None, b" \t\r\n\v\f"), np.uint8) - ord("0")
    else:
        values = np.fromstring(text, np.uint32, sep=" ")
    count = layout.width * layout.height * layout.channels
    if len(values) < count:
        raise IncompletePicture("is cut off")
    if len(values) > count:
        raise PictureError("is damaged: it holds more data than its header says")
    return values
