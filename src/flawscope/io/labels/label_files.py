"""Telling each file's format, so that every label file is either read or refused."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from pydantic import BaseModel, ValidationError

from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.io.folders import is_picture
from flawscope.io.labels import coco, cvat, labelme, voc, yolo
from flawscope.io.labels.class_lists import ClassLists
from flawscope.io.labels.marks import Entry
from flawscope.io.labels.picture_index import PictureIndex
from flawscope.io.text import read_text


class LabelFiles(NamedTuple):
    """What the files of a data set say."""

    entries: list[Entry]
    unread: list[Path]
    """Files that may hold labels, under a name or in a format that is not read."""


def read_label_files(files: Sequence[Path], index: PictureIndex, lists: ClassLists) -> LabelFiles:
    """Match every label file among `files` with its pictures."""
    entries = yolo.entries(files, index, lists)
    read = {entry.file for entry in entries}
    own_exports = []
    for file in files:
        if file.suffix.lower() not in (".json", ".xml"):
            continue
        text = read_text(file)
        content = (
            _parse_xml(file, text) if file.suffix.lower() == ".xml" else _parse_json(file, text)
        )
        match content:
            case ElementTree.Element(tag="annotation"):
                entries += voc.entries(file, content, index)
            case ElementTree.Element(tag="annotations"):
                entries += cvat.entries(file, content, index)
            case {"shapes": _}:
                drawn = _validate(file, content, labelme.Document, "labelme's JSON")
                entries += labelme.entries(file, drawn, index)
            case {"annotations": _}:
                document = _validate(file, content, coco.Document, "COCO")
                if document.is_own_export:
                    own_exports.append((file, document))
                else:
                    entries += coco.entries(file, document, index)
            case [{"annotations": _}, *_]:
                raise FlawscopeError(
                    f"{file} is Label Studio's or Create ML's own JSON, which is not read; "
                    "export COCO in its place"
                )
            case _:
                continue
        read.add(file)
    if not entries:  # beside people's labels, an earlier inspection's findings are no labels
        entries = [one for export in own_exports for one in coco.entries(*export, index)]
    others = [file for file in files if not (file in read or is_picture(file) or file in lists)]
    return LabelFiles(entries, [file for file in others if file.is_file() and file.stat().st_size])


def _parse_json(file: Path, text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_without_repeated_lists)
    except (ValueError, RecursionError) as error:
        raise FlawscopeError(f"{file} is not valid JSON: {error}") from error


def _without_repeated_lists(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Where files were merged by hand, JSON's usual rule would drop all but the last list."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        for key, value in pairs:
            if isinstance(value, list) and value != entries[key]:
                raise ValueError(f"it has '{key}' twice")
    return entries


def _parse_xml(file: Path, text: str) -> object:
    if "<!ENTITY" in text:
        raise FlawscopeError(f"{file} defines XML entities, which are not read")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise FlawscopeError(f"{file} is not valid XML: {error}") from error
    for element in root.iter():  # a namespace would hide every tag
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _validate[Model: BaseModel](
    file: Path, content: object, model: type[Model], format_name: str
) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise FlawscopeError(f"{file} is not {format_name}: {first_problem(error)}") from error
