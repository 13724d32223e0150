"""Values of any depth into 8 bits. Nothing is stretched to suit one picture."""

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import PictureError


def to_bytes(values: Array, bit_depth: int | None) -> Array:
    """For values whose file, if they have one, does not say which is white."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.itemsize == 2:
        return _from_16_bits(values, bit_depth)
    if values.dtype.kind in "fb" and 0 <= values.min() <= values.max() <= 1:
        return (values * np.float32(255)).round().astype(np.uint8)
    raise PictureError(
        f"holds {values.dtype} values from {values.min()} to {values.max()}; "
        "give uint8, uint16, or floats from 0 to 1"
    )


def scale_to_bytes(values: Array, white: int) -> Array:
    """For whole numbers from 0 to `white`."""
    table = (np.arange(white + 1) * (255 / white)).round().astype(np.uint8)
    return table[values]


def in_16_bits(values: Array) -> Array:
    """Signed and 32-bit whole numbers as uint16, if they fit. `to_bytes` refuses the others."""
    return values.astype(np.uint16) if 0 <= values.min() <= values.max() <= 0xFFFF else values


def _from_16_bits(values: Array, bit_depth: int | None) -> Array:
    brightest = int(values.max())
    if bit_depth is None and brightest <= 4095:
        raise PictureError(
            f"is stored in 16 bits but no value is above {brightest}, so it may be a "
            "12-bit picture or a dark one; say which with `bit_depth` 12 or `bit_depth` 16"
        )
    white = 2 ** (bit_depth or 16) - 1
    if brightest > white:
        raise PictureError(f"has values up to {brightest}, past `bit_depth` {bit_depth}")
    return scale_to_bytes(values, white)
