"""Training `bow-paper` from 100 knots and 100 clear regions.

What the paper leaves open is chosen on the training boards.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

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

WORDS = 25
"""The size of dictionary that did best in the paper."""
REGIONS = 100
"""Of knots, and as many of clear wood, as in the paper."""

_FEWEST_REGIONS = 5
_PICTURES_FOR_THE_STRETCH = 300
_SLOPES = (2, 4, 8, 16)
_RADII = (1, 2, 3, 4)
_SLOPE_AND_RADIUS_FOR_CROPS = (4, 2)
_FOUND_IOU = 0.1
_COST_OF_A_CANDIDATE = 0.03
"""What a candidate counts against a stretch, as a share of a false alarm."""
_PLAIN_REGIONS_PER_PICTURE = 4
_SVM_COSTS = (1, 10, 100, 1000)


class _Picture(NamedTuple):
    """An example's face, with the boxes of its knots on it."""

    example: Example
    face: Face
    knots: Boxes


class _Region(NamedTuple):
    pixels: Pixels
    """Of the whole face."""
    box: Array


def train_published(
    examples: Sequence[Example], kinds: list[str], *, words: int | None, progress: Progress
) -> PaperDetector:
    """Train the method, on regions that are drawn from all of `examples`."""
    rng = np.random.default_rng(0)
    examples = [examples[i] for i in rng.permutation(len(examples))]
    picture_of = partial(_picture, kind_is_knot=np.array([is_knot(kind) for kind in kinds]))
    draw = partial(_draw_regions, examples, picture_of, rng=rng)

    knots = draw(lambda picture: picture.knots, REGIONS)
    if examples[0].is_crop:
        slope, radius = _SLOPE_AND_RADIUS_FOR_CROPS
        clear = draw(_clear_crop, REGIONS)
    else:
        some = [picture_of(example) for example in examples[:_PICTURES_FOR_THE_STRETCH]]
        slope, radius = _best_slope_and_radius(some, progress)
        clear = draw(partial(_false_candidates, slope=slope, radius=radius), REGIONS)
        if len(clear) < len(knots):  # the wood is too even to give enough false candidates
            clear += draw(_plain_wood, len(knots) - len(clear))
    for name, regions in (("knots", knots), ("clear wood", clear)):
        if len(regions) < _FEWEST_REGIONS:
            raise FlawscopeError(f"there are too few regions of {name} to learn from; add pictures")

    regions = clear + knots
    described = [
        describe_regions(pixels, box[None])[0]
        for pixels, box in track(regions, len(regions), "Describing regions", progress)
    ]
    truth = [False] * len(clear) + [True] * len(knots)
    dictionary, svm = _fit(described, truth, words or WORDS)
    bias = np.array(svm.intercept_[0])
    learned = Learned(np.array(slope), np.array(radius), dictionary, svm.coef_[0], bias)
    return PaperDetector(["knot"], learned)


def _picture(example: Example, *, kind_is_knot: Array) -> _Picture:
    face = example.face()
    knots = example.working_boxes[kind_is_knot[example.kinds]]
    return _Picture(example, face, box_ops.transform(knots, face.from_picture))


def _best_slope_and_radius(pictures: list[_Picture], progress: Progress) -> tuple[int, int]:
    """Choose the slope and radius whose candidates would give the best F1."""
    greys = [wood_grey(picture.face) for picture in pictures]
    labels = [picture.knots for picture in pictures]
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


def _draw_regions(
    examples: Sequence[Example],
    picture_of: Callable[[Example], _Picture],
    boxes_of: Callable[[_Picture], Boxes],
    count: int,
    *,
    rng: np.random.Generator,
) -> list[_Region]:
    """Take up to `count` regions, each from a picture of its own as far as the pictures go."""
    firsts: list[_Region] = []
    others: list[_Region] = []
    for picture in map(picture_of, examples):
        regions = [_Region(picture.face.pixels, box) for box in rng.permutation(boxes_of(picture))]
        firsts += regions[:1]
        others += regions[1:]
        if len(firsts) == count:
            break
    return firsts + [others[i] for i in rng.permutation(len(others))[: count - len(firsts)]]


def _false_candidates(picture: _Picture, *, slope: int, radius: int) -> Boxes:
    candidates = find_candidates(wood_grey(picture.face), slope=slope, radius=radius)
    return _clear_of_knots(candidates, picture)


def _plain_wood(picture: _Picture) -> Boxes:
    anywhere = random_regions(picture.example, picture.face, _PLAIN_REGIONS_PER_PICTURE)
    return _clear_of_knots(anywhere, picture)


def _clear_crop(picture: _Picture) -> Boxes:
    height, width = picture.face.pixels.shape[:2]
    return _clear_of_knots(np.array([[0, 0, width, height]]), picture)


def _clear_of_knots(boxes: Boxes, picture: _Picture) -> Boxes:
    return boxes[box_ops.iou(boxes, picture.knots).max(axis=1, initial=0) == 0]


def _fit(described: list[Array], truth: list[bool], words: int) -> tuple[Array, SVC]:
    """Make the dictionary from every descriptor, and fit the SVM with a cross-validated C."""
    descriptors = sum(map(len, described))
    if not descriptors:
        raise FlawscopeError("SURF finds nothing in the regions; check `mm_per_px` and the focus")
    dictionary = VisualWords(words, sample=descriptors).fit(described)
    search = GridSearchCV(SVC(kernel="linear"), {"C": _SVM_COSTS})
    search.fit(dictionary.transform(described), truth)
    return dictionary.words_, search.best_estimator_
