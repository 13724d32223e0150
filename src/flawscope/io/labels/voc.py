"""Pascal VOC labels: an XML file for each picture, with the same stem."""

from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

from flawscope.core.errors import FlawscopeError
from flawscope.io.folders import shared_start
from flawscope.io.labels.marks import Mark, MarkReader, check_size, mark


def reader(files: list[Path], pictures: list[Path]) -> MarkReader | None:
    """The reader, or None if no picture has an XML file."""
    by_stem = defaultdict(list)
    for file in files:
        if file.suffix.lower() == ".xml":
            by_stem[file.stem].append(file)
    namesakes = defaultdict(list)
    for picture in pictures:
        if picture.stem in by_stem:
            namesakes[picture.stem].append(picture)
    if not namesakes:
        return None
    labels = {
        max(same, key=lambda picture: _nearness(picture, file)): file
        for stem, same in namesakes.items()
        for file in by_stem[stem]
    }
    return lambda picture, size: _read(labels[picture], size) if picture in labels else None


def _nearness(picture: Path, file: Path) -> tuple[int, int]:
    shared = shared_start(picture.parts, file.parts)
    return shared, len(set(picture.parts) & set(file.parts))


def _read(file: Path, size: tuple[int, int]) -> list[Mark]:
    try:
        root = ElementTree.parse(file).getroot()
        width, height = (float(root.findtext(f"size/{key}") or 0) for key in ("width", "height"))
        corners = [f"bndbox/{key}" for key in ("xmin", "ymin", "xmax", "ymax")]
        boxes = [
            (item.findtext("name", ""), [float(item.findtext(key, "")) for key in corners])
            for item in root.iterfind("object")
        ]
    except (ElementTree.ParseError, LookupError, OSError, ValueError) as error:
        raise FlawscopeError(f"{file} is not a Pascal VOC file: {error}") from error
    if root.tag != "annotation":
        raise FlawscopeError(f"{file} is not a Pascal VOC file: it starts with <{root.tag}>")
    check_size((width, height), size, str(file))
    # VOC counts pixels from 1 and includes both ends.
    return [
        mark(kind, (x0 - 1, y0 - 1, x1, y1), size, str(file)) for kind, (x0, y0, x1, y1) in boxes
    ]
