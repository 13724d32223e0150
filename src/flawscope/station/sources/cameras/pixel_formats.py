"""An industrial camera's bytes into 8-bit grey or RGB, by the GenICam name of their format."""

import math
import re
from typing import NamedTuple, Self

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.io.images.depth import scale_to_bytes

_NAME = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG)|RGB[aA]?|BGR[aA]?)(8|10|12|14|16)(p|Packed)?")

# GenICam names a mosaic by its first two pixels. OpenCV's two-letter names go by the second row,
# so that its BayerBG is GenICam's BayerRG. Its four-letter names start at the first pixel.
_TO_RGB = {
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
    "BGR": cv2.COLOR_BGR2RGB,
    "RGBa": cv2.COLOR_RGBA2RGB,
    "BGRa": cv2.COLOR_BGRA2RGB,
}
_CHANNELS = {"RGB": 3, "BGR": 3, "RGBa": 4, "BGRa": 4}


class PixelFormat(NamedTuple):
    """How a camera lays out its values."""

    colours: str
    bits: int
    packing: str | None
    """`p` leaves no bit unused; `Packed` is GigE Vision's two values in three bytes."""

    @classmethod
    def named(cls, name: str) -> Self:
        """Read a name such as Mono8 or BayerRG12p."""
        if match := _NAME.fullmatch(name):
            colours, bits, packing = match[1].replace("A", "a"), int(match[2]), match[3]
            if packing == "Packed" and colours in _CHANNELS:
                packing = None  # In the old names of colour formats, it only means interleaved.
            if packing is None or bits in (10, 12):
                return cls(colours, bits, packing)
        raise FlawscopeError(
            f"pictures in {name} cannot be read; set `pixel_format` to a Mono, Bayer, RGB or BGR "
            'format, such as "Mono8" or "BayerRG8"'
        )

    def to_pixels(self, data: Array, width: int, height: int, row_padding: int = 0) -> Pixels:
        """Give pixels of their own, so that the camera may fill `data`, flat uint8, again."""
        channels = _CHANNELS.get(self.colours, 1)
        # Without padding, packed values run on from row to row, even within a byte.
        row_count = height if row_padding else 1
        values_in_row = width * height * channels // row_count
        rows = _rows(data, row_count, math.ceil(values_in_row * self._stored_bits / 8), row_padding)
        values = self._to_bytes(self._unpack(rows)[:, :values_in_row])
        values = values.reshape((height, width, channels) if channels > 1 else (height, width))
        if self.colours in _TO_RGB:
            return cv2.cvtColor(values, _TO_RGB[self.colours])
        return values.copy()

    @property
    def _stored_bits(self) -> int:
        if self.packing == "p":
            return self.bits
        if self.packing == "Packed":
            return 12
        return 8 if self.bits == 8 else 16

    def _unpack(self, rows: Array) -> Array:
        if self.packing == "p":
            return _unpack_bit_stream(rows, self.bits)
        if self.packing == "Packed":
            return _unpack_gige(rows, self.bits)
        return rows if self.bits == 8 else np.ascontiguousarray(rows).view("<u2")

    def _to_bytes(self, values: Array) -> Array:
        if self.bits == 8:
            return values
        white = 2**self.bits - 1
        if values.max() > white:
            raise PictureError(f"sends values of more than {self.bits} bits; check `pixel_format`")
        return scale_to_bytes(values, white)


def _rows(data: Array, count: int, length: int, padding: int) -> Array:
    """The last row need not have its padding."""
    if length == 0 or len(data) < count * (length + padding) - padding:
        raise PictureError("sends fewer bytes than its pictures need; check its cable and driver")
    return np.lib.stride_tricks.sliding_window_view(data, length)[:: length + padding][:count]


def _groups(rows: Array, size: int) -> Array:
    """Give (size, rows, groups): the first byte of every group, then the second, and so on."""
    if missing := -rows.shape[1] % size:
        rows = np.pad(rows, ((0, 0), (0, missing)))
    return rows.reshape(len(rows), -1, size).transpose(2, 0, 1).astype(np.uint16, order="C")


def _unpack_bit_stream(rows: Array, bits: int) -> Array:
    """Each value follows the last, lowest bit first. At 10 or 12 bits it lies in two bytes."""
    bits_in_group = math.lcm(bits, 8)
    group = _groups(rows, bits_in_group // 8)
    values = []
    for first_bit in range(0, bits_in_group, bits):
        byte, shift = divmod(first_bit, 8)
        both_bytes = group[byte] | group[byte + 1] << 8
        values.append(both_bytes >> shift & 2**bits - 1)
    return np.stack(values, axis=-1).reshape(len(rows), -1)


def _unpack_gige(rows: Array, bits: int) -> Array:
    """The outer bytes hold the high bits of two values, and the middle one's halves the rest."""
    first, shared, second = _groups(rows, 3)
    low_bits = bits - 8
    low_mask = 2**low_bits - 1
    values = [
        first << low_bits | shared & low_mask,
        second << low_bits | shared >> 4 & low_mask,
    ]
    return np.stack(values, axis=-1).reshape(len(rows), -1)
