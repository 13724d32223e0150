"""Giving out people's corrections, to be learned from."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TypeGuard

from flawscope.core.results import BoardResult, Result
from flawscope.core.retraining import CorrectedPicture
from flawscope.core.several_boards import number_among_several
from flawscope.io.atomic import write_file
from flawscope.io.labels.marks import Mark
from flawscope.io.labels.yolo import format_labels
from flawscope.io.splits import Split
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Entry
from flawscope.station.one_board import alone_in_picture
from flawscope.station.pictures import file_name_for, suffix_of


class _Corrected(NamedTuple):
    entry: Entry
    split: Split
    picture: bytes
    label: str | None
    marks: list[Mark]


def data_set(log: Log, model: str) -> Iterator[tuple[str, bytes]]:
    """Give each file's path and content: class folders for labels, and YOLO for defects."""
    kinds: list[str] = []
    for entry, split, picture, label, marks in _corrected(log, model):
        stem = re.sub(r"[^\w\-]", "_", PureWindowsPath(entry.result.image).stem)[:80]
        name = f"{stem}_{entry.picture_hash[:8]}{_board_suffix(entry.result)}"
        if label:
            yield f"{split}/{label}/{name}{suffix_of(picture)}", picture
            continue
        kinds += sorted({mark.kind for mark in marks} - set(kinds))
        yield f"images/{split}/{name}{suffix_of(picture)}", picture
        yield (
            f"labels/{split}/{name}.txt",
            format_labels(marks, kinds, _size(entry.result)).encode(),
        )
    if kinds:
        yield "classes.txt", "".join(f"{kind}\n" for kind in kinds).encode()


def save_pictures(log: Log, model: str, folder: Path) -> dict[Split, list[CorrectedPicture]]:
    """Write the pictures to `folder`, each under its own name so that a recipe can group them."""
    saved: dict[Split, list[CorrectedPicture]] = {"train": [], "val": []}
    for entry, split, picture, label, marks in _corrected(log, model):
        own_folder = entry.picture_hash[:12] + _board_suffix(entry.result)
        path = folder / own_folder / file_name_for(entry.result.image)
        write_file(path, picture, durable=False)
        defects = [(one.kind, one.box) for one in marks]
        saved[split].append(CorrectedPicture(path, entry.result, label, defects))
    return saved


def _corrected(log: Log, model: str) -> Iterator[_Corrected]:
    for entry, held_out in log.decisions.corrected(model):
        picture = log.pictures.of(entry)
        correction = entry.decision.correction if entry.decision else None
        if picture is not None and correction is not None:
            if _is_one_of_several(entry.result):
                picture = alone_in_picture(entry.result, picture)
            marks = [Mark(defect.kind, defect.box) for defect in correction.defects or ()]
            split: Split = "val" if held_out else "train"
            yield _Corrected(entry, split, picture, correction.label, marks)


def _is_one_of_several(result: Result) -> TypeGuard[BoardResult]:
    return number_among_several(result) is not None


def _board_suffix(result: Result) -> str:
    return f"_board{result.board_number}" if _is_one_of_several(result) else ""


def _size(result: Result) -> tuple[int, int]:
    assert isinstance(result, BoardResult), "only these are corrected by their defects"
    return result.size
