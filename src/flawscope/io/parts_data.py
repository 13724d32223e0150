"""A folder of parts, with one subfolder for each class."""

from dataclasses import dataclass
from pathlib import Path

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.io.folders import is_junk_folder, is_picture, natural_order, walk
from flawscope.io.images import read_picture, to_grey, used_bits
from flawscope.io.splits import Split, pick_split, split_named

GOOD = "good"
NO_GOOD = "none"
_GOOD_NAMES = {"good", "ok", "normal"}
_MASK_NAMES = {"masks", "mask", "ground_truth"}
# Beside a class like these, some other class must be the good one.
_VERDICT_NAMES = {
    "defective",
    "defect",
    "defects",
    "bad",
    "ng",
    "nok",
    "fail",
    "reject",
    "abnormal",
}


@dataclass(frozen=True)
class Sample:
    """One picture of a part. The good class is always called `good`."""

    path: Path
    name: str
    """Its path within the data set."""
    label: str
    mask: Path | None = None


def read_parts(data: Path, split: Split, *, good: str | None = None) -> list[Sample]:
    """One split of `data`, or all of it if it has none. `good` names the good class's folder."""
    if not data.is_dir():
        raise FlawscopeError(f"{data} is not a folder")
    splits = {folder: split_named([folder.name]) for folder in _subfolders(data)}
    roots = pick_split(splits, split, data) if any(splits.values()) else [data]
    pictures = {
        folder: found
        for root in roots
        for folder in _subfolders(root)
        if (found := list(filter(is_picture, walk(folder))))
    }
    if not pictures:
        raise FlawscopeError(
            f"{roots[0]} has no subfolders with pictures. Put good parts in a subfolder "
            "named 'good' and any defective ones in others, then give the folder above them"
        )
    if loose := [file for root in roots for file in root.iterdir() if is_picture(file)]:
        raise FlawscopeError(f"{loose[0]} is in no class; move it into a class's subfolder")
    names = sorted({folder.name for folder in pictures})
    good_names = _good_names(names, good, data)
    masks = _masks([data, *roots])
    samples = []
    for folder, found in pictures.items():
        for picture in found:
            name = picture.relative_to(data).as_posix()
            if folder.name in good_names:
                samples.append(Sample(picture, name, GOOD))
            else:
                mask = masks.get((folder.name, picture.stem)) or masks.get(("", picture.stem))
                samples.append(Sample(picture, name, folder.name, mask))
    return samples


def class_name(label: str) -> str:
    """The class that an operator means by `label`: any name for the good one becomes `good`."""
    return GOOD if label.casefold() in _GOOD_NAMES else label


def read_mask(path: Path) -> Array:
    """Where the flaw is, whether the file holds 0 and 1, 0 and 255, or soft edges."""
    grey = to_grey(read_picture(path, bit_depth=used_bits(path)).pixels)
    return grey > grey.max() / 2


def _subfolders(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.is_dir() and not is_junk_folder(path))
    return natural_order(path for path in found if path.name.lower() not in _MASK_NAMES)


def _good_names(names: list[str], good: str | None, data: Path) -> list[str]:
    if good == NO_GOOD and good not in names:
        return []
    wanted = {good.casefold()} if good else _GOOD_NAMES
    found = [name for name in names if name.casefold() in wanted]
    if not found and (good or len(names) < 3 or _VERDICT_NAMES & set(map(str.casefold, names))):
        raise FlawscopeError(
            f"which class in {data} is the good one? Name it with `good`, or give "
            f"`good` {NO_GOOD} only to tell classes apart; "
            f"the classes are: {', '.join(names)}"
        )
    return found


def _masks(roots: list[Path]) -> dict[tuple[str, str], Path]:
    """By class (or none) and the picture's stem."""
    folders = [f for root in roots for f in root.iterdir() if f.name.lower() in _MASK_NAMES]
    return {
        ("" if file.parent == folder else file.parent.name, file.stem.removesuffix("_mask")): file
        for folder in folders
        for file in filter(is_picture, walk(folder))
    }
