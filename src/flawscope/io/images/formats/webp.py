"""WebP, through Pillow."""

import io
import struct
from typing import BinaryIO

from PIL import WebPImagePlugin

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.io.images import pillow
from flawscope.io.images.header import SEVERAL_PAGES, Header
from flawscope.io.images.unwritten import PARTLY_WRITTEN

_ZEROS = bytes(16)
_SPARE_BYTES = 8
"""More than an encoder leaves unused at the end of its data."""


def read_header(file: BinaryIO) -> Header:
    """Read its size and orientation."""
    if file.read(12)[8:].strip(b"\0") not in b"WEBP":
        raise PictureError("is not a picture: it holds sound or video")
    file.seek(0)
    return pillow.header_of(WebPImagePlugin.WebPImageFile(file))


def decode(data: bytes) -> Array:
    """Decode its one frame."""
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    if image.is_animated:
        raise PictureError(SEVERAL_PAGES)
    for kind, content in _chunks(data):
        is_pixels = kind in (b"VP8 ", b"VP8L")
        if not kind.isascii() or b"\0" in kind or (is_pixels and _is_unwritten(kind, content)):
            raise IncompletePicture(PARTLY_WRITTEN)
    return pillow.values_of(image)


def _chunks(data: bytes) -> list[tuple[bytes, bytes]]:
    chunks, at = [], 12
    while at < 8 + int.from_bytes(data[4:8], "little"):
        kind, size = struct.unpack_from("<4sI", data, at)
        chunks.append((kind, data[at + 8 : at + 8 + size]))
        at += 8 + size + size % 2
        if not any(kind):
            break
    return chunks


def _is_unwritten(kind: bytes, content: bytes) -> bool:
    """Zeros decode to something, and a flat area may be coded as zeros.

    But only what the encoder wrote lasts exactly to the picture's end. Other data runs out, which
    the decoder reports, or leaves some over, which shows when it can do without the last bytes.
    """
    if _ZEROS not in content:
        return False
    shorter = content[: (len(content) - _SPARE_BYTES) // 2 * 2]
    header = struct.pack("<4sI4s4sI", b"RIFF", 12 + len(shorter), b"WEBP", kind, len(shorter))
    try:
        WebPImagePlugin.WebPImageFile(io.BytesIO(header + shorter)).load()
    except OSError, EOFError:
        return False
    return True
