"""A picture's way from its source to a `Picture`.

Errors in this package say only what is wrong, as in "is cut off". The name is put in front here.
"""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.core.pictures import Encoded, NamedFile, Picture, Renamed, Source, name_of
from flawscope.core.settings import check_bit_depth
from flawscope.io.images import pillow
from flawscope.io.images.depth import to_bytes
from flawscope.io.images.formats import format_of
from flawscope.io.images.header import TOO_LARGE, Header, check_size

_File = str | os.PathLike[str] | bytes | NamedFile


def read_picture(source: Source, *, bit_depth: int | None = None) -> Picture:
    """Read `source`, or raise `PictureError` naming it and the cause.

    The error is an `IncompletePicture` if the file may still be being written.

    `bit_depth` is how many bits of a 16-bit picture the camera uses. Without it, values above
    4095 mean all 16, and a picture that has none is refused: it may be 12-bit, or merely dark.
    """
    if isinstance(source, Picture):
        return source
    check_bit_depth(bit_depth)
    if not isinstance(source, np.ndarray | Image.Image | str | os.PathLike | bytes | NamedFile):
        raise PictureError(f"a {type(source).__name__} is no picture; give a path or an array")
    name = name_of(source)
    with _explained(name):
        return _as_picture(name, _values(source), bit_depth)


def picture_size(file: _File) -> tuple[int, int]:
    """Width and height as a viewer shows them, from the header alone."""
    return _header(file).upright_size


def bit_depth_of(paths: Iterable[Path]) -> int | None:
    """The depth that a whole set of pictures shows: 12, 16, or None if it cannot be told."""
    bits = 0
    for path in paths:
        with suppress(PictureError):  # whoever reads the picture reports it
            bits = max(bits, used_bits(path))
        if bits > 12:
            return 16
    return 12 if bits > 10 else None


def used_bits(path: Path) -> int:
    """How many bits the brightest value of a file takes, from 8 to 16."""
    if not _header(path).deep:
        return 8
    with _explained(str(path)):
        brightest = int(_without_alpha(np.atleast_3d(_values(path))).max())
    return min(max(brightest.bit_length(), 8), 16)


def _header(file: _File) -> Header:
    with _explained(name_of(file)), _open(file) as stream:
        header = format_of(stream).read_header(stream)
        check_size(header.width, header.height)
        return header


def _values(source: _File | Array | Image.Image) -> Array:
    """Upright grey or RGB, in any depth. A second or fourth channel is alpha."""
    if isinstance(source, np.ndarray):
        return source
    if isinstance(source, Image.Image):
        source.load()  # this turns a TIFF, and drops its orientation
        return pillow.header_of(source).upright(pillow.values_of(source))
    with _open(source) as stream:
        picture_format = format_of(stream)
        header = picture_format.read_header(stream)
        check_size(header.width, header.height)
        stream.seek(0)
        data = stream.read()
    return header.upright(picture_format.decode(data))


def _open(file: _File) -> BinaryIO:
    content = file[1] if isinstance(file, Encoded | Renamed) else file
    return io.BytesIO(content) if isinstance(content, bytes) else Path(content).open("rb")


def _as_picture(name: str, values: Array, bit_depth: int | None) -> Picture:
    if values.ndim == 2:
        values = values[..., None]
    if values.ndim != 3 or not 1 <= values.shape[2] <= 4:
        raise PictureError(f"has shape {values.shape}; give (H, W) or (H, W, 1, 3 or 4)")
    height, width, channels = values.shape
    check_size(width, height)
    colour = to_bytes(_without_alpha(values), bit_depth)
    visible = (0, 0, width, height)
    # Alpha that is the same everywhere is a spare channel, which cameras leave at any value.
    if channels in (2, 4) and values[..., -1].min() < values[..., -1].max():
        alpha = (values[..., -1] * np.float32(255 / values[..., -1].max())).round().astype(np.uint8)
        colour = (colour * alpha[..., None].astype(np.uint16) // 255).astype(np.uint8)
        x, y, w, h = cv2.boundingRect(alpha)
        visible = (x, y, x + w, y + h)
    pixels = np.ascontiguousarray(colour if channels > 2 else colour[..., 0])
    return Picture(name, pixels, visible, bit_depth)


def _without_alpha(values: Array) -> Array:
    return values[..., : 3 if values.shape[2] > 2 else 1]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except PictureError as error:
        raise type(error)(f"{name} {error}") from error
    except MemoryError as error:
        raise PictureError(f"{name} is too large for this PC's free memory") from error
    except Image.DecompressionBombError as error:
        raise PictureError(f"{name} {TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise IncompletePicture(f"{name} is cut off or damaged in its header") from error
    except Exception as error:  # decoders raise many kinds of error on damaged files
        if isinstance(error, OSError) and error.strerror:
            raise PictureError(f"{name} cannot be opened: {error.strerror}") from error
        raise IncompletePicture(f"{name} is cut off or damaged: {error}") from error
