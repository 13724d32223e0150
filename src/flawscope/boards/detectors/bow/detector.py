"""The `bow` method: the paper's stages, each made to work on real boards."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from flawscope.boards.detectors.bow import description
from flawscope.boards.detectors.bow.candidates import DEPTHS, darkness, find_candidates
from flawscope.boards.detectors.detector import Detections
from flawscope.boards.geometry.face import Face
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes, Pixels, sigmoid, softmax
from flawscope.core.errors import FlawscopeError
from flawscope.core.threads import one_blas_thread, parallel_map
from flawscope.io.modelfile import ModelFile

SCORE, SHIFT, GROWTH, KINDS = 0, slice(1, 3), slice(3, 5), 5

_AT_ONCE = 128


class Learned(NamedTuple):
    """The dictionary, and one linear map to the columns named above."""

    context: Array
    words: Array
    weights: Array
    bias: Array


@dataclass
class BowDetector:
    """Implements `Detector`."""

    kinds: list[str]
    learned: Learned
    method: str = "bow"

    def candidates(self, face: Face) -> Boxes:
        """The regions that the classifier is shown."""
        return find_candidates(face)[0]

    def stages(self, face: Face) -> dict[str, Pixels]:
        """The counterpart of the paper's Figure 1."""
        ratio = darkness(face)
        depths = sum((ratio < 255 * depth) * np.uint8(85) for depth in DEPTHS)
        return {"over the wood along the grain": ratio, "at three depths": np.asarray(depths)}

    def detect(self, face: Face, min_score: float) -> Detections:
        boxes, facts = find_candidates(face)
        pixels, learned = face.balanced(), self.learned

        def judge(start: int) -> Detections:
            some = slice(start, start + _AT_ONCE)
            crops = description.cut_out(pixels, boxes[some], float(learned.context))
            x = description.vectors(learned.words, crops, boxes[some], facts[some])
            answers = x @ learned.weights + learned.bias
            sides = geometry.sides(boxes[some])
            middle = geometry.centres(boxes[some]) + sides * answers[:, SHIFT]
            half = sides * np.exp(np.clip(answers[:, GROWTH], -1.5, 1.5)) / 2
            shares = softmax(answers[:, KINDS:], axis=1)
            refined = np.hstack([middle - half, middle + half])
            return Detections(refined, sigmoid(answers[:, SCORE]), shares.argmax(1), shares.max(1))

        with one_blas_thread():
            found = Detections.join(list(parallel_map(judge, range(0, len(boxes), _AT_ONCE))))
        found = found.take(found.scores >= min_score)
        return found.take(geometry.suppress(found.boxes, found.scores, overlap=0.35))

    def store(self, file: ModelFile) -> None:
        file.put("bow", self.learned)

    @classmethod
    def restore(cls, file: ModelFile, kinds: list[str]) -> Self:
        """The detector that `store` put into `file`."""
        words, context = (
            file.array("bow/words", None, description.DIMENSIONS),
            file.number("bow/context", 0, 4),
        )
        if not len(words):
            raise FlawscopeError("its dictionary is empty")
        box = np.array([[0.0, 0, 9, 9]])
        crop = description.cut_out(np.zeros((9, 9, 3), np.uint8), box, context)
        length = description.vectors(words, crop, box, np.zeros((1, 2))).shape[1]
        file.array("bow/weights", length, len(file.array("bow/bias", KINDS + len(kinds))))
        return cls(kinds, file.take("bow", Learned))
