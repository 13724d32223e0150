"""Pictures that are collected on the page, in a folder for each sort."""

import re
from pathlib import Path, PureWindowsPath

from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Encoded, picture_hash
from flawscope.io.atomic import write_file
from flawscope.io.folders import is_picture
from flawscope.io.images import read_picture
from flawscope.io.in_use import delete
from flawscope.station.pictures import suffix_of

MOST_PICTURES = 5000
"""Of one sort."""


class Album:
    """Its folder is a data set that `train` reads. Sorts must be safe as names of folders."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def sorts(self) -> list[str]:
        """List those that have pictures."""
        return sorted(path.name for path in self.folder.glob("*/") if self.pictures(path.name))

    def pictures(self, sort: str) -> list[Path]:
        """List a sort's files by name."""
        return sorted(filter(is_picture, (self.folder / sort).glob("*")))

    def add(self, sort: str, file: Encoded, *, bit_depth: int | None) -> bool:
        """Keep a readable picture. Returns False if it is there already."""
        read_picture(file, bit_depth=bit_depth)
        known_by = picture_hash(file.data)[:12]
        if copy := next(self.folder.glob(f"*/*_{known_by}.*"), None):
            if copy.parent.name != sort:
                raise FlawscopeError(f"{file.name} is already among '{copy.parent.name}'")
            return False
        if len(self.pictures(sort)) >= MOST_PICTURES:
            raise FlawscopeError(f"{MOST_PICTURES} pictures of one sort are the most, and plenty")
        stem = re.sub(r"[^\w\-]", "_", PureWindowsPath(file.name).stem)[:50]
        write_file(self.folder / sort / f"{stem}_{known_by}{suffix_of(file.data)}", file.data)
        return True

    def find(self, sort: str, name: str) -> Path:
        """Give one of its files."""
        for path in self.pictures(sort) if sort in self.sorts() else ():
            if path.name == name:
                return path
        raise FlawscopeError(f"there is no picture {name} among '{sort}'")

    def remove(self, sort: str, name: str | None = None) -> None:
        """Delete one picture, or without a name all of a sort."""
        if name is not None:
            delete(self.find(sort, name))
        elif sort in self.sorts():
            delete(self.folder / sort)
