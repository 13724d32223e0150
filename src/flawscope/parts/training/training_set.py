"""Pictures of parts, looked through once: their classes, groups, sizes and faults."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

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
from flawscope.io.images import bit_depth_of, is_colour, picture_size, read_picture
from flawscope.io.parts_data import GOOD, Sample, read_mask, read_parts
from flawscope.parts.methods.method import Known, Labels, Method
from flawscope.parts.preparation.checks import Limits, contrast
from flawscope.parts.preparation.ignoring import check_mask_fits
from flawscope.parts.preparation.views import Preparation
from flawscope.parts.preparation.window import Window, crop
from flawscope.parts.recipe import PartRecipe
from flawscope.parts.training.jostling import moved, relit
from flawscope.parts.training.look_alikes import Look, look_of, number_parts
from flawscope.parts.training.tolerances import learn_tolerances

MIN_GOOD, MIN_DEFECTIVE = 5, 3

Showing = Literal["still", "varied", "jostled"]
"""A picture as it is; in another light, to learn from; or also moved, to set the thresholds on.

Only every second varied picture is moved, as learning from more of them hides fine flaws.
"""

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
    is_jostled: bool
    """Whether each picture is also to be learned in another light and place."""

    @property
    def defective_pictures(self) -> int:
        """How many there are. Without a good class, none is."""
        return int(np.count_nonzero(self.labels.numbers)) if self.labels.has_good else 0

    def pixels(self, index: int, showing: Showing = "still") -> tuple[Pixels, Array | None]:
        """Give a picture as methods see it, and its mask if it has one."""
        sample, preparation = self.samples[index], self.preparation
        picture = read_picture(sample.path, bit_depth=preparation.limits.bit_depth)
        view, mask = preparation.view(picture, *crop(picture, preparation.limits.roi)), None
        if sample.mask is not None:
            mask = read_mask(sample.mask)
            if mask.shape[::-1] != picture.size:
                raise FlawscopeError(f"the mask {sample.mask} is not the size of {sample.path}")
            mask = view.showing(mask)
        pixels, rng = view.pixels, np.random.default_rng([index, showing == "jostled"])
        if showing == "jostled" or (showing == "varied" and index % 2):
            pixels, mask = moved(pixels, mask, rng, is_aligned=preparation.aligns)
        if showing != "still":
            view = view._replace(pixels=relit(pixels, rng))
        return preparation.without_ignored(view).pixels, mask

    def study(self, methods: Sequence[Method], index: int, showing: Showing = "still") -> list[Any]:
        """Give what each method needs of a picture to learn from it."""
        pixels, mask = self.pixels(index, showing)
        known = Known(
            is_good=self.samples[index].label == GOOD,
            mask=mask,
            seed=int(index) + (showing != "still") * len(self.samples),
        )
        return [method.study(pixels, known) for method in methods]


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
    preparation = Preparation(_limits(seen, recipe.roi, bit_depth), ignore=recipe.ignore)
    _check_the_ignored(preparation, seen)
    is_jostled = has_good and recipe.method != "sfd-paper"
    if has_good:
        usable = [one.sample for one in seen]
        align = is_jostled and recipe.align and recipe.ignore is None  # a mask is on the frame
        preparation, usable, causes = learn_tolerances(usable, preparation, progress, align=align)
        notes += [f"Left out: {cause}" for cause in causes]
        paths_kept = {sample.path for sample in usable}
        seen = [one for one in seen if one.sample.path in paths_kept]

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
    usual_size = np.median([one.size for one in usual], axis=0)
    if preparation.aligner and preparation.aligns:
        usual_size = np.array(preparation.aligner.size, float)
    return TrainingSet(
        samples=[one.sample for one in seen],
        classes=classes,
        labels=labels,
        grouped=recipe.group is not None,
        preparation=preparation,
        usual_size=usual_size,
        colour=any(one.colour for one in seen),
        usual=usual_ranges(vars(one.conditions) for one in usual),
        notes=notes,
        seen=sorted(set().union(*digests)),
        is_jostled=is_jostled,
    )


def _limits(seen: list[_Glance], roi: Window | None, bit_depth: int | None) -> Limits:
    usual = [one for one in seen if one.sample.label == GOOD] or seen
    shapes = np.array([(width, height, width / height) for width, height in (g.size for g in seen)])
    return Limits(
        roi,
        bit_depth,
        least=tuple(shapes.min(axis=0).tolist()),
        most=tuple(shapes.max(axis=0).tolist()),
        least_contrast=float(np.quantile([one.contrast for one in usual], _DIMMEST_SHARE)),
    )


def _check_the_ignored(preparation: Preparation, seen: list[_Glance]) -> None:
    """A mask that does not fit every picture is the user's mistake, and not one picture's."""
    if preparation.ignore:
        for one in seen:
            check_mask_fits(preparation.ignore, str(one.sample.path), picture_size(one.sample.path))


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
