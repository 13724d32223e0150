"""Whether every strip or tile of a TIFF page was written."""

import math

import numpy as np
from tifffile import COMPRESSION, TiffPage

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture
from flawscope.io.images.formats import jpeg
from flawscope.io.images.header import check_size
from flawscope.io.images.unwritten import PARTLY_WRITTEN, check_last_row, check_written

_ZEROS_NEVER_WRITTEN = {COMPRESSION.LZW: bytes(16), COMPRESSION.PACKBITS: bytes(130)}
"""These codings have no checksum, and take zeros as black. No encoder writes so many in a row."""
_FEWEST_ROWS = 8
"""With smaller strips, a truly black band would too often begin where a strip does."""


def check_coded_segments(page: TiffPage, data: bytes) -> None:
    """Before decoding, which would fill in black for what is missing."""
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength)
    offsets, sizes = page.dataoffsets, page.databytecounts
    if min(len(offsets), len(sizes)) < math.prod(page.chunked) or 0 in (*offsets, *sizes):
        raise IncompletePicture(f"{PARTLY_WRITTEN}: some of its strips or tiles are missing")
    if page.jpegtables and b"\xff\xd9" not in page.jpegtables[-4:]:
        raise IncompletePicture(f"{PARTLY_WRITTEN}: its JPEG tables have no end")
    zeros = _ZEROS_NEVER_WRITTEN.get(COMPRESSION(page.compression))
    for start, size in zip(offsets, sizes, strict=False):
        if start + size > len(data):
            raise IncompletePicture("is cut off")
        if zeros and data.find(zeros, start, start + size) >= 0:
            raise IncompletePicture(PARTLY_WRITTEN)
        if page.compression == COMPRESSION.JPEG:
            segment, tables = data[start : start + size], page.jpegtables
            jpeg.decode(tables[: tables.rindex(b"\xff\xd9")] + segment[2:] if tables else segment)


def check_plain_segments(page: TiffPage, planes: Array) -> None:
    """After decoding a page, whose `planes` are each (H, W, samples)."""
    if page.compression != COMPRESSION.NONE or page.bitspersample == 1:
        return
    height = page.tilelength if page.is_tiled else page.rowsperstrip
    width = page.tilewidth if page.is_tiled else page.imagewidth
    colours = page.samplesperpixel - len(page.extrasamples)
    # Inks that are not used are all zeros, and so may a spare plane be.
    for plane in planes[: 1 if colours > 3 else colours]:
        check_written(plane)
        if page.is_tiled:
            top, left = (len(plane) - 1) // height * height, (plane.shape[1] - 1) // width * width
            check_last_row(plane[top:, left:])
        if height >= _FEWEST_ROWS and plane[0].any() and _lacks_a_segment(plane, height, width):
            raise IncompletePicture(f"{PARTLY_WRITTEN}: a strip or tile is all zeros")


def _lacks_a_segment(plane: Array, height: int, width: int) -> bool:
    """Whether light runs right up to the whole of a black segment's upper edge."""
    for top in range(height, len(plane), height):
        for left in range(0, plane.shape[1], width):
            segment = plane[top : top + height, left : left + width]
            above = plane[top - 1, left : left + width]
            is_black = not (segment[0].any() or segment.any())
            if is_black and above.any(axis=1).all() and np.ptp(above) > 0:
                return True
    return False
