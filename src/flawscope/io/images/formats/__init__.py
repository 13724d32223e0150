"""One module for each file format. Each reads a file rightly, or refuses it with the cause."""

from importlib import import_module
from typing import BinaryIO, Protocol, cast

from flawscope.core.arrays import Array
from flawscope.core.errors import IncompletePicture, PictureError
from flawscope.io.images.header import Header


class Format(Protocol):
    """What each of the modules offers."""

    def read_header(self, file: BinaryIO) -> Header:
        """Read no more of the file than that takes."""

    def decode(self, data: bytes) -> Array:
        """Give grey or RGB, not turned, with any alpha last and not multiplied in."""


_DIB_HEADERS = tuple(size.to_bytes(4, "little") for size in (12, 40, 52, 56, 64, 108, 124))
_SIGNATURES = {
    "jpeg": (b"\xff\xd8\xff",),
    "png": (b"\x89PNG\r\n\x1a\n",),
    "bmp": (b"BM", *_DIB_HEADERS),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "pnm": (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf"),
    "webp": (b"RIFF",),
    "gif": (b"GIF87a", b"GIF89a"),
}


def format_of(file: BinaryIO) -> Format:
    """By the file's first bytes, whatever its name."""
    start = file.read(16)
    file.seek(0)
    if not start:
        raise IncompletePicture("is empty")
    for name, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            # Only a format that is met pays for importing its library.
            return cast(Format, import_module(f"{__name__}.{name}"))
    written = start.rstrip(b"\0")
    if any(signature.startswith(written) for some in _SIGNATURES.values() for signature in some):
        raise IncompletePicture("is cut off, or only partly written: it has no header")
    raise PictureError(
        "is damaged, or not a picture in a format that is read; "
        "save it as PNG, JPEG, BMP, TIFF, WebP, GIF or PGM"
    )
