"""YOLO labels: a text file for each picture, a box or polygon on each line."""

import os
from pathlib import Path
from typing import Any

import yaml

from flawscope.core.errors import FlawscopeError
from flawscope.io.labels.marks import Mark, MarkReader, mark
from flawscope.io.text import read_text

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


def reader(root: Path, files: list[Path], settings: dict[str, Any]) -> MarkReader:
    """Reads labels that lie beside each picture, or in `labels` where it is in `images`."""
    names = _names(root, files, settings)

    def read(picture: Path, size: tuple[int, int]) -> list[Mark] | None:
        file = label_file(picture)
        if file is None:
            return None
        if not names:
            raise FlawscopeError(
                f"{root} does not name its classes; add a classes.txt with one name on each line"
            )
        lines = enumerate(read_text(file).splitlines(), 1)
        return [_parse(t, names, size, f"{file}, line {n}") for n, t in lines if t.strip()]

    return read


def label_file(picture: Path) -> Path | None:
    """The label file of a picture, if it has one."""
    parts = Path(os.path.abspath(picture)).parts
    places = [picture]
    for i in reversed(range(len(parts) - 1)):
        if parts[i].lower() == "images":
            places[:0] = [Path(*parts[:i], name, *parts[i + 1 :]) for name in ("labels", "Labels")]
            break
    files = (place.with_suffix(suffix) for place in places for suffix in (".txt", ".TXT"))
    return next((file for file in files if file.is_file()), None)


def read_settings(data: Path) -> dict[str, Any]:
    """The data set's YAML file: `data` itself, or one in or just above that folder."""
    folders = [data, *Path(os.path.abspath(data)).parents[:2]]
    # Further up than `data`, only the usual name is trusted to belong to this data set.
    files = [*sorted(data.glob("*.y*ml")), *(folder / "data.yaml" for folder in folders)]
    for file in [data] if data.suffix.lower() in (".yaml", ".yml") else files:
        if file.is_file():
            try:
                settings = yaml.load(read_text(file), yaml.BaseLoader)  # all values stay text
            except (yaml.YAMLError, RecursionError) as error:
                raise FlawscopeError(f"{file} is not valid YAML: {error}") from error
            if isinstance(settings, dict) and "names" in settings:
                return settings
    return {}


def _names(root: Path, files: list[Path], settings: dict[str, Any]) -> dict[str, str]:
    names = settings.get("names")
    above = [folder / _NAME_LISTS[0] for folder in Path(os.path.abspath(root)).parents[:2]]
    lists = [file for file in [*files, *above] if file.name in _NAME_LISTS and file.is_file()]
    if lists and (names is None or (lists[0].parent == root and not any(root.glob("*.y*ml")))):
        names = [line for line in read_text(lists[0]).splitlines() if line.strip()]
    if isinstance(names, list):
        names = dict(enumerate(names))
    return {str(k): str(v) for k, v in names.items()} if isinstance(names, dict) else {}


def _parse(line: str, names: dict[str, str], size: tuple[int, int], where: str) -> Mark:
    try:
        number, *values = map(float, line.split())
    except ValueError:
        raise FlawscopeError(
            f"{where}: expected numbers parted by spaces, with decimal points, not '{line[:80]}'"
        ) from None
    if f"{number:g}" not in names:
        raise FlawscopeError(f"{where}: class {number:g} is not among the {len(names)} named")
    if any(value > 1.5 for value in values):
        raise FlawscopeError(f"{where}: these look like pixels; YOLO labels run from 0 to 1")
    outline: tuple[tuple[float, float], ...] = ()
    if len(values) in (4, 5):  # a fifth is a detector's score
        x, y, w, h = values[:4]
        box = (x - w / 2, y - h / 2, x + w / 2, y + h / 2)
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
        corners = zip(values[::2], values[1::2], strict=True)
        outline = tuple((x * size[0], y * size[1]) for x, y in corners)
    else:
        raise FlawscopeError(f"{where}: expected a class, then x, y, width, height or a polygon")
    pixels = [value * side for value, side in zip(box, (*size, *size), strict=True)]
    return mark(names[f"{number:g}"], pixels, size, where)._replace(outline=outline)


def format_labels(marks: list[Mark], names: list[str], size: tuple[int, int]) -> str:
    """The text of a label file."""
    width, height = size
    return "".join(
        f"{names.index(kind)} {(x0 + x1) / 2 / width:.7f} {(y0 + y1) / 2 / height:.7f} "
        f"{(x1 - x0) / width:.7f} {(y1 - y0) / height:.7f}\n"
        for kind, (x0, y0, x1, y1), _ in marks
    )
