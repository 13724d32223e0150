"""A folder of parts, looked through once: its classes, groups, sizes and faults."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.conditions import Ranges, measure_conditions, usual_ranges
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.folds import copies, group_numbers
from flawscope.core.progress import Progress, track
from flawscope.core.results import Conditions
from flawscope.core.threads import parallel_map
from flawscope.io.images import bit_depth_of, is_colour, read_picture
from flawscope.io.parts_data import GOOD, Sample, read_mask
from flawscope.parts.methods.method import Labels, Method
from flawscope.parts.preparation.window import Preparation, Window, contrast, crop

MIN_GOOD, MIN_DEFECTIVE = 5, 3


class _Glance(NamedTuple):
    sample: Sample
    digest: bytes
    size: tuple[int, int]
    colour: bool
    contrast: float
    conditions: Conditions


@dataclass(frozen=True)
class TrainingSet:
    """The usable pictures, which are read again when they are described."""

    data: Path
    samples: list[Sample]
    classes: list[str]
    labels: Labels
    grouped: bool
    preparation: Preparation
    usual_size: Array
    colour: bool
    usual: Ranges
    notes: list[str]

    def name(self, index: int) -> str:
        """A picture's path within the data set."""
        return self.samples[index].path.relative_to(self.data).as_posix()

    def pixels(self, index: int) -> tuple[Pixels, Array | None]:
        """A picture as methods see it, and its mask if it has one."""
        sample = self.samples[index]
        picture = read_picture(sample.path, bit_depth=self.preparation.bit_depth)
        pixels, (x0, y0, x1, y1) = crop(picture, self.preparation.roi)
        if sample.mask is None:
            return pixels, None
        mask = read_mask(sample.mask)
        if mask.shape[::-1] != picture.size:
            raise FlawscopeError(f"the mask {sample.mask} is not the size of {sample.path}")
        return pixels, mask[y0:y1, x0:x1]

    def study(self, methods: Sequence[Method], index: int) -> list[Any]:
        """What each method needs of a picture to learn from it."""
        pixels, mask = self.pixels(index)
        good = self.samples[index].label == GOOD
        return [method.study(pixels, good=good, mask=mask, seed=int(index)) for method in methods]


def read_training_set(
    data: Path,
    samples: Sequence[Sample],
    *,
    roi: Window | None,
    bit_depth: int | None,
    group: str | None,
    progress: Progress,
) -> TrainingSet:
    """Leave out what is unreadable, blank or a copy, and say so."""
    bit_depth = bit_depth or bit_depth_of(sample.path for sample in samples)

    def glance(sample: Sample) -> _Glance | str:
        try:
            picture = read_picture(sample.path, bit_depth=bit_depth)
            pixels = crop(picture, roi)[0]
        except PictureError as error:
            return f"Left out: {error}"
        if not np.ptp(pixels, axis=(0, 1)).any():
            return f"Left out: {sample.path} is blank"
        return _Glance(
            sample,
            picture.digest(),
            pixels.shape[1::-1],
            is_colour(pixels),
            contrast(pixels),
            measure_conditions(pixels),
        )

    outcomes = list(track(parallel_map(glance, samples), len(samples), "Reading", progress))
    notes = [outcome for outcome in outcomes if isinstance(outcome, str)]
    seen = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    if len(seen) < len(samples) / 2:
        raise FlawscopeError(f"most pictures in {data} cannot be used. {notes[0]}")
    alike = copies([g.sample.path for g in seen], [g.digest for g in seen])
    notes += [f"Exact copies, used once: {', '.join(names)}" for names in alike]
    # A picture filed as both good and defective counts as defective.
    kept = {g.digest: g for g in sorted(seen, key=lambda g: g.sample.label == GOOD)[::-1]}
    seen = [g for g in seen if kept[g.digest] is g]

    classes = sorted({g.sample.label for g in seen}, key=lambda name: (name != GOOD, name))
    numbers = np.array([classes.index(g.sample.label) for g in seen])
    groups = group_numbers([g.sample.path for g in seen], [g.digest for g in seen], group)
    has_good = any(sample.label == GOOD for sample in samples)
    parts = Counter(classes[number] for number, _ in set(zip(numbers, groups, strict=True)))
    defective = len(set(groups[numbers > 0]))
    _check_enough(data, parts, has_good)
    if has_good and 0 < defective < MIN_DEFECTIVE:
        notes.append(
            f"Learning from defects takes {MIN_DEFECTIVE} parts; these only test the model"
        )
    labels = Labels(
        numbers, groups, len(classes), has_good, not has_good or defective >= MIN_DEFECTIVE
    )

    shapes = np.array([(*g.size, g.size[0] / g.size[1]) for g in seen])
    usual = [g for g in seen if g.sample.label == GOOD or not has_good]
    least, most = tuple(shapes.min(axis=0).tolist()), tuple(shapes.max(axis=0).tolist())
    dimmest = float(np.quantile([g.contrast for g in usual], 0.02))
    return TrainingSet(
        data,
        [g.sample for g in seen],
        classes,
        labels,
        group is not None,
        Preparation(roi, bit_depth, least, most, dimmest),
        np.median([g.size for g in usual], axis=0),
        any(g.colour for g in seen),
        usual_ranges(vars(g.conditions) for g in usual),
        notes,
    )


def _check_enough(data: Path, parts: Counter[str], has_good: bool) -> None:
    if has_good and parts[GOOD] < MIN_GOOD:
        raise FlawscopeError(
            f"{data} has {parts[GOOD]} distinct good parts; training takes at least {MIN_GOOD}, "
            "and 100 or more for a 1% false-reject rate"
        )
    if not has_good and (len(parts) < 2 or min(parts.values()) < MIN_DEFECTIVE):
        raise FlawscopeError(
            f"naming classes takes two or more, each with at least {MIN_DEFECTIVE} parts"
        )
