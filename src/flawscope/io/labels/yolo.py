"""YOLO labels: a text file for each picture, with a box or polygon on each line."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.io.folders import walk
from flawscope.io.labels.class_lists import ClassList, ClassLists, class_name, is_name_list
from flawscope.io.labels.marks import Entry, Label, Mark, Size, mark
from flawscope.io.labels.picture_index import PictureIndex
from flawscope.io.labels.shapes import with_outline
from flawscope.io.text import read_text

_ROW = re.compile(rb"\W*\d+(\.0*)?([ \t,;]+-?[\d.][\d.eE+-]*){4}")
_BYTES_SNIFFED = 1024
_LARGEST_SHARE = 1.5
"""A larger value is no share of the picture."""
_MOSTLY = 0.8
"""Polygons fit the pattern of keypoints only by chance, and so in far fewer rows than this."""


def files_outside(root: Path) -> list[Path]:
    """Where `root` is, or lies in, a folder named `images`: its files in `labels` beside that."""
    root = Path(os.path.abspath(root))
    for images in (root, *root.parents):
        if images.name.lower() == "images":
            for name in ("labels", "Labels", "LABELS"):
                if (mirror := images.with_name(name) / root.relative_to(images)).is_dir():
                    above = [] if root == images else images.with_name(name).iterdir()
                    return [*walk(mirror), *filter(is_name_list, above)]
            break
    return []


def entries(files: Sequence[Path], index: PictureIndex, lists: ClassLists) -> list[Entry]:
    """One for each text file that lies beside its picture, or holds rows of labels."""
    texts = {file: read_text(file) for file in files if _is_label_file(file, index)}
    has_keypoints = _have_keypoints(
        texts, declared=bool(lists.settings and lists.settings.kpt_shape)
    )
    found = []
    for file, text in texts.items():
        try:
            pictures = index.namesakes(file)
        except FlawscopeError:
            if text.strip():
                raise
            continue  # no label is lost with an empty file
        for picture in pictures:
            read = partial(_read, file, text, lists.of(file, picture), has_keypoints)
            found.append(Entry(file, picture, read))
    return found


def _is_label_file(file: Path, index: PictureIndex) -> bool:
    if file.suffix.lower() != ".txt" or is_name_list(file):
        return False
    if index.has_picture_beside(file):
        return True
    try:
        with file.open("rb") as stream:  # notes may be in any encoding
            return bool(_ROW.match(stream.read(_BYTES_SNIFFED).replace(b"\0", b"")))
    except OSError as error:
        raise FlawscopeError(f"cannot read {file}: {error.strerror}") from error


def _have_keypoints(texts: dict[Path, str], *, declared: bool) -> bool:
    """Whether long rows are a box and keypoints. One row cannot tell; all of them together can."""
    rows = []
    for file, text in texts.items():
        for line in text.splitlines():
            with suppress(ValueError):  # reported when the picture's labels are read
                if len(values := [float(word) for word in line.split()[1:]]) > 5:
                    rows.append((file, values))
    if declared or len({len(values) for _, values in rows}) != 1:
        return False
    if all(len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2} for _, values in rows):
        return True  # each point says whether it is visible
    if np.mean([_is_box_round_points(values) for _, values in rows]) > _MOSTLY:
        raise FlawscopeError(
            f"{rows[0][0]} seems to hold boxes with keypoints, which cannot be told from "
            "polygons; give their kpt_shape in the data set's YAML file"
        )
    return False


def _is_box_round_points(values: list[float]) -> bool:
    if len(values) % 2:
        return False
    middle, sides, *points = np.reshape(values, (-1, 2))

    def is_inside(point: Array) -> bool:
        return bool((abs(point - middle) <= sides / 2 + 0.01).all())

    is_in_picture = (abs(middle - 0.5) + sides / 2 <= 0.51).all()
    shown = [point for point in points if point.any()]
    return bool(is_in_picture and all(map(is_inside, shown)) and not is_inside(sides))


def _read(
    file: Path, text: str, lists: list[ClassList], has_keypoints: bool, size: Size
) -> list[Label]:
    return [
        _parse(line, lists, has_keypoints, size, f"{file}, line {number}")
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip()
    ]


def _parse(line: str, lists: list[ClassList], has_keypoints: bool, size: Size, where: str) -> Mark:
    try:
        number, *values = map(float, line.split())
    except ValueError:
        raise FlawscopeError(
            f"{where}: expected numbers parted by spaces, with decimal points, not '{line[:80]}'"
        ) from None
    kind = class_name(number, lists, where)
    keypoints = next((one.kpt_shape for one in lists if one.kpt_shape), None)
    if keypoints and len(values) != 4 and len(values) - math.prod(keypoints) not in (4, 5):
        raise FlawscopeError(f"{where}: expected a box, then {keypoints[0]} keypoints")
    if keypoints or has_keypoints:
        values = values[:4]
    if len(values) == 5 and max(values[:4]) <= _LARGEST_SHARE and not 0 <= values[4] <= 1:
        raise FlawscopeError(f"{where}: a number after the box must be a score from 0 to 1")
    if any(value > _LARGEST_SHARE for value in values):
        raise FlawscopeError(f"{where}: these look like pixels; YOLO labels run from 0 to 1")

    if len(values) in (4, 5):
        x, y, w, h = values[:4]
        box = np.array([x - w / 2, y - h / 2, x + w / 2, y + h / 2]) * (*size, *size)
        return mark(kind, box.tolist(), size, where)
    if len(values) < 6 or len(values) % 2:
        raise FlawscopeError(f"{where}: expected a class, then x, y, width, height or a polygon")
    corners = np.reshape(values, (-1, 2)) * size
    box = np.append(corners.min(axis=0), corners.max(axis=0))
    return with_outline(mark(kind, box.tolist(), size, where), corners)


def format_labels(marks: list[Mark], names: list[str], size: tuple[int, int]) -> str:
    """The text of a label file."""
    width, height = size
    return "".join(
        f"{names.index(kind)} {(x0 + x1) / 2 / width:.7f} {(y0 + y1) / 2 / height:.7f} "
        f"{(x1 - x0) / width:.7f} {(y1 - y0) / height:.7f}\n"
        for kind, (x0, y0, x1, y1), _ in marks
    )
