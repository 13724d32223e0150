"""The one image reader: files, bytes, arrays and PIL images become the same 8-bit pixels."""

from flawscope.io.images.header import MAX_PIXELS
from flawscope.io.images.pixels import is_colour, resize, shrink_to, to_grey, to_rgb
from flawscope.io.images.reading import bit_depth_of, picture_size, read_picture, used_bits

__all__ = [
    "MAX_PIXELS",
    "bit_depth_of",
    "is_colour",
    "picture_size",
    "read_picture",
    "resize",
    "shrink_to",
    "to_grey",
    "to_rgb",
    "used_bits",
]
