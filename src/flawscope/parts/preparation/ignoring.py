"""Places that are not to be judged, such as a date code or a clamp."""

import base64
import os
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.io.part_masks import read_mask
from flawscope.parts.preparation.window import Window


def read_ignored(path: str | os.PathLike[str]) -> str:
    """Give a mask that is white where nothing is to be judged, as the PNG text of a recipe."""
    mask = read_mask(Path(path))
    if not mask.any() or mask.mean() > 0.5:
        raise FlawscopeError(
            f"the `ignore` mask {path} is {mask.mean():.0%} white. Paint what is to be left out "
            "white, up to half of the picture, and all the rest black"
        )
    return base64.b64encode(cv2.imencode(".png", mask.view(np.uint8))[1]).decode()


@lru_cache(maxsize=4)
def _ignored_pixels(ignore: str) -> Array:
    """Give the mask that `read_ignored` stored, as 0 and 1."""
    mask = cv2.imdecode(np.frombuffer(base64.b64decode(ignore), np.uint8), cv2.IMREAD_GRAYSCALE)
    if mask is None:
        raise FlawscopeError("its `ignore` mask is damaged")
    return mask


def check_mask_fits(ignore: str, name: str, size: tuple[int, int]) -> None:
    """Raise `PictureError` unless the mask is of this picture's size."""
    height, width = _ignored_pixels(ignore).shape
    if (width, height) != size:
        raise PictureError(
            f"{name} is {size[0]}x{size[1]}, but the `ignore` mask is {width}x{height}"
        )


def painted_out(pixels: Pixels, ignore: str, window: Window) -> Pixels:
    """Give a window's pixels with the ignored places in the mean colour of the rest."""
    x0, y0, x1, y1 = window
    mask = _ignored_pixels(ignore)[y0:y1, x0:x1]
    channels = 1 if pixels.ndim == 2 else 3
    flat = np.full_like(pixels, np.round(cv2.mean(pixels, 1 - mask)[:channels]))
    return cv2.copyTo(flat, mask, pixels.copy())
