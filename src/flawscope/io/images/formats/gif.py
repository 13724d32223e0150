"""GIF, through Pillow."""

import io
from typing import BinaryIO

from PIL import GifImagePlugin

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.io.images import pillow
from flawscope.io.images.header import SEVERAL_PAGES, Header
from flawscope.io.images.unwritten import PARTLY_WRITTEN

_TRAILER = b"\0;"
_ZEROS = bytes(32)
"""The codes of a GIF count upwards, so even black does not give a run of these."""


def read_header(file: BinaryIO) -> Header:
    """Read its size."""
    return Header(*GifImagePlugin.GifImageFile(file).size)


def decode(data: bytes) -> Array:
    """Decode its one frame."""
    image = GifImagePlugin.GifImageFile(io.BytesIO(data))
    start = image.tile[0].offset
    if image.is_animated:
        raise PictureError(SEVERAL_PAGES)
    end = start
    while end < len(data) and data[end]:  # each block begins with its length
        end += data[end] + 1
    if _ZEROS in data[start:end] or _TRAILER not in data[end:]:
        raise IncompletePicture(f"is cut off, or {PARTLY_WRITTEN}")
    return pillow.values_of(image)
