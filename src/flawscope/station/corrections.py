"""Operators' corrections: taking them in, and giving them out to be learned from."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TypeGuard

from flawscope.core.errors import FlawscopeError
from flawscope.core.results import BoardResult, Result
from flawscope.core.retraining import CorrectedPicture
from flawscope.core.several_boards import number_among_several
from flawscope.io.atomic import write_file
from flawscope.io.labels.marks import Mark, mark
from flawscope.io.labels.yolo import format_labels
from flawscope.io.splits import Split
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Correction, Entry, LabelledBox
from flawscope.station.one_board import all_touch_board, alone_in_picture
from flawscope.station.station import Station

_HELD_OUT = 5
"""One picture in so many goes to `val`. Their order never changes, so it stays there."""
_LONGEST_NAME_BYTES = 200


class PictureGone(FlawscopeError):
    """A result's picture is no longer anywhere."""

    def __init__(self) -> None:
        super().__init__("this picture is no longer kept")


class _Corrected(NamedTuple):
    entry: Entry
    split: Split
    picture: bytes
    label: str | None
    marks: list[Mark]


def correct(station: Station, entry: Entry, correction: Correction) -> None:
    """Keep what an operator says. A picture that showed nothing to judge is only dismissed."""
    result, wanted = entry.result, entry.result.corrected_by
    cannot_be_told_apart = _is_one_of_several(result) and result.board is None
    is_given = correction.defects or correction.label
    if wanted is None or cannot_be_told_apart or (result.shows_nothing and not is_given):
        station.log.take_off_the_queue(entry.id)
        return
    if correction.model_dump(exclude_none=True).keys() != {wanted}:
        raise FlawscopeError(f"to correct this result, give its {wanted} and nothing else")
    if correction.defects:
        size = _size(entry.result)
        marks = [mark(defect.kind, defect.box, size, defect.kind) for defect in correction.defects]
        if _is_one_of_several(result) and not all_touch_board(result, [one.box for one in marks]):
            raise FlawscopeError(
                f"a box lies outside board {result.board_number}; "
                "each board in the picture has its own result to correct"
            )
        correction = Correction(defects=[LabelledBox(kind=kind, box=box) for kind, box, _ in marks])
    if (picture := station.picture(entry)) is None:
        raise PictureGone
    station.log.correct(entry.id, correction, picture)


def data_set(log: Log, model: str) -> Iterator[tuple[str, bytes]]:
    """Give each file's path and content: class folders for labels, and YOLO for defects."""
    kinds: list[str] = []
    for entry, split, picture, label, marks in _corrected(log, model):
        stem = re.sub(r"[^\w\-]", "_", PureWindowsPath(entry.result.image).stem)[:80]
        name = f"{stem}_{entry.picture_hash[:8]}{_board_suffix(entry.result)}"
        if label:
            yield f"{split}/{label}/{name}{_suffix(picture)}", picture
            continue
        kinds += sorted({mark.kind for mark in marks} - set(kinds))
        yield f"images/{split}/{name}{_suffix(picture)}", picture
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
        path = folder / own_folder / _file_name(entry.result.image)
        write_file(path, picture, durable=False)
        defects = [(one.kind, one.box) for one in marks]
        saved[split].append(CorrectedPicture(path, entry.result, label, defects))
    return saved


def _corrected(log: Log, model: str) -> Iterator[_Corrected]:
    for number, entry in enumerate(log.corrected(model), 1):
        picture, correction = log.picture(entry.id), entry.correction
        if picture is not None and correction is not None:
            if _is_one_of_several(entry.result):
                picture = alone_in_picture(entry.result, picture)
            marks = [Mark(defect.kind, defect.box) for defect in correction.defects or ()]
            split: Split = "val" if number % _HELD_OUT == 0 else "train"
            yield _Corrected(entry, split, picture, correction.label, marks)


def _is_one_of_several(result: Result) -> TypeGuard[BoardResult]:
    return number_among_several(result) is not None


def _board_suffix(result: Result) -> str:
    return f"_board{result.board_number}" if _is_one_of_several(result) else ""


def _size(result: Result) -> tuple[int, int]:
    assert isinstance(result, BoardResult), "only these are corrected by their defects"
    return result.size


def _file_name(image: str) -> str:
    """An upload may be called anything; this is as much of that as every system takes."""
    name = re.sub(r'[<>:"|?*\x00-\x1f\ud800-\udfff]', "_", PureWindowsPath(image).name).strip(". ")
    return name if 0 < len(name.encode()) <= _LONGEST_NAME_BYTES else "picture"


def _suffix(data: bytes) -> str:
    starts = {b"\x89P": ".png", b"\xff\xd8": ".jpg", b"BM": ".bmp", b"RI": ".webp", b"GI": ".gif"}
    return starts.get(data[:2], ".pnm" if data[:1] == b"P" else ".tif")
