"""Pixels into the bytes of a picture file."""

import cv2

from flawscope.core.arrays import Pixels
from flawscope.io.images import to_rgb

_JPEG_LONGEST = 65_500


def suffix_for(size: tuple[int, int]) -> str:
    """JPEG, unless the picture is too long for it."""
    return ".jpg" if max(size) <= _JPEG_LONGEST else ".png"


def encode(pixels: Pixels, *, quality: int = 88) -> bytes:
    """The bytes of a file with the suffix that `suffix_for` gives."""
    suffix = suffix_for(pixels.shape[:2])
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return bytes(cv2.imencode(suffix, cv2.cvtColor(to_rgb(pixels), cv2.COLOR_RGB2BGR), options)[1])
