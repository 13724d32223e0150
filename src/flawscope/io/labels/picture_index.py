"""Finding the picture that a label file means. What has none, or could have two, is an error."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from pathlib import Path, PurePath, PureWindowsPath
from urllib.parse import unquote

from flawscope.core.errors import FlawscopeError
from flawscope.io.folders import is_picture
from flawscope.io.splits import split_named

Names = tuple[str, ...]


def plain(name: str) -> str:
    """A name as Windows and macOS compare it: whatever its letter case or its accents' form."""
    return unicodedata.normalize("NFC", name).casefold()


class PictureIndex:
    """The pictures below `root`, by each folder above them and each ending of their paths."""

    def __init__(self, root: Path, pictures: Sequence[Path]) -> None:
        self._root = _absolute(root)
        self._depth = len(self._root)
        self._folders: set[Names] = set()
        self._pictures: dict[tuple[Names, Names], list[Path]] = defaultdict(list)
        for picture in pictures:
            names = _without_suffix(_absolute(picture))
            self._folders.add(names[:-1])
            for end in range(self._depth, len(names)):
                for start in range(end, len(names)):
                    self._pictures[names[:end], names[start:]].append(picture)

    def has_picture_beside(self, file: Path) -> bool:
        """Whether a picture with this file's stem lies where YOLO would look for it."""
        return bool(self._beside(self._expected(file)))

    def namesakes(self, file: Path, stated: str = "") -> list[Path]:
        """The picture of a file with its stem, or else the one whose name the file states.

        There are several only where they differ in nothing but their suffix.
        """
        names = self._expected(file)
        if names[:-1] in self._folders:  # a namesake elsewhere is then another picture
            found = self._beside(names)
        else:
            found = self._first(file, product(self._above(names[:-1]), _endings(names)))
        if not found and stated and plain(stated).rpartition(".")[0] != names[-1]:
            return [self.named(file, stated)]
        if not found:
            raise FlawscopeError(
                f"{file} holds labels, but no picture there or near it is named {file.stem}; "
                "add the picture, or move the file out of the data set"
            )
        found = _prefer(found, lambda picture: file.stem in (picture.stem, picture.name))
        found = _prefer(found, lambda picture: picture.name == PureWindowsPath(stated).name)
        found = _likeliest(file, found)
        if len({picture.parent for picture in found}) > 1:
            raise FlawscopeError(f"{file} could label {found[0]} or {found[-1]}")
        return found

    def named(self, file: Path, name: str, subset: str = "") -> Path:
        """The picture that `file` lists: the longest match of `name`, then the nearest."""
        for path in (PureWindowsPath(name), PureWindowsPath(unquote(name))):
            endings = _endings(_without_suffix(tuple(map(plain, (subset, *path.parts)))))
            places = product(endings, self._above(_absolute(file.parent)))
            if found := self._first(file, ((folder, ending) for ending, folder in places)):
                break
        else:
            raise FlawscopeError(f"{file} labels {name}, which is not in the data set's folder")
        found = _prefer(found, lambda picture: plain(picture.name) == plain(path.name))
        found = _likeliest(file, _prefer(found, lambda picture: picture.name == path.name))
        if len(found) > 1:
            raise FlawscopeError(f"{file} labels {name}, which could be {found[0]} or {found[1]}")
        return found[0]

    def split_of(self, file: Path) -> str | None:
        """The split that the folders of a picture or label file name."""
        return split_named(_absolute(file.parent)[self._depth :])

    def _expected(self, file: Path) -> Names:
        return _without_suffix((*self._home(file), plain(file.stem)))

    def _beside(self, names: Names) -> list[Path]:
        below = self._pictures.get((names[:-1], names[-1:]), [])
        return [picture for picture in below if len(_absolute(picture)) == len(names)]

    def _home(self, file: Path) -> Names:
        """A label file's folder, or YOLO's `images` in the place of its `labels`."""
        names = _absolute(file.parent)
        if "labels" not in names or names in self._folders:
            return names
        last = len(names) - 1 - names[::-1].index("labels")
        mirrored = (*names[:last], "images", *names[last + 1 :])
        return mirrored if mirrored[: self._depth] == self._root else names

    def _above(self, folder: Names) -> list[Names]:
        return [folder[:end] for end in range(len(folder), self._depth - 1, -1)]

    def _first(self, file: Path, keys: Iterable[tuple[Names, Names]]) -> list[Path]:
        """The pictures under the first key that has any. Those of another split are not meant."""
        split = self.split_of(file)
        for key in keys:
            found = self._pictures.get(key, [])
            if found := [p for p in found if not split or self.split_of(p) in (split, None)]:
                return found
        return []


def _likeliest(file: Path, found: list[Path]) -> list[Path]:
    found = _prefer(found, lambda picture: plain(picture.parent.name) in plain(file.stem))
    shared = {picture: len(set(picture.parent.parts) & set(file.parts)) for picture in found}
    most_shared = max(shared.values())
    found = _prefer(found, lambda picture: shared[picture] == most_shared)
    least_depth = min(len(picture.parts) for picture in found)
    return _prefer(found, lambda picture: len(picture.parts) == least_depth)


def _prefer(pictures: list[Path], is_better: Callable[[Path], bool]) -> list[Path]:
    return list(filter(is_better, pictures)) or pictures


def _absolute(path: Path) -> Names:
    return tuple(map(plain, PurePath(os.path.abspath(path)).parts))


def _without_suffix(names: Names) -> Names:
    last = Path(names[-1])
    return (*names[:-1], last.stem) if is_picture(last) else names


def _endings(names: Names) -> list[Names]:
    return [names[start:] for start in range(len(names))]
