"""A picture, and the forms in which one may be given. `io.images` reads them."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from flawscope.core.arrays import Array, Pixels


class Encoded(NamedTuple):
    """The bytes of a picture file, and what to call it."""

    name: str
    data: bytes


class Renamed(NamedTuple):
    """A picture file, and what to call it."""

    name: str
    path: Path


@dataclass(frozen=True)
class Picture:
    """A picture as a viewer shows it. Whatever was transparent is black."""

    name: str
    pixels: Pixels
    visible: tuple[int, int, int, int]
    """x0, y0, x1, y1 of all that is not fully transparent."""
    bit_depth: int | None = None
    """The setting with which it was read."""
    frames: tuple[str, ...] = ()
    """The names of the pictures that were joined into it, if it was made so."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def digest(self) -> bytes:
        """Equal for exact copies, whatever their file format."""
        return hashlib.sha1(self.pixels.data, usedforsecurity=False).digest()


NamedFile = Encoded | Renamed
Source = str | os.PathLike[str] | bytes | NamedFile | Array | Image.Image | Picture


def name_of(source: Source) -> str:
    """What results and messages call `source`."""
    if isinstance(source, Encoded | Renamed | Picture):
        return source.name
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "picture"


def picture_hash(data: bytes) -> str:
    """What a picture file's content is known by."""
    return hashlib.sha256(data).hexdigest()[:32]
