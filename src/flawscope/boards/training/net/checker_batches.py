"""Training batches for the checker: close-ups of defects and of the finder's false alarms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flawscope.boards.detectors.net import checking, layout
from flawscope.boards.geometry import closeups
from flawscope.boards.training.examples import Example
from flawscope.boards.training.net.batches import cumulative_shares, label_odds
from flawscope.boards.training.net.lighting import relight
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes
from flawscope.core.outlines import RAY_COUNT, to_radii

_BATCH_SIZE = 96
_NO_DEFECT = -1
_NO_RADII = np.zeros(RAY_COUNT)
_MIRRORED_RAYS = (np.array([[RAY_COUNT // 2], [0]]) - np.arange(RAY_COUNT)) % RAY_COUNT
"""The ray that each becomes in a flip of x, and in one of y."""
_WRONG_IOU = 0.12
_RIGHT_IOU = 2 * _WRONG_IOU
"""A proposal whose overlap with a label lies between these two is unclear, and is left out."""
_THINNEST = 1.5
"""In working pixels. A box no thicker than this is left out."""
_RARITY_POWER = 0.3
"""A defect's odds fall with its kind's count to this power, so rare kinds are drawn more often."""
_FALSE_ALARMS_PER_DEFECT = 0.45
_ENOUGH_FALSE_ALARMS = 200
"""With fewer than this, false alarms are drawn less often in proportion."""


class _Subject(NamedTuple):
    """A box to show the checker, and the right answer. Both boxes are in working pixels."""

    example: Example
    shown_box: Array
    true_box: Array
    kind: int
    radii: Array
    """Its outline within the true box; zeros if that is not known."""


class CloseUps:
    """An endless source of batches, each fixed by its step.

    Boxes made from labels vary without end, which keeps the checker from learning its examples by
    heart, but they give the label's size away. So it ends on the finder's `own` boxes.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        proposals: Sequence[Boxes],
        forms: Array,
        *,
        own: bool,
        hardship: float,
    ) -> None:
        """`proposals` are in each example's working pixels. `hardship` is as for `Crops`."""
        self._own = own
        self._hardship = hardship
        self._subjects: list[_Subject] = []
        for example, proposed in zip(examples, proposals, strict=True):
            self._subjects += _subjects(example, proposed, forms, own=own)
        weights = _weights(self._subjects, hardship)
        self._odds = cumulative_shares(weights) if weights.any() else None

    def __bool__(self) -> bool:
        return self._odds is not None

    def batch(self, step: int) -> tuple[Array, ...]:
        """Return inputs, kinds, each edge's shift, the true sides in that unit, and the radii."""
        assert self._odds is not None
        rng = np.random.default_rng([self._own, step])
        drawn = [self._subjects[i] for i in np.searchsorted(self._odds, rng.random(_BATCH_SIZE))]
        examples = [subject.example for subject in drawn]
        kinds = np.array([subject.kind for subject in drawn])

        shown = _disturb(rng, np.array([subject.shown_box for subject in drawn]), own=self._own)
        zoom_xy = _random_zooms(rng, own=self._own)
        shown = shown * np.tile(zoom_xy, 2)
        true = np.array([subject.true_box for subject in drawn]) * np.tile(zoom_xy, 2)
        windows = closeups.windows(shown)
        to_edge_units = np.tile(windows[:, [0, 1], [0, 1]], 2) / checking.EDGE_UNIT
        shifts = (true - shown) * to_edge_units
        true_sides = np.tile(box_ops.sides(true), 2) * to_edge_units

        # A flip swaps the two edges on its axis, and reverses their shifts.
        flipped_xy = rng.random(zoom_xy.shape) < 0.5
        shifts = np.where(np.tile(flipped_xy, 2), -shifts[:, [2, 3, 0, 1]], shifts)
        windows[flipped_xy] = (0, 0, closeups.SIDE) - windows[flipped_xy]
        radii = np.array([subject.radii for subject in drawn], np.float32)
        for flipped, mirrored_rays in zip(flipped_xy.T, _MIRRORED_RAYS, strict=True):
            radii[flipped] = radii[flipped][:, mirrored_rays]

        # The windows start from zoomed working pixels, but must cut from the examples' own.
        windows[:, :, :2] *= (zoom_xy * [example.to_working for example in examples])[:, None]
        crops = closeups.cut((example.pixels for example in examples), windows)
        inputs = [
            relight(rng, crop, example.colour, self._hardship)
            for crop, example in zip(crops, examples, strict=True)
        ]
        shifts, true_sides = shifts.astype(np.float32), true_sides.astype(np.float32)
        return np.stack(inputs), kinds, shifts, true_sides, radii


def _subjects(example: Example, proposed: Boxes, forms: Array, *, own: bool) -> list[_Subject]:
    """List an example's defects and false alarms that suit a close-up."""
    has_a_box = np.flatnonzero(forms[example.kinds] != layout.AREA)
    labels, kinds = example.working_boxes[has_a_box], example.kinds[has_a_box]
    radii = [_radii(example, number, forms) for number in has_a_box.tolist()]
    overlaps = box_ops.iou(proposed, labels)
    best_overlap = overlaps.max(axis=1, initial=0)
    if own:
        subjects = []
        for i in np.flatnonzero(best_overlap > _RIGHT_IOU):
            label = overlaps[i].argmax()
            answer = (labels[label], kinds[label], radii[label])
            subjects.append(_Subject(example, proposed[i], *answer))
    else:
        subjects = [_Subject(example, box, box, kinds[i], radii[i]) for i, box in enumerate(labels)]
    false_alarms = proposed[best_overlap <= _WRONG_IOU]
    subjects += [_Subject(example, box, box, _NO_DEFECT, _NO_RADII) for box in false_alarms]
    return [
        subject
        for subject in subjects
        if box_ops.sides(subject.true_box[None]).min() > _THINNEST
        and checking.fits(subject.shown_box[None])[0]
    ]


def _radii(example: Example, number: int, forms: Array) -> Array:
    outline = example.outlines[number]
    if outline is None or forms[example.kinds[number]] != layout.SPOT:
        return _NO_RADII
    return to_radii(outline, example.boxes[number])


def _weights(subjects: Sequence[_Subject], hardship: float) -> Array:
    """Say how often each subject is drawn."""
    kinds = np.array([subject.kind for subject in subjects], int)
    is_defect = kinds != _NO_DEFECT
    sorts = 2 * (kinds + 1) + np.array([subject.example.is_painted for subject in subjects], int)
    weights = np.bincount(sorts)[sorts] ** -_RARITY_POWER
    weights *= [label_odds(one.example, one.true_box[None], hardship)[0] for one in subjects]
    all_false_alarms = _FALSE_ALARMS_PER_DEFECT * weights[is_defect].sum()
    weights[~is_defect] = all_false_alarms / max((~is_defect).sum(), _ENOUGH_FALSE_ALARMS)
    return weights


def _disturb(rng: np.random.Generator, boxes: Boxes, *, own: bool) -> Boxes:
    """Move and resize boxes at random; less so the finder's `own`, which have its errors."""
    sides = np.abs(box_ops.sides(boxes))
    # A streak's ends are less sure than its sides.
    is_long_side = sides > 3 * sides[:, ::-1]
    doubt = np.where(is_long_side, 1.6, 1) * rng.uniform(0.4, 1.4, (len(boxes), 1))
    if own:
        doubt *= 0.35
    centres = box_ops.centres(boxes) + sides * rng.normal(0, 0.08 * doubt)
    growth = np.exp(rng.normal(0, 0.17 * doubt))
    return box_ops.from_centres(centres, sides * growth)


def _random_zooms(rng: np.random.Generator, *, own: bool) -> Array:
    """Draw a zoom along x and y for each close-up of a batch."""
    log_zoom = rng.normal(0, 0.15, (_BATCH_SIZE, 1))
    log_stretch_xy = rng.normal(0, 0.08, (_BATCH_SIZE, 2))
    spread = 0.4 if own else 1.0
    return np.exp(spread * (log_zoom + log_stretch_xy))
