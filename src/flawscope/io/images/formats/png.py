"""PNG, through libpng, which keeps all 16 bits and checks the pixels' checksums."""

import io
import logging
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import imagecodecs
from PIL import Image

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.io.images import pillow
from flawscope.io.images.header import SEVERAL_PAGES, Header

_SIGNATURE_BYTES = 8
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_TEXTS_WITH_ORIENTATION = (b"XML:com.adobe.xmp", b"Raw profile type exif")

# libpng remarks on colour profiles and the like, which change no pixel.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def read_header(file: BinaryIO) -> Header:
    """Read its size, and its orientation, which may come after the pixels."""
    start = file.read(33)
    if len(start) < 33:
        raise IncompletePicture("is cut off")
    width, height, bits = struct.unpack_from(">IIB", start, 16)
    if zlib.crc32(start[12:29]) != int.from_bytes(start[29:]):
        raise IncompletePicture("is damaged in its header")
    notes = b""
    with suppress(IncompletePicture):  # `decode` reports it
        for kind, size in _chunks(file):
            if kind == b"eXIf" or kind in _TEXT:
                content = file.read(size + 4)
                if kind == b"eXIf" or content.startswith(_TEXTS_WITH_ORIENTATION):
                    notes += struct.pack(">I4s", size, kind) + content
    return Header(width, height, _orientation(notes) if notes else 1, deep=bits == 16)


def decode(data: bytes) -> Array:
    """Decode it, with a palette looked up and a transparent colour turned into alpha."""
    file = io.BytesIO(data)
    frames, still_is_a_frame, seen_pixels = 1, True, False
    for kind, size in _chunks(file):
        if kind == b"IDAT":
            seen_pixels = True
            continue
        # libpng passes over a damaged chunk that it can do without, such as the transparency.
        content, checksum = file.read(size), file.read(4)
        if kind in (b"tRNS", b"IEND") and zlib.crc32(kind + content).to_bytes(4) != checksum:
            raise IncompletePicture("is cut off or damaged: a checksum is wrong")
        if kind == b"acTL":
            frames, still_is_a_frame = int.from_bytes(content[:4]), False
        elif kind == b"fcTL" and not seen_pixels:
            still_is_a_frame = True
    if frames > 1 or not still_is_a_frame:
        raise PictureError(SEVERAL_PAGES)
    return imagecodecs.png_decode(data)


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's kind and size, with the file at its content."""
    at, kind = _SIGNATURE_BYTES, b""
    while kind != b"IEND":
        file.seek(at)
        head = file.read(8)
        if len(head) < 8:
            raise IncompletePicture("is cut off")
        size, kind = struct.unpack(">I4s", head)
        if not kind.isalpha():
            raise IncompletePicture("is damaged, or only partly written")
        yield kind, size
        at += size + 12


def _orientation(notes: bytes) -> int:
    """Pillow knows the places where one is kept, but decodes the picture to look in them."""
    dot = io.BytesIO()
    Image.new("L", (1, 1)).save(dot, "PNG")
    with_notes = dot.getvalue()[:33] + notes + dot.getvalue()[33:]
    return pillow.header_of(Image.open(io.BytesIO(with_notes), formats=["PNG"])).orientation
