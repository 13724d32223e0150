"""Searching a watched folder. This alone finds every picture; events only find them sooner."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from flawscope.io.folders import is_junk_folder, is_picture
from flawscope.station.log.rows import Stamp

_DISK_REPAIRS = "lost+found"
"""Every Linux disk has this folder, which ordinary users may not open."""


class Place(NamedTuple):
    """Which folder a path leads to."""

    device: int
    inode: int


def place_of(folder: str) -> Place | None:
    """None if it leads nowhere."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return Place(status.st_dev, status.st_ino)


def stamp_of(path: str) -> Stamp | None:
    """None if there is no such file."""
    try:
        return _stamp(os.stat(path))
    except OSError:
        return None


def _stamp(status: os.stat_result) -> Stamp | None:
    if not stat.S_ISREG(status.st_mode):
        return None
    return Stamp(status.st_size, status.st_mtime_ns, f"{status.st_ctime_ns}:{status.st_ino}")


class _Seen(NamedTuple):
    place: Place | None
    filled: bool


class Survey:
    """One search, which can be done a little at a time."""

    def __init__(self, root: str, earlier: Survey | None) -> None:
        self.pictures: dict[str, Stamp] = {}
        self.out_of_sight: dict[str, str] = {}
        """The folders that could not be searched, each with the cause."""
        self._root = root
        self._folders: dict[str, _Seen] = {}
        self._earlier: dict[str, _Seen] = earlier._folders if earlier else {}

    def steps(self) -> Iterator[None]:
        """Search, pausing at each file."""
        todo, visited = [self._root], set()
        while todo:
            folder, count = todo.pop(), len(self.pictures)
            visited.add(os.path.realpath(folder))
            below: list[str] = []
            try:
                yield from self._look_in(folder, below)
            except OSError as error:
                if folder == self._root or not isinstance(error, FileNotFoundError):
                    self._lose_sight(folder, f"cannot look in {folder}: {error.strerror}")
            else:
                self._compare(
                    folder, _Seen(place_of(folder), len(self.pictures) > count or bool(below))
                )
            todo += [path for path in sorted(below)[::-1] if os.path.realpath(path) not in visited]

    def _look_in(self, folder: str, below: list[str]) -> Iterator[None]:
        if folder != self._root and is_junk_folder(Path(folder)):
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    self._look_at(entry, below)
                except FileNotFoundError:
                    pass
                except OSError as error:
                    self._lose_sight(folder, f"cannot look at all in {folder}: {error.strerror}")
                yield

    def _look_at(self, entry: os.DirEntry[str], below: list[str]) -> None:
        if entry.is_dir():
            if entry.name != _DISK_REPAIRS:
                below.append(entry.path)
        elif entry.path in self._earlier and entry.is_symlink():
            self._lose_sight(entry.path, f"the link {entry.path} no longer leads to a folder")
        # On Windows, the entry's own `stat` may be out of date, and has no inode.
        elif is_picture(Path(entry.name)) and (stamp := _stamp(os.stat(entry.path))):
            self.pictures[entry.path] = stamp

    def _compare(self, folder: str, now: _Seen) -> None:
        """A share that is unmounted leaves an empty folder, and no error."""
        before = self._earlier.get(folder)
        if before and before.place and now.place and before.place != now.place and not now.filled:
            on_another_disk = before.place.device != now.place.device
            unmounted = on_another_disk and not os.path.ismount(os.path.realpath(folder))
            if unmounted or (folder == self._root and before.filled):
                cause = f"{folder} was replaced by an empty folder; is its share or disk mounted?"
                self._lose_sight(folder, cause)
                return
        self._folders[folder] = now

    def _lose_sight(self, folder: str, cause: str) -> None:
        self.out_of_sight[folder] = cause
        if folder in self._earlier:
            self._folders[folder] = self._earlier[folder]
