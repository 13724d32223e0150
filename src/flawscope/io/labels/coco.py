"""COCO labels: JSON files that each list many pictures."""

import json
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, ValidationError

from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.io.folders import shared_start
from flawscope.io.labels.marks import Mark, MarkReader, check_size, mark
from flawscope.io.text import read_text


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: float = 0
    height: float = 0


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]


class _Category(BaseModel):
    id: int | str
    name: str


class Document(BaseModel):
    """The part of a COCO file that matters here."""

    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_documents(files: list[Path]) -> dict[Path, Document]:
    """Those of `files` that are COCO labels."""
    documents = {}
    for file in files:
        if file.suffix.lower() == ".json" and '"annotations"' in (text := read_text(file)):
            try:
                documents[file] = Document.model_validate(json.loads(text))
            except ValidationError as error:
                raise FlawscopeError(f"{file} is not COCO: {first_problem(error)}") from error
            except (ValueError, RecursionError) as error:
                raise FlawscopeError(f"{file} is not valid JSON: {error}") from error
    return documents


def reader(
    documents: dict[Path, Document], pictures: list[Path]
) -> tuple[MarkReader, dict[Path, Path]]:
    """The reader, and the file that labels each picture."""
    by_name = defaultdict(list)
    for picture in pictures:
        by_name[picture.name].append(picture)
    entries: dict[Path, tuple[Path, _Image, list[tuple[str, _Annotation]]]] = {}
    for file, document in documents.items():
        kinds = {category.id: category.name for category in document.categories}
        by_image: dict[int | str, list[tuple[str, _Annotation]]] = {
            i.id: [] for i in document.images
        }
        for n, annotation in enumerate(document.annotations):
            if annotation.category_id not in kinds or annotation.image_id not in by_image:
                raise FlawscopeError(f"{file}, annotation {n}: its category or image is not listed")
            by_image[annotation.image_id].append((kinds[annotation.category_id], annotation))
        for image in document.images:
            picture = _find(file, image.file_name, by_name)
            entries[picture] = (file, image, by_image[image.id])

    def read(picture: Path, size: tuple[int, int]) -> list[Mark] | None:
        if picture not in entries:
            return None
        file, image, annotations = entries[picture]
        where = f"{file}, {image.file_name}"
        check_size((image.width, image.height), size, where)
        boxes = [(kind, *annotation.bbox) for kind, annotation in annotations]
        return [mark(kind, (x, y, x + w, y + h), size, where) for kind, x, y, w, h in boxes]

    return read, {picture: entry[0] for picture, entry in entries.items()}


def _find(file: Path, name: str, by_name: dict[str, list[Path]]) -> Path:
    """The picture meant: the longest match of `name`, then the nearest to `file`."""
    wanted = PureWindowsPath(name).parts

    def fit(picture: Path) -> tuple[int, int, bool, int]:
        tail = shared_start(picture.parts[::-1], wanted[::-1])
        head = shared_start(picture.parts, file.parts)
        return tail, head, picture.parent.name in file.stem, -len(picture.parts)

    found = sorted(by_name.get(PureWindowsPath(name).name, []), key=fit, reverse=True)
    if not found:
        raise FlawscopeError(f"{file} labels {name}, which is not in the data set's folder")
    if len(found) > 1 and fit(found[0]) == fit(found[1]):
        raise FlawscopeError(f"{file} labels {name}, which could be {found[0]} or {found[1]}")
    return found[0]
