"""What every way of finding defects on a board has in common."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from flawscope.boards.geometry.face import Face
from flawscope.core.arrays import Array, Boxes
from flawscope.core.outlines import RAY_COUNT
from flawscope.io.modelfile import ModelFile


class Detections(NamedTuple):
    """Defects as arrays. `kinds` index the detector's kinds."""

    boxes: Boxes
    scores: Array
    kinds: Array
    kind_scores: Array
    outlines: Array
    """(n, `RAY_COUNT`, 2)."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """All of `parts` in one."""
        no_outlines = np.zeros((0, RAY_COUNT, 2))
        nothing = cls(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int), np.zeros(0), no_outlines)
        return cls(*(np.concatenate(columns) for columns in zip(nothing, *parts, strict=True)))

    def take(self, which: Array) -> Self:
        """Those picked by a mask or by indices."""
        return type(self)(*(column[which] for column in self))


class Detector(Protocol):
    """A method of finding defects. Everything else is written once, above this."""

    method: str
    kinds: list[str]

    def detect(self, face: Face, min_score: float) -> Detections:
        """Defects in the face's pixels, with scores from `min_score` to 1."""

    def store(self, file: ModelFile) -> None:
        """Put all that was learned into `file`."""
