"""What goes into the log and comes out of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from flawscope.core.results import Box, Result

_Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\W_][\w \-]{0,63}$")]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class LabelledBox(_Strict):
    """One defect."""

    kind: _Name
    box: Box


class Correction(_Strict):
    """A part's true class, or all the defects on a board: none, if it is clear."""

    label: _Name | None = None
    defects: list[LabelledBox] | None = Field(None, max_length=5000)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One result, with where it came from and what an operator has said of it."""

    id: str
    time: float
    part_id: str
    model: str
    model_hash: str
    picture_hash: str
    path: str | None
    needs_review: bool
    result: Result
    sender: str | None
    keep_days: float | None
    """The station that logged it, and how long that keeps pictures. Format 1 has neither."""
    correction: Correction | None = None


class Message(NamedTuple):
    """What an output is to send."""

    sender: str
    topic: str
    payload: str


class Stamp(NamedTuple):
    """What tells, without reading a file, that it may have changed."""

    size: int
    modified: int
    identity: str | None
    """Differs even for a copy that keeps its size and time. Format 1 has none."""


class ResultCounts(NamedTuple):
    """One model's results in figures."""

    headlines: dict[str, int]
    """Of the latest results."""
    to_review: int
    corrected: int


class Version(NamedTuple):
    """A model that was put to use."""

    time: float
    model: str
    file: Path
    model_hash: str
    cause: str
