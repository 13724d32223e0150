"""Which files in a folder are pictures or videos to inspect."""

import glob
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from flawscope.core.errors import FlawscopeError

OUTPUT_MARK = ".flawscope-output"
"""A folder that holds this file is earlier output, and is passed over."""

_READ = "jpg jpeg jpe jfif png bmp dib tif tiff webp gif pgm ppm pbm pnm"
# These are listed too, so that each gets an error and is not silently left out.
_NOT_READ = "heic heif hif avif jxl jp2 j2k psd tga exr hdr pcx dcm raw dng cr2 cr3 nef arw orf rw2"
_SUFFIXES = {f".{suffix}" for suffix in f"{_READ} {_NOT_READ}".split()}
_VIDEOS = "mp4 m4v mov avi mkv webm wmv mpg mpeg mts m2ts flv 3gp ogv mjpg mjpeg h264 h265 hevc"
_VIDEO_SUFFIXES = {f".{suffix}" for suffix in _VIDEOS.split()}
_JUNK_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def find_pictures(paths: Iterable[str | os.PathLike[str]], *, videos: bool = False) -> list[Path]:
    """Each picture that `paths` name, once. Folders are searched to any depth.

    With `videos`, those of a folder or a wildcard that gives no pictures are taken instead.
    """
    found: dict[str, Path] = {}
    for given in map(Path, paths):
        # Windows shells leave wildcards to the program.
        matches = [given] if given.exists() else natural_order(map(Path, glob.glob(str(given))))
        if not matches:
            raise FlawscopeError(f"{given} does not exist")
        files = [file for match in matches for file in (walk(match) if match.is_dir() else [match])]
        pictures = [file for file in files if file == given or is_picture(file)]
        if videos and (clips := [file for file in files if file != given and is_video(file)]):
            if pictures:
                logging.getLogger("flawscope").warning(
                    "Videos among pictures are passed over unless named, such as %s.", clips[0]
                )
            pictures = pictures or clips
        if not pictures:
            raise FlawscopeError(f"there are no pictures in {given}")
        for picture in pictures:
            found.setdefault(os.path.abspath(picture), picture)
    return list(found.values())


def is_picture(path: Path) -> bool:
    """Whether the name is a picture's."""
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def is_video(path: Path) -> bool:
    """Whether the name is a video's."""
    return path.suffix.lower() in _VIDEO_SUFFIXES and not path.name.startswith(".")


def is_junk_folder(path: Path) -> bool:
    """Whether a folder is hidden, a system's own, or earlier output."""
    return path.name[:1] == "." or path.name in _JUNK_FOLDERS or (path / OUTPUT_MARK).exists()


def walk(folder: Path, *, strict: bool = True) -> Iterator[Path]:
    """Every file below `folder` that is not hidden, in the order a file manager shows.

    Unless `strict`, a subfolder that cannot be read is passed over.
    """
    seen = set()
    for root, folders, files in os.walk(
        folder, onerror=_refuse if strict else None, followlinks=True
    ):
        here = Path(root)
        seen.add(here.resolve())
        below = natural_order(here / name for name in folders)
        folders[:] = [f.name for f in below if not is_junk_folder(f) and f.resolve() not in seen]
        yield from natural_order(here / name for name in files if not name.startswith("."))


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted so that frame 2 comes before frame 10."""

    def key(path: Path) -> tuple[list[int | str], str]:
        pieces = re.split(r"([0-9]+)", str(path).casefold())
        return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], str(path)

    return sorted(paths, key=key)


def shared_start(*paths: Sequence[str]) -> int:
    """How many leading parts the paths have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def _refuse(error: OSError) -> None:
    raise FlawscopeError(f"cannot look in {error.filename}: {error.strerror}") from error
