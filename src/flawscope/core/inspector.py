"""What a model of either job offers to the batches, the station and the page."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol, Self

from flawscope.core.comparing import Compared
from flawscope.core.conditions import Ranges
from flawscope.core.failures import attempt
from flawscope.core.frames import Follower, Passage
from flawscope.core.pictures import NamedFile, Picture
from flawscope.core.progress import Progress
from flawscope.core.results import Failure, Job, Result
from flawscope.core.retraining import Lesson, Retrained
from flawscope.core.settings import Options


class Workpiece(NamedTuple):
    """The pictures of one board or part: for each face, its frames in order."""

    name: str | None
    """None for a picture that stands by itself."""
    faces: list[list[NamedFile]]

    @classmethod
    def alone(cls, file: NamedFile) -> Workpiece:
        """A workpiece that one picture shows."""
        return cls(None, [[file]])

    @property
    def files(self) -> list[NamedFile]:
        """All its pictures."""
        return [file for face in self.faces for file in face]


class Inspected(NamedTuple):
    """A result, and the picture that it refers to if that could be read."""

    result: Result
    picture: Picture | None


@dataclass(frozen=True)
class ThresholdChart:
    """A model's thresholds, and named sets of scores to show them against."""

    review_above: float | None = None
    fail_above: float | None = None
    scores: Mapping[str, list[float]] = field(default_factory=dict)


class Trial(NamedTuple):
    """What other thresholds would do."""

    before: list[Result]
    after: list[Result]
    """The same results, as the thresholds in use and the others would judge them."""
    training: list[Compared]
    cautions: list[str]


class Inspector[OptionsT: Options](Protocol):
    """A trained model. It never changes, and threads may share it."""

    @property
    def job(self) -> Job:
        """What it inspects."""

    @property
    def kinds(self) -> Sequence[str]:
        """The kinds of defect that it finds, or the classes that it tells apart."""

    @property
    def digest(self) -> str:
        """The hash of the file that it was loaded from."""

    @property
    def usual(self) -> Ranges:
        """The brightness, focus and score of its training pictures."""

    @property
    def examples(self) -> Mapping[str, bytes]:
        """Small pictures of good parts, by the names that its results use."""

    def describe(self) -> Mapping[str, object]:
        """Say what it finds and how it was trained."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.flaw` file."""

    def check(self, options: OptionsT) -> None:
        """Refuse options that it cannot work with."""

    def warm_up(self, options: OptionsT) -> None:
        """Load and compile whatever the first picture would otherwise wait for."""

    def joins(self, options: OptionsT) -> bool:
        """Whether a workpiece comes to it in several pictures."""

    def group(self, files: Sequence[NamedFile], options: OptionsT) -> list[Workpiece]:
        """Sort pictures into the workpieces that they show."""

    def inspect_picture(self, picture: Picture, options: OptionsT) -> list[Inspected]:
        """Like `inspect_workpiece`, for a picture that comes from a camera and has no file."""

    def inspect_workpiece(self, workpiece: Workpiece, options: OptionsT) -> list[Inspected]:
        """Give a result for each face, or for each of the boards in one picture, side by side.

        A bad picture gets a `Failure`, and raises nothing.
        """

    def follow(self, name: str, options: OptionsT, *, line_scan: bool = False) -> Follower:
        """Give what finds each workpiece in the stream called `name`.

        With `line_scan`, the frames abut, and do not overlap.
        """

    def inspect_passage(self, passage: Passage, options: OptionsT) -> list[Inspected]:
        """Give a result for each workpiece in what a follower gave, in its picture's pixels.

        A bad picture gets a `Failure`, and raises nothing.
        """

    def threshold_chart(self, recent: Sequence[Result], options: OptionsT) -> ThresholdChart:
        """Give its thresholds, beside the scores of training and of `recent` results."""

    def try_thresholds(
        self, wanted: ThresholdChart, recent: Sequence[Result], options: OptionsT
    ) -> Trial:
        """Judge `recent` results again from their scores, or refuse as `with_thresholds` would."""

    def with_thresholds(self, wanted: ThresholdChart, options: OptionsT) -> Self:
        """Give the same model with other thresholds."""

    def retrain(self, lesson: Lesson, progress: Progress) -> Retrained:
        """Follow its recipe again, with corrections added, and save the new model."""


def inspect_safely(
    name: str, read: Callable[[], Picture], judge: Callable[[Picture], Sequence[Result]]
) -> list[Inspected]:
    """Read a picture and judge all that it shows. If either step fails, the result says why."""
    picture = attempt(name, read)
    if isinstance(picture, Failure):
        return [Inspected(picture, None)]
    results = attempt(name, partial(judge, picture))
    if isinstance(results, Failure):
        results = [replace(results, bit_depth=picture.bit_depth)]
    return [Inspected(result, picture) for result in results]
