"""A folder of labelled boards, in whichever format and layout it comes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.io.folders import is_picture, walk
from flawscope.io.images import picture_size
from flawscope.io.labels import coco, voc, yolo
from flawscope.io.labels.listed import declared_splits, listed_splits
from flawscope.io.labels.marks import Labelled
from flawscope.io.splits import Split, pick_split, split_named

_MASK_FOLDERS = {"masks", "segmentationclass", "segmentationobject"}


class NoLabels(FlawscopeError):
    """There are pictures, but no labels in any format."""


@dataclass(frozen=True)
class Dataset:
    """One split of a data set."""

    pictures: list[Labelled]
    unreadable: list[str]
    """Why each picture that had to be left out could not be read."""


def read_dataset(data: Path, split: Split) -> Dataset:
    """Read YOLO, COCO or Pascal VOC labels. `data` is the folder, or its YAML or JSON file."""
    if not data.exists():
        raise FlawscopeError(f"{data} does not exist")
    root = data if data.is_dir() else data.parent
    files = list(walk(root))
    folders = {file: file.relative_to(root).parts[:-1] for file in files if is_picture(file)}
    pictures = [p for p, names in folders.items() if not _MASK_FOLDERS & set(map(str.lower, names))]
    if not pictures:
        raise FlawscopeError(f"there are no pictures in {root}")
    splits = {picture: split_named(folders[picture]) for picture in pictures}

    one_file = data.suffix.lower() == ".json"
    settings: dict[str, Any] = {}
    if not one_file and any(map(yolo.label_file, pictures)):
        settings = yolo.read_settings(data)
        read = yolo.reader(root, files, settings)
    elif documents := coco.read_documents([data] if one_file else files):
        read, sources = coco.reader(documents, pictures)
        named = {p: split_named(re.split(r"[\W_]", file.stem)) for p, file in sources.items()}
        splits = (
            dict.fromkeys(sources) if one_file else {p: splits[p] or named.get(p) for p in splits}
        )
    elif found := voc.reader(files, pictures):
        read = found
    else:
        raise NoLabels(f"found no YOLO, COCO or Pascal VOC labels for the pictures in {root}")
    if {"train", "val"} <= set((declared := declared_splits(pictures, files, settings)).values()):
        splits = declared
    elif not one_file and not any(splits.values()):
        # With one declared split missing, the pictures that it meant must not join the other.
        partly = len(set(declared.values())) > 1
        splits = declared if partly else listed_splits(pictures, files)

    labelled, unreadable = [], []
    for picture in pick_split(splits, split, root):
        try:
            marks = read(picture, picture_size(picture))
            labelled.append(Labelled(picture, marks or [], marks is not None))
        except PictureError as error:
            unreadable.append(str(error))
    return Dataset(labelled, unreadable)
