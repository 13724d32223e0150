"""Training `bow-paper` from 100 knots and 100 clear regions. What the paper leaves open is chosen
on the training boards."""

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
from flawscope.boards.training.examples import Example, random_regions
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes, Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, track
from flawscope.core.results import is_knot
from flawscope.features.visual_words.dictionary import VisualWords

SIZES = (10, 15, 25, 35, 50)

_REGIONS = 100
_PICTURES = 300
_SLOPES, _RADII = (2, 4, 8, 16), (1, 2, 3, 4)
_COST_OF_A_CANDIDATE = 0.03
"""About the share of clear candidates that the classifier takes for knots."""


def train_published(
    examples: Sequence[Example], kinds: list[str], *, words: int | None, progress: Progress
) -> PaperDetector:
    """Without `words`, the dictionary's size is chosen by cross-validation on the regions."""
    rng = np.random.default_rng(0)
    some = [examples[i] for i in rng.permutation(len(examples))[:_PICTURES]]
    faces, knot = [example.face() for example in some], np.array([*map(is_knot, kinds)])
    labels = [
        geometry.transform(example.working_boxes[knot[example.kinds]], face.from_picture)
        for example, face in zip(some, faces, strict=True)
    ]
    greys = [wood_grey(face) for face in faces]
    slope, radius = (4, 2) if some[0].is_crop else _best_candidates(greys, labels, progress)

    knots = [(i, box) for i, boxes in enumerate(labels) for box in boxes]
    clear = []
    for i, (grey, boxes) in enumerate(zip(greys, labels, strict=True)):
        whole = np.array([[0, 0, *grey.shape[::-1]]])
        found = whole if some[i].is_crop else find_candidates(grey, slope=slope, radius=radius)
        if not some[i].is_crop and len(found) <= len(
            boxes
        ):  # wood too even to give false candidates
            found = random_regions(some[i], faces[i], 2)
        clear += [(i, box) for box in found[geometry.iou(found, boxes).max(axis=1, initial=0) == 0]]
    regions, truth = [], []
    for name, side in (("clear wood", clear), ("knots", knots)):
        if len(side) < 5:
            raise FlawscopeError(f"there are too few regions of {name} to learn from; add pictures")
        regions += [side[k] for k in rng.permutation(len(side))[:_REGIONS]]
        truth += [side is knots] * min(len(side), _REGIONS)
    described = [
        describe_regions(faces[i].pixels, box[None])[0]
        for i, box in track(regions, len(regions), "Describing regions", progress)
    ]

    fits = [_fit(described, truth, size) for size in ([words] if words else SIZES)]
    _, dictionary, svm = max(fits, key=lambda fit: fit[0])
    learned = (
        np.array(slope),
        np.array(radius),
        dictionary,
        svm.coef_[0],
        np.array(svm.intercept_[0]),
    )
    return PaperDetector(["knot"], Learned(*learned))


def _best_candidates(
    greys: list[Pixels], labels: list[Boxes], progress: Progress
) -> tuple[int, int]:
    """The slope and radius whose candidates would give the best F1."""
    options, merits = list(product(_SLOPES, _RADII)), []
    for slope, radius in track(options, len(options), "Choosing the stretch", progress):
        found = [find_candidates(grey, slope=slope, radius=radius) for grey in greys]
        overlaps = [
            geometry.iou(*pair).max(axis=1, initial=0) for pair in zip(labels, found, strict=True)
        ]
        hits = np.concatenate(overlaps) >= 0.1
        merits.append(
            hits.sum() / (hits.sum() + len(hits) + _COST_OF_A_CANDIDATE * sum(map(len, found)))
        )
    return options[int(np.argmax(merits))]


def _fit(described: list[Array], truth: list[bool], size: int) -> tuple[float, Array, SVC]:
    dictionary = VisualWords(min(size, sum(map(len, described)))).fit(described)
    search = GridSearchCV(SVC(kernel="linear"), {"C": [1, 10, 100, 1000]})
    search.fit(dictionary.transform(described), truth)
    return search.best_score_, dictionary.words_, search.best_estimator_
