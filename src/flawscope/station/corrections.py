"""Operators' corrections as a data set that `train` reads."""

import json
import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from flawscope.io.labels.marks import Mark
from flawscope.io.labels.yolo import format_labels
from flawscope.station.log.log import Log

_Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\W_][\w \-]{0,63}$")]
_HELD_OUT = 5
"""One picture in so many goes to `val`. Their order never changes, so it stays there."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class LabelledBox(_Strict):
    """One defect."""

    kind: _Name
    box: tuple[float, float, float, float]


class Correction(_Strict):
    """A part's true class, or all the defects on a board: none, if it is clear."""

    label: _Name | None = None
    defects: list[LabelledBox] | None = Field(None, max_length=5000)


def corrected(log: Log, model: str) -> list[dict[str, Any]]:
    """The latest correction of each distinct picture."""
    rows = log.read(
        "SELECT id, picture_hash, result, correction FROM corrections "
        "CROSS JOIN results USING (id) WHERE model = ? ORDER BY corrections.rowid",
        model,
    )
    return list({row["picture_hash"]: row for row in rows}.values())


def data_set(log: Log, model: str) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content: class folders for parts, and YOLO for boards."""
    kinds: list[str] = []
    for number, row in enumerate(corrected(log, model), 1):
        result, correction = (
            json.loads(row["result"]),
            Correction.model_validate_json(row["correction"]),
        )
        [picture] = log.read("SELECT data FROM pictures WHERE id = ?", row["id"])
        split = "val" if number % _HELD_OUT == 0 else "train"
        stem = re.sub(r"[^\w\-]", "_", PureWindowsPath(result["image"]).stem)[:80]
        name = f"{stem}_{row['picture_hash'][:8]}"
        file = name + _suffix(picture["data"])
        if correction.label:
            yield f"{split}/{correction.label}/{file}", picture["data"]
            continue
        marks = [Mark(defect.kind, defect.box) for defect in correction.defects or ()]
        kinds += sorted({mark.kind for mark in marks} - set(kinds))
        yield f"images/{split}/{file}", picture["data"]
        yield f"labels/{split}/{name}.txt", format_labels(marks, kinds, result["size"]).encode()
    if kinds:
        yield "classes.txt", "".join(f"{kind}\n" for kind in kinds).encode()


def _suffix(data: bytes) -> str:
    starts = {b"\x89P": ".png", b"\xff\xd8": ".jpg", b"BM": ".bmp", b"RI": ".webp", b"GI": ".gif"}
    return starts.get(data[:2], ".pnm" if data[:1] == b"P" else ".tif")
