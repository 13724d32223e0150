"""Masks that show where a part's flaw is."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.io.derived import holds_masks
from flawscope.io.folders import is_picture, walk
from flawscope.io.images import read_picture, used_bits
from flawscope.io.splits import split_named

_MASK_ENDING = re.compile(r"[_-](mask|gt|label)$", re.IGNORECASE)
_MOST_NUMBERED_FLAWS = 31
"""A mask with no higher value numbers its flaws 1, 2, 3, and has no soft edges."""


def read_mask(path: Path) -> Array:
    """Where the flaw is, whether the file holds 0 and 1, 0 and 255, or soft edges.

    A folder holds a mask for each flaw of one picture.
    """
    if path.is_dir():
        masks = [read_mask(file) for file in walk(path) if is_picture(file)]
        if len({mask.shape for mask in masks}) != 1:
            raise FlawscopeError(f"the masks in {path} differ in size")
        return reduce(np.logical_or, masks)
    values = np.atleast_3d(read_picture(path, bit_depth=used_bits(path)).pixels).max(axis=2)
    return values > (values.max() / 2 if values.max() > _MOST_NUMBERED_FLAWS else 0)


def masks_among(pictures: Sequence[Path], root: Path) -> set[Path]:
    """Those in a folder of masks, and those such as `7_mask.png` that lie beside a `7.png`."""
    stems = {(picture.parent, picture.stem) for picture in pictures}
    return {
        picture
        for picture in pictures
        if any(map(holds_masks, picture.parent.relative_to(root).parts))
        or (
            _MASK_ENDING.search(picture.stem)
            and (picture.parent, _MASK_ENDING.sub("", picture.stem)) in stems
        )
    }


def match_masks(masks: set[Path], pictures: Sequence[Path], root: Path) -> dict[Path, Path]:
    """For each picture that has one, the mask of its stem whose folders agree most with its own."""
    known_folders = {name for picture in pictures for name in _folders(picture, root)}
    by_stem: dict[str, dict[frozenset[str], Path]] = defaultdict(dict)
    for mask in sorted(masks):
        stem = _MASK_ENDING.sub("", mask.stem).casefold()
        own_folder = mask.parent.name
        if not holds_masks(own_folder) and _plain(own_folder) not in known_folders:
            by_stem[own_folder.casefold()][_folders(mask.parent, root) & known_folders] = (
                mask.parent
            )
        by_stem[stem].setdefault(_folders(mask, root), mask)
    matched = {}
    for picture in pictures:
        own, namesakes = _folders(picture, root), by_stem[picture.stem.casefold()]
        if fitting := [folders for folders in namesakes if folders <= own]:
            matched[picture] = namesakes[max(fitting, key=len)]
    return matched


def _folders(path: Path, root: Path) -> frozenset[str]:
    names = path.parent.relative_to(root).parts
    return frozenset(_plain(name) for name in names if not holds_masks(name))


def _plain(folder_name: str) -> str:
    return split_named([folder_name]) or folder_name.casefold()
