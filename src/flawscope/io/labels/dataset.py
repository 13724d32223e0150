"""A data set of labelled boards, in whichever format and layout it comes."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.io.derived import folders_between, holds_drawings, holds_masks
from flawscope.io.folders import is_picture, walk
from flawscope.io.images import picture_size
from flawscope.io.labels import yolo
from flawscope.io.labels.class_lists import YAML_SUFFIXES, ClassList, ClassLists
from flawscope.io.labels.label_files import read_label_files
from flawscope.io.labels.listed import SPLITS, declared_splits, listed_splits
from flawscope.io.labels.marks import Entry, Labelled
from flawscope.io.labels.merging import labels_of
from flawscope.io.labels.picture_index import PictureIndex
from flawscope.io.labels.unlabelled import check_unlabelled
from flawscope.io.splits import SplitChoice, SplitUse, pick_split, split_use
from flawscope.io.zipped import unpacked

_ONE_FILE_SUFFIXES = (".json", ".xml")
_FORMATS = "YOLO, COCO or Pascal VOC labels, nor labelme's or CVAT's,"


class NoLabels(FlawscopeError):
    """There are pictures, but no labels in any format."""


@dataclass(frozen=True)
class Dataset:
    """One split of a data set."""

    pictures: list[Labelled]
    unreadable: list[str]
    """Why each picture that had to be left out could not be read."""
    passed_over: list[str]
    """The pictures that neither training nor evaluation reads, counted by the reason."""
    split: SplitUse


def read_dataset(data: Path, split: SplitChoice) -> Dataset:
    """Read a folder or a zip, or what one YAML, JSON or XML file describes."""
    root = _root_of(data)
    files, passed_over = _files_of(root)
    pictures = list(filter(is_picture, files))
    if not pictures:
        raise FlawscopeError(f"there are no pictures in {root}")
    is_one_file = data.is_file() and data.suffix.lower() in _ONE_FILE_SUFFIXES
    files = [data] if is_one_file else [*files, *yolo.files_outside(root)]

    index, lists = PictureIndex(root, pictures), ClassLists(data, root, files)
    found = read_label_files(files, index, lists)
    entries = defaultdict(list)
    for entry in found.entries:
        entries[entry.picture].append(entry)
    if not entries:
        raise NoLabels(f"found no {_FORMATS} for the pictures in {data}")

    splits: dict[Path, str | None] = dict.fromkeys(entries)
    if not is_one_file:
        check_unlabelled(pictures, entries, found.unread)
        splits = {p: index.split_of(p) or _split_by_labels(entries[p], index) for p in pictures}
        splits = _spelled_out(splits, files, lists.settings)

    picked = pick_split(splits, split, root)
    labelled, unreadable = [], []
    for picture in picked:
        try:
            labelled.append(labels_of(picture, picture_size(picture), entries[picture]))
        except PictureError as error:
            unreadable.append(str(error))
    passed_over += _unused(splits, split)
    return Dataset(labelled, unreadable, passed_over, split_use(splits, picked, data))


def _root_of(data: Path) -> Path:
    if not data.exists():
        raise FlawscopeError(f"{data} does not exist")
    if (folder := unpacked(data)).is_dir():
        return folder
    if data.suffix.lower() not in (*YAML_SUFFIXES, *_ONE_FILE_SUFFIXES):
        raise FlawscopeError(
            f"{data} is no data set; give a folder, a .zip, or a YAML, JSON or XML file of labels"
        )
    # COCO keeps its files in a folder of their own, beside the pictures' folders.
    is_apart = data.parent.name.lower() == "annotations"
    return (
        data.parents[1] if is_apart and not any(map(is_picture, walk(data.parent))) else data.parent
    )


def _files_of(root: Path) -> tuple[list[Path], list[str]]:
    """All files but masks and drawings, and a note on each folder of those."""
    files = list(walk(root))
    derived = {}
    for folder in {file.parent for file in files}:
        for above in reversed(folders_between(root, folder)):
            if holds_masks(above.name) or holds_drawings(above):
                derived[folder] = above
    counts = Counter(derived[f.parent] for f in files if f.parent in derived and is_picture(f))
    if counts.total() == sum(map(is_picture, files)):  # so they were made from nothing here
        return files, []
    notes = [f"{count} masks or drawings of labels in {folder}" for folder, count in counts.items()]
    return [file for file in files if not (file.parent in derived and is_picture(file))], notes


def _split_by_labels(entries: list[Entry], index: PictureIndex) -> str | None:
    named = [entry.split or index.split_of(entry.file) for entry in entries]
    return max(filter(None, named), key=SPLITS.index, default=None)


def _spelled_out(
    splits: dict[Path, str | None], files: list[Path], settings: ClassList | None
) -> dict[Path, str | None]:
    """The YAML file overrules the names of folders and files, and lists stand in for them."""
    pictures = list(splits)
    declared = declared_splits(pictures, files, settings) if settings else {}
    if {"train", "val"} <= set(declared.values()):
        return declared
    if any(splits.values()):
        return splits
    # With one declared split missing, the pictures that it meant must not join the other.
    return declared if len(set(declared.values())) > 1 else listed_splits(pictures, files)


def _unused(splits: dict[Path, str | None], wanted: SplitChoice) -> list[str]:
    counts, notes = Counter(splits.values()), []
    if counts[None] and len(counts) > 1:
        first = next(picture for picture, split in splits.items() if split is None)
        notes.append(f"{counts[None]} pictures that are in no split, such as {first}")
    if counts["test"] and counts["val"] and wanted != "all":
        notes.append(f"{counts['test']} pictures of the 'test' split, as there is a 'val' split")
    return notes
