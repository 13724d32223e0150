"""TIFF, through tifffile, which gives the samples as they are stored."""

import io
import logging
import struct
from typing import BinaryIO

import cv2
import numpy as np
from tifffile import TiffFile, TiffPage, TiffPages

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.io.images.formats.tiff_colours import as_shown, check_layout
from flawscope.io.images.formats.tiff_segments import check_coded_segments, check_plain_segments
from flawscope.io.images.header import SEVERAL_PAGES, Header

_ORIENTATION_TAG = 274
_FIRST_TAG_OF_NOTES = 700
"""The tags that say how pixels are stored all have lower numbers."""
_MOST_PAGES = 64
"""More than a picture and its reduced copies ever take."""
_THUMBNAIL_DIFFERENCE = 0.02
"""Of the picture's range: how far a thumbnail may be, on average, from the picture shrunk."""

# What tifffile logs and goes on from is checked here, and refused if it matters.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_header(file: BinaryIO) -> Header:
    """Read the size and orientation of its largest page."""
    with TiffFile(file, name="TIFF") as tiff:
        page = _full_pages(tiff)[0]
        orientation = page.tags.valueof(_ORIENTATION_TAG, 1)
        deep = page.bitspersample >= 16 and page.dtype is not None and page.dtype.kind != "f"
        return Header(page.imagewidth, page.imagelength, orientation, deep)


def decode(data: bytes) -> Array:
    """Decode its one picture. Thumbnails and reduced copies are not pages."""
    with TiffFile(io.BytesIO(data), name="TIFF") as tiff:
        page, *others = _full_pages(tiff)
        slices = max(page.imagedepth, (tiff.imagej_metadata or {}).get("images", 1))
        if slices > 1 or any(2 * other.imagewidth > page.imagewidth for other in others):
            raise PictureError(SEVERAL_PAGES)
        values = _decode_page(page, data)
        if not all(_is_thumbnail(_decode_page(other, data), values) for other in others):
            raise PictureError(SEVERAL_PAGES)
        return values


def _full_pages(tiff: TiffFile) -> list[TiffPage]:
    """The pages that are not marked as reduced, largest first."""
    pages = _listed(tiff.pages)
    if not pages or _points_on(tiff):
        raise IncompletePicture("is cut off, or only partly written: a page is missing")
    pages += [below for page in pages if page.pages for below in _listed(page.pages)]
    for page in pages:
        _check_tags(page)
    full = [page for page in pages if not page.is_reduced]
    if not full:
        raise IncompletePicture("holds only a thumbnail")
    return sorted(full, key=lambda page: page.imagewidth * page.imagelength, reverse=True)


def _listed(pages: TiffPages) -> list[TiffPage]:
    if len(pages) > _MOST_PAGES:
        raise PictureError(SEVERAL_PAGES)
    return [page.aspage() for page in pages]


def _points_on(tiff: TiffFile) -> bool:
    """Whether the last page that could be read says that there is another."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def _decode_page(page: TiffPage, data: bytes) -> Array:
    check_layout(page)
    check_coded_segments(page, data)
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    check_plain_segments(page, planes)
    samples = planes[0] if len(planes) == 1 else np.dstack(list(planes))
    return as_shown(samples, page)


def _check_tags(page: TiffPage) -> None:
    """tifffile drops a tag that it cannot read, and takes the default."""
    if not (page.imagewidth and page.imagelength and page.bitspersample):
        raise IncompletePicture("is cut off, or only partly written: a page has no size")
    file, form = page.parent.filehandle, page.parent.tiff
    file.seek(page.offset)
    [count] = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    for _ in range(count):
        code, kind = struct.unpack_from(form.tagformat1, file.read(form.tagsize))
        if code < _FIRST_TAG_OF_NOTES and not (kind and code in page.tags):
            raise IncompletePicture(f"is cut off or damaged: its tag {code} cannot be read")


def _is_thumbnail(small: Array, picture: Array) -> bool:
    """Not every writer marks its thumbnail as one."""
    shrunk = cv2.resize(_grey(picture), small.shape[1::-1], interpolation=cv2.INTER_AREA)
    return bool(np.abs(shrunk - _grey(small)).mean() <= _THUMBNAIL_DIFFERENCE * shrunk.max())


def _grey(values: Array) -> Array:
    white = 0xFFFF if values.dtype == np.uint16 else 255 if values.dtype == np.uint8 else 1
    return values[..., : 3 if values.shape[2] > 2 else 1].mean(axis=2, dtype=np.float32) / white
