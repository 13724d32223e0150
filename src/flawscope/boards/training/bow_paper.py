"""Training `bow-paper` from 100 knots and 100 clear regions.

What the paper leaves open is chosen on the training boards.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from flawscope.boards.detectors.bow.published import (
    Learned,
    PaperDetector,
    describe_regions,
    find_candidates,
    wood_grey,
)
from flawscope.boards.geometry.face import Face
from flawscope.boards.training.examples import Example, random_regions
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, track
from flawscope.core.results import is_knot
from flawscope.features.visual_words.dictionary import VisualWords

SIZES = (10, 15, 25, 35, 50)
"""The sizes of dictionary that are tried, in words."""

_REGIONS = 100
"""Of knots, and as many of clear wood, as in the paper."""
_FEWEST_REGIONS = 5
_MOST_PICTURES = 300
_SLOPES = (2, 4, 8, 16)
_RADII = (1, 2, 3, 4)
_SLOPE_AND_RADIUS_FOR_CROPS = (4, 2)
_FOUND_IOU = 0.1
_COST_OF_A_CANDIDATE = 0.03
"""About the share of clear candidates that the classifier takes for knots."""


def train_published(
    examples: Sequence[Example], kinds: list[str], *, words: int | None, progress: Progress
) -> PaperDetector:
    """Train the method. Without `words`, cross-validation chooses the dictionary's size."""
    rng = np.random.default_rng(0)
    examples = [examples[i] for i in rng.permutation(len(examples))[:_MOST_PICTURES]]
    faces = [example.face() for example in examples]
    greys = [wood_grey(face) for face in faces]
    kind_is_knot = np.array([is_knot(kind) for kind in kinds])
    labels = [
        box_ops.transform(example.working_boxes[kind_is_knot[example.kinds]], face.from_picture)
        for example, face in zip(examples, faces, strict=True)
    ]
    if examples[0].is_crop:
        slope, radius = _SLOPE_AND_RADIUS_FOR_CROPS
    else:
        slope, radius = _best_slope_and_radius(greys, labels, progress)

    clear_boxes = [
        _clear_boxes(example, face, grey, knot_boxes, slope=slope, radius=radius)
        for example, face, grey, knot_boxes in zip(examples, faces, greys, labels, strict=True)
    ]
    clear = _sample_regions(faces, clear_boxes, "clear wood", rng)
    knots = _sample_regions(faces, labels, "knots", rng)
    regions = clear + knots
    truth = [False] * len(clear) + [True] * len(knots)
    described = [
        describe_regions(face.pixels, box[None])[0]
        for face, box in track(regions, len(regions), "Describing regions", progress)
    ]

    sizes = [words] if words else SIZES
    fits = [_fit(described, truth, size) for size in sizes]
    _, dictionary, svm = max(fits, key=lambda fit: fit[0])
    bias = np.array(svm.intercept_[0])
    learned = Learned(np.array(slope), np.array(radius), dictionary, svm.coef_[0], bias)
    return PaperDetector(["knot"], learned)


def _best_slope_and_radius(
    greys: list[Pixels], labels: list[Boxes], progress: Progress
) -> tuple[int, int]:
    """Choose the slope and radius whose candidates would give the best F1."""
    options = list(product(_SLOPES, _RADII))
    merits = []
    for slope, radius in track(options, len(options), "Choosing the stretch", progress):
        found = [find_candidates(grey, slope=slope, radius=radius) for grey in greys]
        overlaps = np.concatenate(
            [box_ops.iou(*pair).max(axis=1, initial=0) for pair in zip(labels, found, strict=True)]
        )
        hits = (overlaps >= _FOUND_IOU).sum()
        false_alarms = _COST_OF_A_CANDIDATE * sum(map(len, found))
        merits.append(hits / (hits + len(overlaps) + false_alarms))
    return options[int(np.argmax(merits))]


def _clear_boxes(
    example: Example, face: Face, grey: Pixels, knots: Boxes, *, slope: int, radius: int
) -> Boxes:
    """Return an example's candidates that touch no knot."""
    if example.is_crop:
        height, width = grey.shape
        boxes = np.array([[0, 0, width, height]])
    else:
        boxes = find_candidates(grey, slope=slope, radius=radius)
        if len(boxes) <= len(knots):  # the wood is too even to give false candidates
            boxes = random_regions(example, face, 2)
    return boxes[box_ops.iou(boxes, knots).max(axis=1, initial=0) == 0]


def _sample_regions(
    faces: list[Face], boxes_per_face: list[Boxes], name: str, rng: np.random.Generator
) -> list[tuple[Face, Array]]:
    """Draw as many of the boxes as the paper used, each with its face."""
    regions = [
        (face, box) for face, boxes in zip(faces, boxes_per_face, strict=True) for box in boxes
    ]
    if len(regions) < _FEWEST_REGIONS:
        raise FlawscopeError(f"there are too few regions of {name} to learn from; add pictures")
    return [regions[i] for i in rng.permutation(len(regions))[:_REGIONS]]


def _fit(described: list[Array], truth: list[bool], size: int) -> tuple[float, Array, SVC]:
    """Return the cross-validated accuracy, the dictionary and the SVM for one size."""
    dictionary = VisualWords(min(size, sum(map(len, described)))).fit(described)
    search = GridSearchCV(SVC(kernel="linear"), {"C": [1, 10, 100, 1000]})
    search.fit(dictionary.transform(described), truth)
    return search.best_score_, dictionary.words_, search.best_estimator_
