"""Pictures of parts, looked through once: their classes, groups, sizes and faults."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.conditions import Ranges, measure_conditions, usual_ranges
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.failures import attempt_each
from flawscope.core.folds import copies
from flawscope.core.patterns import captures
from flawscope.core.progress import Progress
from flawscope.core.results import Conditions
from flawscope.core.seen import digests_of
from flawscope.io.images import bit_depth_of, is_colour, read_picture
from flawscope.io.parts_data import GOOD, Sample, read_mask, read_parts
from flawscope.parts.methods.method import Labels, Method
from flawscope.parts.preparation.checks import Preparation, contrast
from flawscope.parts.preparation.window import Window, crop
from flawscope.parts.recipe import PartRecipe
from flawscope.parts.training.look_alikes import Look, look_of, number_parts

MIN_GOOD, MIN_DEFECTIVE = 5, 3

_DIMMEST_SHARE = 0.02
"""Of the good pictures. So many may be dimmer still than what is kept as the least contrast."""


class _Glance(NamedTuple):
    sample: Sample
    digest: bytes
    size: tuple[int, int]
    colour: bool
    contrast: float
    conditions: Conditions
    look: Look


@dataclass(frozen=True)
class TrainingSet:
    """The usable pictures, which are read again when they are described."""

    samples: list[Sample]
    classes: list[str]
    labels: Labels
    grouped: bool
    """Whether the user said which pictures show one part."""
    preparation: Preparation
    usual_size: Array
    colour: bool
    usual: Ranges
    notes: list[str]
    seen: list[str]

    @property
    def defective_pictures(self) -> int:
        """How many there are. Without a good class, none is."""
        return int(np.count_nonzero(self.labels.numbers)) if self.labels.has_good else 0

    def pixels(self, index: int) -> tuple[Pixels, Array | None]:
        """Give a picture as methods see it, and its mask if it has one."""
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
        """Give what each method needs of a picture to learn from it."""
        pixels, mask = self.pixels(index)
        good = self.samples[index].label == GOOD
        return [method.study(pixels, good=good, mask=mask, seed=int(index)) for method in methods]


def read_training_split(data: Path, recipe: PartRecipe) -> list[Sample]:
    """List the pictures of the `train` split of `data`."""
    samples = read_parts(data, "train", good=recipe.good)
    if recipe.group:
        captures([sample.path for sample in samples], recipe.group, setting="group")
    return samples


def prepare(samples: Sequence[Sample], recipe: PartRecipe, progress: Progress) -> TrainingSet:
    """Look at each picture. Leave out what is unreadable, blank or a copy, and say so."""
    bit_depth = recipe.bit_depth or bit_depth_of(sample.path for sample in samples)
    glance = partial(_glance, roi=recipe.roi, bit_depth=bit_depth)
    seen, causes = attempt_each(glance, samples, "Reading", progress)
    notes = [f"Left out: {cause}" for cause in causes]
    if len(seen) < len(samples) / 2:
        raise FlawscopeError(f"most of the training pictures cannot be used. {notes[0]}")
    alike = copies([one.sample.path for one in seen], [one.digest for one in seen])
    notes += [f"Exact copies, used once: {', '.join(names)}" for names in alike]
    digests = [digests_of(one.sample.path, one.digest, one.sample.label) for one in seen]
    seen = _without_copies(seen)

    has_good = any(sample.label == GOOD for sample in samples)
    classes = sorted({one.sample.label for one in seen}, key=lambda name: (name != GOOD, name))
    numbers = np.array([classes.index(one.sample.label) for one in seen])
    paths, looks = [one.sample.path for one in seen], [one.look for one in seen]
    groups, guess = number_parts(paths, looks, numbers, recipe.group)
    notes += [guess] if guess else []
    labels = _labels(numbers, groups, classes, has_good=has_good)
    if len(classes) > 1 and not labels.supervised:
        notes.append(
            f"Learning from defects takes {MIN_DEFECTIVE} parts; these only test the model"
        )

    usual = [one for one in seen if one.sample.label == GOOD or not has_good]
    shapes = np.array([(width, height, width / height) for width, height in (g.size for g in seen)])
    preparation = Preparation(
        recipe.roi,
        bit_depth,
        least=tuple(shapes.min(axis=0).tolist()),
        most=tuple(shapes.max(axis=0).tolist()),
        least_contrast=float(np.quantile([one.contrast for one in usual], _DIMMEST_SHARE)),
    )
    return TrainingSet(
        samples=[one.sample for one in seen],
        classes=classes,
        labels=labels,
        grouped=recipe.group is not None,
        preparation=preparation,
        usual_size=np.median([one.size for one in usual], axis=0),
        colour=any(one.colour for one in seen),
        usual=usual_ranges(vars(one.conditions) for one in usual),
        notes=notes,
        seen=sorted(set().union(*digests)),
    )


def _glance(sample: Sample, *, roi: Window | None, bit_depth: int | None) -> _Glance:
    picture = read_picture(sample.path, bit_depth=bit_depth)
    pixels, _ = crop(picture, roi)
    if not np.ptp(pixels, axis=(0, 1)).any():
        raise PictureError(f"{sample.path} is blank")
    return _Glance(
        sample,
        picture.digest(),
        pixels.shape[1::-1],
        is_colour(pixels),
        contrast(pixels),
        measure_conditions(pixels),
        look_of(pixels),
    )


def _without_copies(seen: list[_Glance]) -> list[_Glance]:
    """Keep the first of each set of copies. One filed as both good and defective is defective."""
    kept: dict[bytes, _Glance] = {}
    for one in sorted(seen, key=lambda one: one.sample.label == GOOD):
        kept.setdefault(one.digest, one)
    return [one for one in seen if kept[one.digest] is one]


def _labels(numbers: Array, groups: Array, classes: list[str], *, has_good: bool) -> Labels:
    """Gather each picture's class and part, and refuse too few."""
    parts = Counter(classes[number] for number, _ in set(zip(numbers, groups, strict=True)))
    if has_good and parts[GOOD] < MIN_GOOD:
        raise FlawscopeError(
            f"there are {parts[GOOD]} distinct good parts; training takes at least {MIN_GOOD}, "
            "and 100 or more for a 1% false-reject rate"
        )
    if not has_good and (len(parts) < 2 or min(parts.values()) < MIN_DEFECTIVE):
        raise FlawscopeError(
            f"naming classes takes two or more, each with at least {MIN_DEFECTIVE} parts"
        )
    supervised = not has_good or len(set(groups[numbers > 0])) >= MIN_DEFECTIVE
    return Labels(numbers, groups, len(classes), has_good, supervised)
