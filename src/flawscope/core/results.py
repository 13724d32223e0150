"""What inspecting gives: the small types that everything passes round. See docs/formats.md."""

import json
import re
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, Literal

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 in the pixels of the picture as a viewer shows it."""
Outline = list[tuple[float, float]]
"""The corners of a polygon, in the same pixels."""
Axis = Literal["x", "y"]
Job = Literal["boards", "parts"]
Verdict = Literal["pass", "review", "fail"]
Outcome = Literal["pass", "review", "fail", "graded", "found", "not_judged"]
"""`found` lists a board's defects where no rules were given, or names a part's class."""
BoardOutcome = Literal["graded", "review", "found", "not_judged"]

REJECT = "reject"
"""The grade of a board that meets none of the rules' grades."""
BEYOND_THE_PICTURE = "what lies beyond the picture"
"""What a grade does not cover if an end of the board is out of view."""
GOOD = "good"
DEFECTIVE = "defective"
"""The class of a part that is not good, where the model knows no kinds of flaw."""


class Record:
    """A result that can be written as JSON."""

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON has it."""
        plain: dict[str, Any] = _plain(self)
        return plain

    def to_json(self) -> str:
        """One line, in ASCII so that any console or pipe can carry it."""
        return json.dumps(self.to_dict(), allow_nan=False)


def _plain(value: Any) -> Any:
    kind: Any = type(value)
    if isinstance(value, Record):
        return {name: _plain(getattr(value, name)) for name in _keys(kind)}
    if isinstance(value, list) and value and isinstance(value[0], tuple):  # an outline's corners
        return [*map(list, value)]
    return [*map(_plain, value)] if isinstance(value, (list, tuple)) else value


@cache
def _keys(kind: Any) -> list[str]:
    return [entry.name for entry in fields(kind) if entry.repr]


def _gist(messages: list[str]) -> str:
    """The start of the first message, without the figures that would make each one differ."""
    clause = re.split(r"[.;(]|, so |: the picture|\d", messages[0])[0].strip() if messages else ""
    return clause[:1].lower() + clause[1:]


def is_knot(kind: str) -> bool:
    """Whether a kind of defect is a knot."""
    return kind.endswith("knot")


@dataclass(frozen=True)
class Conditions(Record):
    """How the picture was taken."""

    brightness: float
    focus: float


@dataclass(frozen=True)
class Defect(Record):
    """One knot or other defect."""

    kind: str
    box: Box
    score: float
    """How sure it is that there is a defect here, from 0 to 1."""
    kind_score: float = 1.0
    """How sure it is of the kind."""
    outline: Outline = field(default_factory=list)
    """Its rim, from which its sizes are taken. Results of format 1 have none."""


@dataclass(frozen=True, kw_only=True)
class MeasuredDefect(Defect):
    """A defect with its place and size, measured from the end and edge nearest the origin."""

    start_mm: float
    end_mm: float
    along_mm: float
    across_mm: float
    width_mm: float
    """Across the grain."""
    length_mm: float
    diameter_mm: float
    to_edge_mm: float | None
    """From the defect's nearer side; None where the board's edges are not in view."""


@dataclass(frozen=True)
class Board(Record):
    """Where the board lies in its picture."""

    outline: Outline
    length_axis: Axis
    confidence: float | None = field(default=None, kw_only=True)
    """How sure it is of the outline, from 0 to 1. Results of format 1 have none."""


@dataclass(frozen=True)
class Unseen(Record):
    """Wood that the picture does not show well enough to find a knot in."""

    cause: str
    box: Box


@dataclass(frozen=True)
class Knottiness(Record):
    """How knotty a face is."""

    knots_per_m: float
    knots_in_worst_metre: int
    area_share: float
    largest_knot_share: float
    """The widest knot over the board's width."""
    worst_150_mm_share: float
    """The greatest sum of knot widths within 150 mm, over the board's width."""


@dataclass(frozen=True)
class MeasuredBoard(Board):
    """One board with both edges in view and a known scale: all that grading needs."""

    length_mm: float
    width_mm: float
    skew_degrees: float
    ends_in_view: bool
    knottiness: Knottiness

    def __post_init__(self) -> None:
        if not (1 <= self.length_mm <= 2e6 and self.width_mm >= 1):
            raise ValueError(f"no board is {self.length_mm:g} by {self.width_mm:g} mm")


@dataclass(frozen=True)
class Grading(Record):
    """Why a board has its grade."""

    rule: str | None
    """The limit that kept it from the next better grade; None at the top grade."""
    image: str | None
    defect: int | None
    """Which of that image's `defects` broke the limit."""
    borderline: str | None
    """How a doubtful defect, or a size near a limit, would change the grade."""
    not_checked: list[str]
    note: str | None = None
    """The rule file's own."""

    @property
    def is_for_a_stretch(self) -> bool:
        """Whether an end of the board is out of view, on any of its faces."""
        return BEYOND_THE_PICTURE in self.not_checked


@dataclass(frozen=True)
class Piece(Record):
    """One piece of a cut plan."""

    product: str
    start_mm: float
    end_mm: float
    price: float


@dataclass(frozen=True, kw_only=True)
class _Result(Record):
    """What every result has. A line needs no more than this to act on one."""

    corrected_by: ClassVar[Literal["label", "defects"] | None] = None
    """What an operator gives to correct it."""

    image: str
    outcome: Outcome
    bit_depth: int | None = None
    """The setting with which its picture was read, and is to be read again."""

    @property
    def headline(self) -> str:
        """The outcome in a few words, by which results are shown and counted."""
        return self.outcome.replace("_", " ")

    @property
    def why_not_judged(self) -> str | None:
        """The reason, if it was not judged."""
        return None

    @property
    def cause(self) -> str:
        """The kind of flaw, or of bad view, that decided it; nothing if none can be named."""
        return ""

    @property
    def needs_review(self) -> bool:
        """Whether a person should look at it."""
        return self.outcome in ("review", "not_judged")

    @property
    def shows_nothing(self) -> bool:
        """Whether it was inspected, but nothing in it could be named."""
        return False

    @property
    def rejected(self) -> bool:
        """Whether it was judged, and is to be thrown out."""
        return self.outcome == "fail"


@dataclass(frozen=True, kw_only=True)
class BoardResult(_Result):
    """One inspected face of a board. Outcome, grade and cuts are the whole board's."""

    corrected_by = "defects"

    outcome: BoardOutcome
    status: Literal["ok"] = "ok"
    size: tuple[int, int]
    defects: list[MeasuredDefect | Defect]
    doubtful: list[MeasuredDefect | Defect] = field(default_factory=list)
    """Just under `min_score`. They count only towards `grading.borderline`."""
    min_score: float = 0.0
    kinds: list[str] = field(default_factory=list)
    """What the model looked for."""
    board: MeasuredBoard | Board | None = None
    board_number: int = 1
    """Which of the picture's boards it is, counted from the top left."""
    boards_in_picture: int = 1
    unseen: list[Unseen] = field(default_factory=list)
    """A face with any of these is not judged."""
    mm_per_px: tuple[float, float] | None = None
    board_id: str | None = None
    """Shared by the faces of one board."""
    faces: int = 1
    frames: list[str] = field(default_factory=list)
    """The pictures that were joined, end to end, into the one that boxes refer to."""
    grade: str | None = None
    grading: Grading | None = None
    pieces: list[Piece] = field(default_factory=list)
    value: float | None = None
    yield_share: float | None = None
    conditions: Conditions | None = None
    messages: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if (self.outcome == "graded") != (self.grade is not None):
            raise ValueError(f"a board that is {self.outcome} cannot have the grade {self.grade}")
        if self.outcome == "not_judged" and self.pieces:
            raise ValueError("a board that is not judged cannot have cuts")
        if self.unseen and self.outcome != "not_judged":
            raise ValueError("a board with wood that was not seen cannot be judged")

    @property
    def headline(self) -> str:
        if self.outcome == "graded":
            return f"grade {self.grade}"
        if self.outcome == "found":
            return "defects found" if self.defects else "no defects found"
        return super().headline

    @property
    def why_not_judged(self) -> str | None:
        return " ".join(self.messages) if self.outcome == "not_judged" else None

    @property
    def deciding_defect(self) -> MeasuredDefect | Defect | None:
        """The defect that kept the board from the next better grade, if it is on this face."""
        if self.grading and self.grading.image == self.image and self.grading.defect is not None:
            return self.defects[self.grading.defect]
        return None

    @property
    def cause(self) -> str:
        if self.unseen:
            return f"wood not seen: {self.unseen[0].cause}"
        if self.outcome == "not_judged":
            return _gist(self.messages)
        return self.deciding_defect.kind if self.deciding_defect else ""

    @property
    def needs_review(self) -> bool:
        if self.grading:
            return self.grading.borderline is not None
        return super().needs_review or bool(self.doubtful)

    @property
    def shows_nothing(self) -> bool:
        return self.board is None and not self.defects

    @property
    def rejected(self) -> bool:
        return self.grade == REJECT


@dataclass(frozen=True)
class Region(Record):
    """A suspect place on a part."""

    box: Box
    score: float
    outline: Outline = field(default_factory=list)
    """Its rim, or else the warm area round it. Older results have none."""
    width_mm: float | None = None
    """The short side of the tightest turned rectangle round the outline; None without a scale."""
    length_mm: float | None = None
    diameter_mm: float | None = None
    """The mean of the width and the length."""


@dataclass(frozen=True, kw_only=True)
class PartResult(_Result):
    """One inspected picture of a part."""

    corrected_by = "label"

    outcome: Literal["pass", "review", "fail", "found", "not_judged"]
    status: Literal["ok"] = "ok"
    verdict: Verdict | None
    """None if it was not judged, or the model has no good class and only names the class."""
    score: float | None
    """Higher is worse. None, like `label`, if it was not judged."""
    label: str | None
    classes: dict[str, float] = field(default_factory=dict)
    """The likelihood of each class."""
    regions: list[Region] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    nearest_good: str | None = None
    conditions: Conditions | None = None
    heat: Any = field(default=None, repr=False, compare=False)
    """A coarse array over `heat_box`: 0 is ordinary and 1 would fail by itself. Not in the JSON."""
    heat_png: str | None = None
    """The same for drawing: a grey PNG in base 64, where 255 stands for a heat of 2 or more."""
    heat_box: Box | None = None
    messages: list[str] = field(default_factory=list)
    """Why it was not judged, and what to change; or that specks were excused."""

    def __post_init__(self) -> None:
        if (self.outcome == "not_judged") != (self.score is None):
            raise ValueError(f"a part that is {self.outcome} cannot have the score {self.score}")

    @property
    def headline(self) -> str:
        return self.verdict or self.label or super().headline

    @property
    def cause(self) -> str:
        if self.outcome == "not_judged":
            return _gist(self.messages)
        is_named = self.outcome in ("fail", "review") and self.label not in (GOOD, DEFECTIVE)
        return self.label if is_named and self.label else ""

    @property
    def shows_nothing(self) -> bool:
        return self.label is None

    @property
    def why_not_judged(self) -> str | None:
        return " ".join(self.messages) if self.outcome == "not_judged" else None


@dataclass(frozen=True, kw_only=True)
class Failure(_Result):
    """A picture that could not be inspected at all."""

    outcome: Literal["not_judged"] = "not_judged"
    status: Literal["error"] = "error"
    error: str
    board_id: str | None = None

    @property
    def why_not_judged(self) -> str:
        return self.error

    @property
    def cause(self) -> str:
        return "no usable picture"


Result = BoardResult | PartResult | Failure
