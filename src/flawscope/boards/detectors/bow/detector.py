"""The `bow` method: the paper's stages, each made to work on real boards."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from flawscope.boards.detectors.bow import description
from flawscope.boards.detectors.bow.candidates import DEPTHS, darkness, find_candidates
from flawscope.boards.detectors.detector import Detections
from flawscope.boards.geometry.face import Face
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Pixels, sigmoid, softmax
from flawscope.core.errors import FlawscopeError
from flawscope.core.outlines import from_radii
from flawscope.core.threads import one_blas_thread, parallel_map
from flawscope.io.modelfile import ModelFile

SCORE, SHIFT, GROWTH, KINDS = 0, slice(1, 3), slice(3, 5), 5
"""The columns of an answer. A box's shift is in its own sides, and its growth is a logarithm."""

_CANDIDATES_AT_ONCE = 128
_MOST_LOG_GROWTH = 1.5
_SAME_KNOT_OVERLAP = 0.35
"""Two knots are one if they share more than this part of the smaller box."""


class Learned(NamedTuple):
    """The dictionary, and one linear map to the columns named above."""

    context: Array
    words: Array
    weights: Array
    bias: Array


@dataclass
class BowDetector:
    """The `bow` method, which implements `Detector`."""

    kinds: list[str]
    learned: Learned
    method: str = "bow"

    def candidates(self, face: Face) -> Boxes:
        """Return the regions that the classifier is shown."""
        return find_candidates(face)[0]

    def stages(self, face: Face) -> dict[str, Pixels]:
        """Draw the counterpart of the paper's Figure 1."""
        ratio = darkness(face)
        grey_step = np.uint8(255 // len(DEPTHS))
        depths = sum((ratio < 255 * depth) * grey_step for depth in DEPTHS)
        return {"over the wood along the grain": ratio, "at three depths": np.asarray(depths)}

    def detect(self, face: Face, min_score: float) -> Detections:
        boxes, facts = find_candidates(face)
        pixels = face.balanced()

        def judge_batch(start: int) -> Detections:
            batch = slice(start, start + _CANDIDATES_AT_ONCE)
            return self._judge(pixels, boxes[batch], facts[batch])

        with one_blas_thread():
            starts = range(0, len(boxes), _CANDIDATES_AT_ONCE)
            found = Detections.join(list(parallel_map(judge_batch, starts)))
        found = found.take(found.scores >= min_score)
        return found.take(box_ops.suppress(found.boxes, found.scores, overlap=_SAME_KNOT_OVERLAP))

    def _judge(self, balanced: Pixels, boxes: Boxes, facts: Array) -> Detections:
        """Score the candidates, refine their boxes and name their kinds."""
        crops = description.cut_out(balanced, boxes, float(self.learned.context))
        vectors = description.vectors(self.learned.words, crops, boxes, facts)
        answers = vectors @ self.learned.weights + self.learned.bias

        sides = box_ops.sides(boxes)
        centres = box_ops.centres(boxes) + sides * answers[:, SHIFT]
        growth = np.exp(np.clip(answers[:, GROWTH], -_MOST_LOG_GROWTH, _MOST_LOG_GROWTH))
        kind_shares = softmax(answers[:, KINDS:], axis=1)
        refined = box_ops.from_centres(centres, sides * growth)
        return Detections(
            boxes=refined,
            scores=sigmoid(answers[:, SCORE]),
            kinds=kind_shares.argmax(axis=1),
            kind_scores=kind_shares.max(axis=1),
            outlines=from_radii(refined),
        )

    def store(self, file: ModelFile) -> None:
        file.put("bow", self.learned)

    @classmethod
    def restore(cls, file: ModelFile, kinds: list[str]) -> Self:
        """Read back the detector that `store` put into `file`, checking its arrays' shapes."""
        words = file.array("bow/words", None, description.DIMENSIONS)
        context = file.number("bow/context", 0, 4)
        if not len(words):
            raise FlawscopeError("its dictionary is empty")
        # Describing a blank candidate tells how long the vectors are.
        box = np.array([[0.0, 0, 9, 9]])
        crop = description.cut_out(np.zeros((9, 9, 3), np.uint8), box, context)
        vector_length = description.vectors(words, crop, box, np.zeros((1, 2))).shape[1]
        bias = file.array("bow/bias", KINDS + len(kinds))
        file.array("bow/weights", vector_length, len(bias))
        return cls(kinds, file.take("bow", Learned))
