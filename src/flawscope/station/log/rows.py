"""What goes into the log and comes out of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from flawscope.core.results import GOOD, BoardResult, Box, Outcome, Result

HELD_OUT = 5
"""One correction in so many is never learned from, so that models can be compared on it."""
SET_ASIDE = "set aside"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class LabelledBox(_Strict):
    """One defect."""

    kind: str
    box: Box


class Correction(_Strict):
    """A part's true class, or all the defects on a board: none, if it is clear."""

    label: str | None = None
    defects: list[LabelledBox] | None = Field(default=None, max_length=5000)

    @property
    def kinds(self) -> list[str]:
        """The class, or the kind of each defect."""
        return [self.label] if self.label else [defect.kind for defect in self.defects or ()]

    @property
    def in_words(self) -> str:
        """Such as `burr`, or `3 defects`."""
        if self.label:
            return self.label.replace("_", " ")
        count = len(self.defects or ())
        return {0: "clear", 1: "1 defect"}.get(count, f"{count} defects")

    def overrules(self, result: Result) -> bool:
        """Whether the model said otherwise. A part that it left to a person is never overruled."""
        if isinstance(result, BoardResult):
            found = {(defect.kind, defect.box) for defect in result.defects}
            return found != {(defect.kind, defect.box) for defect in self.defects or ()}
        if result.outcome == "found":
            return self.label != result.headline
        return result.outcome == ("fail" if self.label == GOOD else "pass")


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What a person has said of a picture. It holds however often that picture is sent."""

    result_id: str
    """The result that the person had before them."""
    time: float
    by: str = ""
    correction: Correction | None
    """None if the picture was set aside, and so is not learned from."""
    result: Result | None = None
    """A board's result as it follows from the correction. Format 1 has none."""
    overrules: bool = False
    """Whether it goes against what the model said."""

    def headline_for(self, judged: Result) -> str | None:
        """What a result counts as after this decision; None if that stays as it was judged."""
        if self.correction and (label := self.correction.label):
            return label if judged.outcome == "found" else "pass" if label == GOOD else "fail"
        # Boxes that were only confirmed change nothing, even if the rules have changed since.
        return self.result.headline if self.result and self.overrules else None

    @property
    def in_words(self) -> str:
        """Such as `good`, or `grade 3, 4 defects`."""
        if self.correction is None:
            return SET_ASIDE
        if isinstance(self.result, BoardResult) and self.result.grade:
            return f"{self.result.headline}, {self.correction.in_words}"
        return self.correction.in_words


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One result, with where it came from and what a person has said of it."""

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
    counted: bool = True
    """False for all faces of a board but one, and for a result that a later one has replaced."""
    for_labelling: bool = False
    """Whether its picture was added only to be labelled, and did not come from the line."""
    decision: Decision | None = None

    @property
    def own_decision(self) -> Decision | None:
        """The decision, unless that was taken on another result of the same picture."""
        return self.decision if self.decision and self.decision.result_id == self.id else None

    def with_its_source(self) -> dict[str, object]:
        """The result as MQTT, `GET /results` and `flawscope log` give it."""
        source = {
            "id": self.id,
            "time": self.time,
            "part_id": self.part_id,
            "model": self.model,
            "model_hash": self.model_hash,
        }
        return source | self.result.to_dict()


class Brief(NamedTuple):
    """As much of an entry as a list shows, which is far quicker to read."""

    id: str
    time: float
    name: str
    """Its `part_id`, with the board's number if its picture shows several."""
    outcome: Outcome
    headline: str
    cause: str
    needs_review: bool
    counted: bool
    for_labelling: bool
    decision: str
    """In a few words; nothing if there is none."""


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


class Version(NamedTuple):
    """A model that was put to use."""

    time: float
    model: str
    file: Path
    model_hash: str
    cause: str
