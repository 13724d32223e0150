"""Pixels into the bytes of a picture file, and a heat map into text."""

import base64

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.images import to_rgb

_JPEG_LONGEST = 65_500
_HOTTEST = 2
"""The heat that is drawn in full red."""


def suffix_for(size: tuple[int, int]) -> str:
    """JPEG, unless the picture is too long for it."""
    return ".jpg" if max(size) <= _JPEG_LONGEST else ".png"


def encode(pixels: Pixels, *, quality: int = 88) -> bytes:
    """The bytes of a file with the suffix that `suffix_for` gives."""
    suffix = suffix_for(pixels.shape[:2])
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return bytes(cv2.imencode(suffix, cv2.cvtColor(to_rgb(pixels), cv2.COLOR_RGB2BGR), options)[1])


def encode_lossless(pixels: Pixels) -> bytes:
    """The bytes of a PNG file, which is grey if the pixels are."""
    in_order = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(".png", in_order)[1])


def encode_heat(heat: Array) -> str:
    """A heat map as a result's `heat_png`."""
    levels = (np.clip(heat / _HOTTEST, 0, 1) * 255).astype(np.uint8)
    return base64.b64encode(cv2.imencode(".png", levels)[1]).decode()


def decode_heat(heat_png: str) -> Pixels:
    """A result's `heat_png` as grey levels."""
    return cv2.imdecode(np.frombuffer(base64.b64decode(heat_png), np.uint8), cv2.IMREAD_GRAYSCALE)
