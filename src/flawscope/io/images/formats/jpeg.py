"""JPEG, through libjpeg-turbo with its warnings taken as errors.

Left to itself it fills in whatever is missing with grey, and a grey board has no knots.
"""

import io
import re
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import simplejpeg
from PIL import Image, JpegImagePlugin

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture
from flawscope.io.images import pillow
from flawscope.io.images.formats.jpeg_scans import Scan, find_scans
from flawscope.io.images.header import Header
from flawscope.io.images.unwritten import PARTLY_WRITTEN

_ZEROS = bytes(64)
"""These decode without a warning, but to a pattern that no picture has."""
_PADDING = re.compile(rb"(?<!\0)\0{5,}+(?=\xff[^\0]|\Z)")
_ZEROS_KEPT = bytes(4)
"""Of the padding, as the coded pixels may end in zeros of their own."""
_STRAY_BYTES = re.compile(r"(\d+) extraneous bytes")
_MOST_STRAY_BYTES = 16
"""Webcams leave up to about ten before a marker. More are pixels that the decoder lost track of."""
_HARMLESS = re.compile("JFIF revision|Adobe color transform|SOS parameters|ICC marker|subsampling")
_RESTART_OR_END = re.compile(rb"(?=\xff[\xd0-\xd7])|\Z")
_FILLER = b"\x5a\xa5\x33\xcc"


def read_header(file: BinaryIO) -> Header:
    """Read its size and orientation. A phone's previews and depth maps are not pages."""
    try:
        return pillow.header_of(JpegImagePlugin.JpegImageFile(file))
    except SyntaxError, OSError:
        file.seek(0)
        find_scans(file.read())  # it may know the cause
        raise


def decode(data: bytes) -> Array:
    """Decode it, if every block of it was written."""
    scans = find_scans(data)
    if not _has_unwritten_zeros(data, scans):
        try:
            return _decode_strictly(data)
        except ValueError:
            pass  # the cause may be padding
    return _decode_untidy(_changed(data, scans, lambda scan: _PADDING.sub(_ZEROS_KEPT, scan)))


def _has_unwritten_zeros(data: bytes, scans: list[Scan]) -> bool:
    return any(not flat and data.find(_ZEROS, start, end) >= 0 for start, end, flat in scans)


def _decode_strictly(data: bytes) -> Array:
    colours = simplejpeg.decode_jpeg_header(data)[2]
    values = simplejpeg.decode_jpeg(data, {"Gray": "GRAY"}.get(colours, "RGB"))
    return _decode_leniently(data) if colours in ("CMYK", "YCCK") else values


def _decode_leniently(data: bytes) -> Array:
    image: Image.Image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
    return pillow.values_of(image)


def _decode_untidy(data: bytes) -> Array:
    """For the many cameras whose files are whole, but draw a warning."""
    scans = find_scans(data)
    if _has_unwritten_zeros(data, scans):
        raise IncompletePicture(PARTLY_WRITTEN)
    try:
        return _decode_strictly(data)
    except ValueError as warning:
        stray = _STRAY_BYTES.search(str(warning))
        in_header = stray and not re.search("marker 0xd[0-79]", str(warning)) and len(scans) == 1
        few = stray and int(stray[1]) <= _MOST_STRAY_BYTES
        if not (in_header or few or _HARMLESS.search(str(warning))):
            raise
    # The first warning hides any others. But only a decoder that is short of data reads filler.
    values = _decode_leniently(data)
    filled = _changed(data, scans, lambda scan: _RESTART_OR_END.sub(_FILLER, scan))
    if not np.array_equal(values, _decode_leniently(filled)):
        raise IncompletePicture("is cut off: it is closed before its last pixels")
    return values


def _changed(data: bytes, scans: list[Scan], change: Callable[[bytes], bytes]) -> bytes:
    pieces, at = [], 0
    for start, end, _ in scans:
        pieces += [data[at:start], change(data[start:end].rstrip(b"\xff"))]
        at = end
    return b"".join([*pieces, data[at:]])
