"""What inspecting gives: the small types that everything passes round. See docs/formats.md."""

import json
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 in the pixels of the picture as a viewer shows it."""
Axis = Literal["x", "y"]


class Record:
    """A result that can be written as JSON."""

    def to_dict(self) -> dict[str, Any]:
        """The same object that `--jsonl` prints."""
        plain: dict[str, Any] = _plain(self)
        return plain

    def to_json(self) -> str:
        """One line, in ASCII so that any console or pipe can carry it."""
        return json.dumps(self.to_dict(), allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not is_dataclass(value):
        return value
    return {entry.name: _plain(getattr(value, entry.name)) for entry in fields(value) if entry.repr}


def is_knot(kind: str) -> bool:
    """Whether a kind of defect is a knot."""
    return kind.endswith("knot")


@dataclass(frozen=True)
class Defect(Record):
    """One knot or other defect."""

    kind: str
    box: Box
    score: float
    """How sure it is that there is a defect here, from 0 to 1."""
    kind_score: float = 1.0
    """How sure it is of the kind."""


@dataclass(frozen=True)
class Board(Record):
    """Where the board lies in its picture."""

    outline: list[tuple[float, float]]
    length_axis: Axis


@dataclass(frozen=True, kw_only=True)
class BoardResult(Record):
    """One inspected picture of a board."""

    image: str
    status: Literal["ok"] = "ok"
    size: tuple[int, int]
    defects: list[Defect]
    board: Board | None = None
    mm_per_px: tuple[float, float] | None = None
    messages: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Failure(Record):
    """A picture that could not be inspected."""

    image: str
    status: Literal["error"] = "error"
    error: str


Result = BoardResult | Failure
