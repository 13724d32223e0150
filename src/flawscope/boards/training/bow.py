"""Training the `bow` method. The candidates that are no knots are its hard negatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import LinearSVC

from flawscope.boards.detectors.bow import description
from flawscope.boards.detectors.bow.candidates import find_candidates
from flawscope.boards.detectors.bow.detector import KINDS, BowDetector, Learned
from flawscope.boards.training.examples import Example, random_regions
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes, Pixels
from flawscope.core.classifiers import Linear, fitted
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, track
from flawscope.core.results import is_knot
from flawscope.core.threads import parallel_map
from flawscope.features.visual_words.dictionary import VisualWords

WORDS = 200

_KNOT_IOU, _CLEAR_IOU = 0.2, 0.02
_MOST_ROWS = 24_000
_FEWEST = 5
_MIRRORS = ((1, 1), (-1, 1), (1, -1), (-1, -1))


class _Candidates(NamedTuple):
    crops: Pixels
    boxes: Boxes
    facts: Array
    kinds: Array
    """-1 for clear wood."""
    fixes: Array
    """The shift and the log growth that give the label's box."""


def train_bow(
    examples: Sequence[Example], kinds: list[str], *, words: int, context: float, progress: Progress
) -> BowDetector:
    """Learn the knots among `kinds`. `context` is how much of their surroundings is looked at."""
    knots = [kind for kind in kinds if is_knot(kind)]
    numbers = np.array([knots.index(kind) if kind in knots else -1 for kind in kinds])
    gathered = parallel_map(lambda example: _gather(example, numbers, context), examples)
    lots = list(track(gathered, len(examples), "Finding candidates", progress))
    found = _Candidates(*map(np.concatenate, zip(*lots, strict=True)))
    pictures = np.repeat(np.arange(len(lots)), [len(lot.kinds) for lot in lots])
    for name, side in (("knots", found.kinds >= 0), ("clear wood", found.kinds < 0)):
        if len(set(pictures[side])) < _FEWEST:
            raise FlawscopeError(f"too few pictures show {name} to learn from; add more of them")

    rng = np.random.default_rng(0)
    order = rng.permutation(len(pictures))[:_MOST_ROWS]
    sample = description.descriptors(found.crops[order[:2000]])
    dictionary = VisualWords(min(words, len(sample))).fit(list(sample)).words_

    # Few boards go further when they are also seen in a mirror.
    mirrors = _MIRRORS[: _MOST_ROWS // len(order)]
    jobs = [(some, m) for m in mirrors for some in np.array_split(order, len(order) // 500 + 1)]

    def vectors(job: tuple[Array, tuple[int, int]]) -> Array:
        some, (across, along) = job
        crops = found.crops[some, ::along, ::across]
        return description.vectors(dictionary, crops, found.boxes[some], found.facts[some])

    x = np.concatenate(
        list(track(parallel_map(vectors, jobs), len(jobs), "Counting words", progress))
    )
    labels, groups = (np.tile(column[order], len(mirrors)) for column in (found.kinds, pictures))
    fixes = np.concatenate([found.fixes[order] * (*mirror, 1, 1) for mirror in mirrors])
    progress("Fitting the SVM", 0)
    weights, bias = _fit(x, labels, fixes, groups, len(knots))
    progress("Fitting the SVM", 1)
    return BowDetector(knots, Learned(np.array(context), dictionary, weights, bias))


def _gather(example: Example, numbers: Array, context: float) -> _Candidates:
    face = example.face()
    boxes, facts = find_candidates(face)
    kinds = numbers[example.kinds]
    labels = geometry.transform(example.working_boxes[kinds >= 0], face.from_picture)
    kinds = np.append(kinds[kinds >= 0], -1)
    if not example.is_crop:
        boxes = np.vstack([boxes, random_regions(example, face, 1)])
        facts = np.vstack([facts, (0, 0.7)])
    else:  # the crop itself is the region, as in the paper
        whole = np.array([[0.0, 0, *face.pixels.shape[1::-1]]])
        boxes, facts = np.vstack([boxes, whole]), np.vstack([facts, (0, 0.7)])
    overlaps = np.column_stack([geometry.iou(boxes, labels), np.full(len(boxes), _CLEAR_IOU)])
    best = overlaps.argmax(axis=1)
    plain = (best == len(labels)) | (overlaps.max(axis=1) >= _KNOT_IOU)
    boxes, facts, best = boxes[plain], facts[plain], best[plain]
    wanted, sides = np.vstack([labels, (0, 0, 1, 1)])[best], geometry.sides(boxes)
    shifts = (geometry.centres(wanted) - geometry.centres(boxes)) / sides
    fixes = np.hstack([shifts, np.log(geometry.sides(wanted) / sides)])
    return _Candidates(
        description.cut_out(face.balanced(), boxes, context), boxes, facts, kinds[best], fixes
    )


def _fit(x: Array, labels: Array, fixes: Array, groups: Array, kinds: int) -> tuple[Array, Array]:
    """A linear SVM, calibrated on held-out margins; a box regression; and the kinds."""
    # Histograms are left uncentred, as the SVM's memory grows with what is not zero.
    centre, knot = x.mean(axis=0) * (np.count_nonzero(x, axis=0) > len(x) / 2), labels >= 0
    x -= centre
    svm = LinearSVC(C=0.03, tol=1e-3)
    margins = cross_val_predict(
        svm, x, knot, groups=groups, cv=GroupKFold(3), method="decision_function"
    )
    platt = fitted(LogisticRegression(), margins[:, None], knot)
    fitted(svm, x, knot)
    boxes = Ridge(alpha=10).fit(x[knot], fixes[knot])
    weights, bias = np.zeros((x.shape[1], KINDS + kinds)), np.zeros(KINDS + kinds)
    weights[:, :KINDS] = np.vstack([svm.coef_ * platt.coef_, boxes.coef_]).T
    bias[:KINDS] = *(svm.intercept_ * platt.coef_[0] + platt.intercept_), *boxes.intercept_
    if len(set(labels[knot])) > 1:
        naming = Linear.fit(x[knot], labels[knot], kinds, strength=0.003, balanced=False)
        weights[:, KINDS:], bias[KINDS:] = naming.weights, naming(np.zeros(x.shape[1]))
    else:
        bias[KINDS + labels[knot][0]] = 30
    return weights.astype(np.float32), (bias - centre @ weights).astype(np.float32)
