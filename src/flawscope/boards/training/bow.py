"""Training the `bow` method. The candidates that are no knots are its hard negatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import LinearSVC

from flawscope.boards.detectors.bow import description
from flawscope.boards.detectors.bow.candidates import find_candidates
from flawscope.boards.detectors.bow.detector import KINDS, SCORE, BowDetector, Learned
from flawscope.boards.training.examples import Example, random_regions
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Pixels
from flawscope.core.classifiers import Linear, fit_quietly
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, track
from flawscope.core.results import is_knot
from flawscope.core.threads import parallel_map
from flawscope.features.visual_words.dictionary import VisualWords

WORDS = 200

_KNOT_IOU = 0.2
_CLEAR_IOU = 0.02
"""A candidate whose overlap with a label lies between these two is unclear, and is left out."""
_CLEAR = -1
"""The kind of a candidate that is no knot."""
_ADDED_REGION_FACTS = (0, 0.7)
"""The depth's index and the fill that stand in for a region that was not found as a candidate."""
_FEWEST_PICTURES = 5
_MOST_ROWS = 24_000
"""The most vectors that are learned from, mirrored ones included."""
_DICTIONARY_CROPS = 2000
_CROPS_AT_ONCE = 500
_MIRRORS = ((1, 1), (-1, 1), (1, -1), (-1, -1))
"""Steps across and along the grain."""
_CERTAIN_LOGIT = 30


class _Candidates(NamedTuple):
    crops: Pixels
    boxes: Boxes
    facts: Array
    kinds: Array
    corrections: Array
    """The shift and the log growth that give the label's box."""


def train_bow(
    examples: Sequence[Example], kinds: list[str], *, words: int, context: float, progress: Progress
) -> BowDetector:
    """Learn the knots among `kinds`. `context` is how much of their surroundings is looked at."""
    knots = [kind for kind in kinds if is_knot(kind)]
    knot_numbers = np.array([knots.index(kind) if kind in knots else _CLEAR for kind in kinds])
    gathered = parallel_map(lambda example: _gather(example, knot_numbers, context), examples)
    per_picture = list(track(gathered, len(examples), "Finding candidates", progress))
    found = _Candidates(*(np.concatenate(column) for column in zip(*per_picture, strict=True)))
    pictures = np.repeat(np.arange(len(examples)), [len(some.kinds) for some in per_picture])
    for name, shown in (("knots", found.kinds != _CLEAR), ("clear wood", found.kinds == _CLEAR)):
        if len(set(pictures[shown])) < _FEWEST_PICTURES:
            raise FlawscopeError(f"too few pictures show {name} to learn from; add more of them")

    chosen = np.random.default_rng(0).permutation(len(pictures))[:_MOST_ROWS]
    sample = description.descriptors(found.crops[chosen[:_DICTIONARY_CROPS]])
    dictionary = VisualWords(min(words, len(sample))).fit(list(sample)).words_

    # Few boards go further when they are also seen in a mirror.
    mirrors = _MIRRORS[: _MOST_ROWS // len(chosen)]
    vectors = _mirrored_vectors(dictionary, found, chosen, mirrors, progress)
    labels = np.tile(found.kinds[chosen], len(mirrors))
    groups = np.tile(pictures[chosen], len(mirrors))
    corrections = np.concatenate(
        [found.corrections[chosen] * (across, along, 1, 1) for across, along in mirrors]
    )
    progress("Fitting the SVM", 0)
    weights, bias = _fit(vectors, labels, corrections, groups, len(knots))
    progress("Fitting the SVM", 1)
    return BowDetector(knots, Learned(np.array(context), dictionary, weights, bias))


def _gather(example: Example, knot_numbers: Array, context: float) -> _Candidates:
    """Find an example's candidates, and keep those that are plainly a knot or plainly clear."""
    face = example.face()
    kinds = knot_numbers[example.kinds]
    is_knot_label = kinds != _CLEAR
    labels = box_ops.transform(example.working_boxes[is_knot_label], face.from_picture)

    boxes, facts = find_candidates(face)
    if example.is_crop:  # the crop itself is the region, as in the paper
        height, width = face.pixels.shape[:2]
        added = np.array([[0.0, 0, width, height]])
    else:
        added = random_regions(example, face, 1)
    boxes = np.vstack([boxes, added])
    facts = np.vstack([facts, _ADDED_REGION_FACTS])

    # Clear wood is one more label, which every candidate overlaps by `_CLEAR_IOU`.
    overlaps = np.column_stack([box_ops.iou(boxes, labels), np.full(len(boxes), _CLEAR_IOU)])
    best = overlaps.argmax(axis=1)
    plain = (best == len(labels)) | (overlaps.max(axis=1) >= _KNOT_IOU)
    boxes, facts, best = boxes[plain], facts[plain], best[plain]
    true_kinds = np.append(kinds[is_knot_label], _CLEAR)[best]
    true_boxes = np.vstack([labels, (0, 0, 1, 1)])[best]

    sides = box_ops.sides(boxes)
    shifts = (box_ops.centres(true_boxes) - box_ops.centres(boxes)) / sides
    log_growths = np.log(box_ops.sides(true_boxes) / sides)
    crops = description.cut_out(face.balanced(), boxes, context)
    return _Candidates(crops, boxes, facts, true_kinds, np.hstack([shifts, log_growths]))


def _mirrored_vectors(
    dictionary: Array,
    found: _Candidates,
    chosen: Array,
    mirrors: Sequence[tuple[int, int]],
    progress: Progress,
) -> Array:
    """Describe all the `chosen` candidates in the first mirror, then all in the next, and so on."""

    def describe(job: tuple[Array, tuple[int, int]]) -> Array:
        batch, (across, along) = job
        crops = found.crops[batch, ::along, ::across]
        return description.vectors(dictionary, crops, found.boxes[batch], found.facts[batch])

    batches = np.array_split(chosen, len(chosen) // _CROPS_AT_ONCE + 1)
    jobs = [(batch, mirror) for mirror in mirrors for batch in batches]
    described = track(parallel_map(describe, jobs), len(jobs), "Counting words", progress)
    return np.concatenate(list(described))


def _fit(
    vectors: Array, labels: Array, corrections: Array, groups: Array, kind_count: int
) -> tuple[Array, Array]:
    """Fit the score, the box and the kind, and return the weights and bias of all three."""
    # Histograms are left uncentred, as the SVM's memory grows with what is not zero.
    is_dense = np.count_nonzero(vectors, axis=0) > len(vectors) / 2
    centre = vectors.mean(axis=0) * is_dense
    vectors -= centre
    knot = labels != _CLEAR
    weights = np.zeros((vectors.shape[1], KINDS + kind_count))
    bias = np.zeros(KINDS + kind_count)

    weights[:, SCORE], bias[SCORE] = _fit_calibrated_svm(vectors, knot, groups)
    ridge = Ridge(alpha=10).fit(vectors[knot], corrections[knot])
    box_columns = slice(SCORE + 1, KINDS)
    weights[:, box_columns], bias[box_columns] = ridge.coef_.T, ridge.intercept_
    if len(set(labels[knot])) > 1:
        naming = Linear.fit(vectors[knot], labels[knot], kind_count, strength=0.003, balanced=False)
        weights[:, KINDS:], bias[KINDS:] = naming.weights, naming(np.zeros(vectors.shape[1]))
    else:
        only_kind = labels[knot][0]
        bias[KINDS + only_kind] = _CERTAIN_LOGIT
    return weights.astype(np.float32), (bias - centre @ weights).astype(np.float32)


def _fit_calibrated_svm(vectors: Array, knot: Array, groups: Array) -> tuple[Array, float]:
    """Fit a linear SVM, and scale it to log odds by Platt's method on held-out margins."""
    svm = LinearSVC(C=0.03, tol=1e-3)
    margins = cross_val_predict(
        svm, vectors, knot, groups=groups, cv=GroupKFold(3), method="decision_function"
    )
    platt = fit_quietly(LogisticRegression(), margins[:, None], knot)
    fit_quietly(svm, vectors, knot)
    slope, offset = platt.coef_[0, 0], platt.intercept_[0]
    return svm.coef_[0] * slope, svm.intercept_[0] * slope + offset
