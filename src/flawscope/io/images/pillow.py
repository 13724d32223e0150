"""Pillow's images as arrays."""

import warnings

import numpy as np
from PIL import ExifTags, Image

from flawscope.core.arrays import Array
from flawscope.io.images.depth import in_16_bits
from flawscope.io.images.header import Header

_WHITE_IS_ZERO = 0

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def header_of(image: Image.Image) -> Header:
    """Its size and orientation."""
    return Header(*image.size, image.getexif().get(ExifTags.Base.Orientation, 1))


def values_of(image: Image.Image) -> Array:
    """Grey or RGB, with alpha if it has any, and not turned."""
    if image.mode.startswith("I"):
        values = np.asarray(image)
        if image.getexif().get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
            values = 0xFFFF - values  # Pillow does this only for 8 bits
        return in_16_bits(values)
    if image.mode != "F":
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        mode += "A" if image.has_transparency_data else ""
        image = image if image.mode == mode else image.convert(mode)
    return _as_array(image)


def _as_array(image: Image.Image) -> Array:
    """Band by band: all at once, Pillow would make two more copies of the whole picture."""
    width, height = image.size
    rows = max(2**18 // max(width, 1), 1)
    if height <= 2 * rows:
        return np.asarray(image)
    first = np.asarray(image.crop((0, 0, width, 1)))
    values = np.empty((height, *first.shape[1:]), first.dtype)
    for top in range(0, height, rows):
        values[top : top + rows] = image.crop((0, top, width, min(top + rows, height)))
    return values
