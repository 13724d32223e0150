"""Splits that a data set spells out: in its YAML file, or in lists such as `train.txt`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from flawscope.core.errors import FlawscopeError
from flawscope.io.folders import is_picture, shared_start
from flawscope.io.labels.class_lists import ClassList
from flawscope.io.splits import split_named
from flawscope.io.text import read_text

SPLITS = ("test", "val", "train")
"""A picture that is in two counts for the later, so none that was learned from is tested on."""


def declared_splits(
    pictures: list[Path], files: list[Path], settings: ClassList
) -> dict[Path, str | None]:
    """By the YAML file, where a split is a folder, a list of pictures, or several of either."""
    splits: dict[Path, str | None] = dict.fromkeys(pictures)
    folders = {folder for picture in pictures for folder in picture.parents}
    for split, places in zip(SPLITS, (settings.test, settings.val, settings.train), strict=True):
        for place in places:
            meant = set(_best_matches(place, [*folders, *files]))
            lists = [file for file in meant if file.suffix.lower() == ".txt"]
            below = [picture for picture in pictures if not meant.isdisjoint(picture.parents)]
            splits |= dict.fromkeys([*below, *_listed(lists, pictures)], split)
    return splits


def listed_splits(pictures: list[Path], files: list[Path]) -> dict[Path, str | None]:
    """By text files that are named after the splits."""
    splits: dict[Path, str | None] = dict.fromkeys(pictures)
    for split in SPLITS:
        lists = [f for f in files if f.suffix.lower() == ".txt" and split_named([f.stem]) == split]
        splits |= dict.fromkeys(_listed(lists, pictures), split)
    return splits


def _listed(lists: list[Path], pictures: list[Path]) -> Iterator[Path]:
    by_stem = defaultdict(list)
    for picture in pictures if lists else ():
        by_stem[picture.stem].append(picture.with_suffix(""))
    whole = {picture.with_suffix(""): picture for picture in pictures if lists}
    for file in lists:
        for line in filter(None, map(str.strip, read_text(file).splitlines())):
            entry = PureWindowsPath(line)
            entry = entry.with_suffix("") if is_picture(Path(entry.name)) else entry
            found = _best_matches(str(entry), by_stem[entry.name])
            if len(found) > 1:
                raise FlawscopeError(
                    f"{file} lists {line}, which could be {whole[found[0]]} or {whole[found[1]]}"
                )
            yield from map(whole.__getitem__, found)


def _best_matches(place: str, paths: list[Path]) -> list[Path]:
    """Those that share the longest ending with `place`, which may be a path on another PC."""
    wanted = PureWindowsPath(place).parts[::-1]
    named = [name for name in wanted if name not in ("..", ".")]
    # Nearly every layout has a folder named images, so that word alone settles nothing.
    least = 2 if len(named) > 1 and named[0].lower() == "images" else 1
    fits = [shared_start(path.parts[::-1], wanted) for path in paths]
    best = max([least, *fits])
    return [path for path, fit in zip(paths, fits, strict=True) if fit == best]
