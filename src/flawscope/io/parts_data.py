"""A folder or zip of parts, with one subfolder for each class."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flawscope.core.errors import FlawscopeError
from flawscope.core.results import GOOD
from flawscope.io.derived import folders_between, holds_drawings
from flawscope.io.folders import is_picture, walk
from flawscope.io.part_classes import (
    NO_GOOD,
    class_name,
    good_classes,
    may_be_good,
    says_bad,
    says_good,
)
from flawscope.io.part_masks import masks_among, match_masks, read_mask
from flawscope.io.splits import Split, SplitChoice, SplitUse, pick_split, split_named, split_use
from flawscope.io.zipped import unpacked

__all__ = ["GOOD", "NO_GOOD", "Sample", "class_name", "read_layout", "read_mask", "read_parts"]

_UNLABELLED = ("test_private", "test_private_mixed")
"""MVTec AD 2 keeps these pictures' classes to itself."""


@dataclass(frozen=True)
class Sample:
    """One picture of a part. The good class is always called `good`."""

    path: Path
    name: str
    """Its path within the data set."""
    label: str
    mask: Path | None = None


class Layout(NamedTuple):
    """One split of a data set."""

    samples: list[Sample]
    passed_over: list[str]
    """The pictures that neither training nor evaluation reads, counted by the reason."""
    split: SplitUse
    knows_good: bool
    """Whether it is clear which pictures are good, even if that is none of them."""


class _Place(NamedTuple):
    split: str | None
    folders: tuple[str, ...]
    """Those above a picture, but for its split's. The first names its class."""


def read_parts(data: Path, split: Split, *, good: str | None = None) -> list[Sample]:
    """One split of `data`, or all of it if it has none. `good` names the good class's folder."""
    return read_layout(data, split, good=good).samples


def read_layout(
    data: Path, split: SplitChoice, *, good: str | None = None, defective: Collection[str] = ()
) -> Layout:
    """Like `read_parts`, and say what was passed over.

    `defective` are classes that a model knows not to be good. If it has any, a split may lack
    good parts, as a handful of corrections often does.
    """
    if not (root := unpacked(data)).is_dir():
        raise FlawscopeError(f"{data} is not a folder or a zip")
    found, passed_over = _pictures_of(root)
    masks = masks_among(found, root)
    pictures = [picture for picture in found if picture not in masks]
    places = _places(pictures, root, good)
    _check_splits(places, data)

    splits = (
        _with_fuller_test(places) if split == "val" else {p: o.split for p, o in places.items()}
    )
    chosen = {picture: places[picture] for picture in pick_split(splits, split, data)}
    if {"val", "test"} <= set(splits.values()) and split != "all":
        count = Counter(splits.values())["test"]
        passed_over.append(f"{count} pictures of the 'test' split, as there is a 'val' split")
    _check_classes(chosen, good, data)
    every_class = {place.folders[0] for place in places.values() if place.folders}
    names = {place.folders[0] for place in chosen.values()}
    if defective:
        names |= {name for name in every_class if says_good(name, good)}
    all_defective = good is None and names <= set(defective)
    good_names = set() if all_defective else good_classes(names, every_class, good, data)

    mask_of = match_masks(masks, pictures, root)
    if masks and not mask_of and len(every_class) > len(good_names):
        raise FlawscopeError(
            f"no picture has the name of a mask such as {min(masks)}; name each mask as its "
            "picture, or rename their folder if it is a class"
        )
    samples = []
    for picture, place in chosen.items():
        name, label = picture.relative_to(root).as_posix(), place.folders[0]
        if label in good_names:
            samples.append(Sample(picture, name, GOOD))
        else:
            samples.append(Sample(picture, name, label, mask_of.get(picture)))
    use = split_use(splits, [*chosen], data)
    return Layout(samples, passed_over, use, knows_good=all_defective or bool(good_names))


def _pictures_of(root: Path) -> tuple[list[Path], list[str]]:
    """All pictures but drawings and those without classes, and a note on each folder of those."""
    pictures = list(filter(is_picture, walk(root)))
    skipped = {}
    for folder in {picture.parent for picture in pictures}:
        for above in reversed(folders_between(root, folder)):
            if holds_drawings(above):
                skipped[folder] = f"drawings of labels in {above}"
            elif above.name in _UNLABELLED:
                skipped[folder] = f"pictures without a class in {above}"
    counts = Counter(skipped[picture.parent] for picture in pictures if picture.parent in skipped)
    kept = [picture for picture in pictures if picture.parent not in skipped]
    return kept, [f"{count} {what}" for what, count in counts.items()]


def _places(pictures: Sequence[Path], root: Path, good: str | None) -> dict[Path, _Place]:
    """A split's folder may lie above or below the classes' folders."""
    paths = {picture.parent: picture.parent.relative_to(root).parts for picture in pictures}
    wrappers = _wrapper_count(list(paths.values()), good, is_zip=root.suffix.lower() == ".zip")
    by_folder = {
        folder: _Place(
            split_named(names[wrappers:]),
            tuple(name for name in names[wrappers:] if not split_named([name])),
        )
        for folder, names in paths.items()
    }
    return {picture: by_folder[picture.parent] for picture in pictures}


def _wrapper_count(paths: list[tuple[str, ...]], good: str | None, *, is_zip: bool) -> int:
    """How many folders only wrap the whole data set, as VisA's `Data/Images` do."""

    def tells_something(name: str) -> bool:
        return says_good(name, good) or may_be_good(name) or bool(split_named([name]))

    count = 0
    while paths and min(map(len, paths)) > count + 1:
        first, *others = {names[count] for names in paths}
        has_more_below = any(tells_something(n) for names in paths for n in names[count + 1 :])
        is_class_or_split = says_good(first, good) or says_bad(first) or split_named([first])
        if others or is_class_or_split or not (has_more_below or (is_zip and not count)):
            break
        count += 1
    return count


def _check_splits(places: dict[Path, _Place], data: Path) -> None:
    outside = [picture for picture, place in places.items() if not place.split]
    if 0 < len(outside) < len(places):
        raise FlawscopeError(
            f"{data} has splits, but {outside[0]} is in none of them; "
            "move it into 'train' or 'val', or out of the data set"
        )


def _with_fuller_test(places: dict[Path, _Place]) -> dict[Path, str | None]:
    """`test` joins a `val` that lacks some of its classes, as MVTec LOCO's has only good parts."""
    val, test = (
        {place.folders[0] for place in places.values() if place.split == split and place.folders}
        for split in ("val", "test")
    )
    joins = bool(val and test - val)
    return {p: "val" if joins and o.split == "test" else o.split for p, o in places.items()}


def _check_classes(places: dict[Path, _Place], good: str | None, data: Path) -> None:
    """Refuse a picture in no class, and one whose deeper folders contradict its class."""

    def seems_good(name: str) -> bool:
        return says_good(name, good) or (good is None and may_be_good(name))

    if not any(place.folders for place in places.values()):
        raise FlawscopeError(
            f"{next(iter(places)).parent if places else data} has no subfolders with pictures. "
            "Put good parts in a subfolder named 'good' and any defective ones in others, "
            "then give the folder above them"
        )
    for place, picture in {place: picture for picture, place in places.items()}.items():
        if not place.folders:
            raise FlawscopeError(f"{picture} is in no class; move it into a class's subfolder")
        top, *deeper = place.folders
        for name in deeper:
            if says_bad(name) if seems_good(top) else seems_good(name):
                raise FlawscopeError(
                    f"is {picture} of the class '{top}' or '{name}'? Give the folder that holds "
                    "the classes of one kind of part, each in a subfolder of its own"
                )
