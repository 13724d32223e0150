"""How well a model does on labelled parts."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.curves import Rate, auroc, auroc_interval
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.failures import attempt_each
from flawscope.core.progress import Progress, silent
from flawscope.core.results import DEFECTIVE, PartResult
from flawscope.core.seen import all_were_seen, digests_of
from flawscope.io.images import read_picture
from flawscope.io.parts_data import GOOD, NO_GOOD, Sample, read_layout, read_mask
from flawscope.io.splits import SplitChoice, SplitUse
from flawscope.parts.deciding.fitness import Evidence, Fitness, conclude
from flawscope.parts.inspector import PartInspector
from flawscope.parts.preparation.window import crop
from flawscope.parts.training.look_alikes import Look, look_of, number_parts


class _Inspected(NamedTuple):
    sample: Sample
    result: PartResult
    located: bool | None
    look: Look
    bad_mask: str | None


@dataclass(frozen=True)
class PartEvaluation:
    """Results beside their labels, and the measures of them."""

    model: PartInspector
    judged: list[tuple[Sample, PartResult]]
    unreadable: list[str]
    located: list[bool]
    """For each picture with a mask, whether the hottest point is in it."""
    seen_in_training: list[str] = field(default_factory=list)
    """The pictures that count in no figure, as the model was trained on them or on copies."""
    passed_over: list[str] = field(default_factory=list)
    parts: list[int] = field(default_factory=list)
    """For each judged picture, the number of the part that it shows."""
    good_not_judged: int = 0
    split: SplitUse | None = None
    bad_masks: list[str] = field(default_factory=list)
    """Why each could not be used. Its picture still counts in every figure but `located`."""

    def scores(self, *, good: bool) -> Array:
        """Of the good pictures, or of the defective ones."""
        return np.array([r.score for sample, r in self.judged if (sample.label == GOOD) == good])

    @cached_property
    def rates(self) -> dict[str, Rate]:
        """Each kind of outcome, out of the pictures that could have had it."""
        good = [r.verdict for sample, r in self.judged if sample.label == GOOD and r.verdict]
        bad = [r.verdict for sample, r in self.judged if sample.label != GOOD and r.verdict]
        named = [
            max(r.classes, key=r.classes.__getitem__) == sample.label
            for sample, r in self.judged
            # `defective` says only that there is a flaw, so no name for it is wrong.
            if r.classes and sample.label not in {GOOD, DEFECTIVE} - r.classes.keys()
        ]
        rates = {
            "escapes": Rate(bad.count("pass"), len(bad)),
            "false_rejects": Rate(good.count("fail"), len(good)),
            "good_in_review": Rate(good.count("review"), len(good)),
            "defective_in_review": Rate(bad.count("review"), len(bad)),
            "named_rightly": Rate(sum(named), len(named)),
            "hottest_point_in_mask": Rate(sum(self.located), len(self.located)),
        }
        return {name: rate for name, rate in rates.items() if rate.total}

    @cached_property
    def fitness(self) -> Fitness | None:
        """Whether these pictures show the model fit for use. None without a good class."""
        if self.model.thresholds is None:
            return None
        good = [result.verdict for sample, result in self.judged if sample.label == GOOD]
        good += [None] * self.good_not_judged
        is_good = np.array([sample.label == GOOD for sample, _ in self.judged], bool)
        parts = np.array(self.parts)
        evidence = Evidence(
            escapes=self.rates.get("escapes", Rate(0, 0)),
            false_rejects=self.rates.get("false_rejects", Rate(0, 0)),
            held_back=Rate(len(good) - good.count("pass"), len(good)),
            good_parts=len(set(parts[is_good])),
            defective_parts=len(set(parts[~is_good])),
        )
        return conclude(evidence, self.model.thresholds)

    @cached_property
    def outcomes(self) -> dict[str, Counter[str]]:
        """For each true class, how often each verdict or class was given."""
        outcomes: dict[str, Counter[str]] = {}
        for sample, result in self.judged:
            outcomes.setdefault(sample.label, Counter())[result.headline] += 1
        return outcomes

    @cached_property
    def measures(self) -> dict[str, Any]:
        """Every figure, as `evaluation.json` holds them."""
        good, bad = self.scores(good=True), self.scores(good=False)
        both = bool(len(good) and len(bad) and self.model.thresholds)
        return {
            **(asdict(self.fitness) if self.fitness else {}),
            "pictures": len(self.judged),
            "split": self.split.name if self.split else None,
            "in_other_splits": self.split.left_out if self.split else 0,
            "unreadable": self.unreadable,
            "bad_masks": self.bad_masks,
            "seen_in_training": self.seen_in_training,
            "passed_over": self.passed_over,
            "auroc": auroc(good, bad) if both else None,
            "auroc_interval": auroc_interval(good, bad) if both else None,
            **{
                name: {"rate": r.value, "interval": r.interval, **r._asdict()}
                for name, r in self.rates.items()
            },
            "outcomes": self.outcomes,
        }


def evaluate(
    model: PartInspector,
    data: str | os.PathLike[str],
    *,
    split: SplitChoice = "val",
    good: str | None = None,
    bit_depth: int | None = None,
    progress: Progress = silent,
) -> PartEvaluation:
    """Inspect one `split` of `data`, or all, and compare with its folders."""
    if model.thresholds:
        defective = {*model.classes, DEFECTIVE} - {GOOD}
        layout = read_layout(Path(data), split, good=good, defective=defective)
    else:
        layout = read_layout(Path(data), split, good=NO_GOOD)
    if model.thresholds and good is None and not layout.knows_good:
        raise FlawscopeError(
            f"which class in {data} is the good one? Name it with `good`, or `good` none"
        )
    evaluation = evaluate_samples(model, layout.samples, bit_depth, progress)
    if not evaluation.judged and evaluation.seen_in_training:
        raise all_were_seen(Path(data), evaluation.seen_in_training)
    if not evaluation.judged:
        raise FlawscopeError(f"no picture in {data} could be judged: {evaluation.unreadable[0]}")
    return replace(evaluation, passed_over=layout.passed_over, split=layout.split)


def evaluate_samples(
    model: PartInspector, samples: Sequence[Sample], bit_depth: int | None, progress: Progress
) -> PartEvaluation:
    """Inspect those of these pictures that are new to the model, and compare with their labels."""
    seen = set(model.summary.seen)
    left_out: set[Path] = set()

    def inspect(sample: Sample) -> _Inspected | None:
        picture = read_picture(sample.path, bit_depth=bit_depth or model.bit_depth)
        if seen and seen & digests_of(sample.path, picture.digest(), sample.label):
            left_out.add(sample.path)
            return None
        result = model.inspect(picture)
        if result.outcome == "not_judged":
            raise PictureError(f"{sample.path} was not judged. {result.why_not_judged}")
        mask, bad_mask = _mask_of(sample, picture.size)
        located = _hottest_point_is_in(mask, result)
        look = look_of(crop(picture, model.recipe.roi)[0])
        return _Inspected(sample, replace(result, heat=None), located, look, bad_mask)

    done, unreadable = attempt_each(inspect, samples, "Inspecting", progress)
    judged = [one for one in done if one]
    new_good = sum(sample.label == GOOD and sample.path not in left_out for sample in samples)
    return PartEvaluation(
        model,
        judged=[(one.sample, one.result) for one in judged],
        unreadable=unreadable,
        located=[one.located for one in judged if one.located is not None],
        seen_in_training=[str(sample.path) for sample in samples if sample.path in left_out],
        parts=_parts_shown(judged, model.recipe.group),
        good_not_judged=new_good - sum(one.sample.label == GOOD for one in judged),
        bad_masks=[one.bad_mask for one in judged if one.bad_mask],
    )


def _parts_shown(judged: Sequence[_Inspected], group: str | None) -> list[int]:
    if not judged:
        return []
    paths, looks = [one.sample.path for one in judged], [one.look for one in judged]
    classes = np.array([one.sample.label for one in judged])
    parts, _ = number_parts(paths, looks, classes, group)
    return list(parts.tolist())


def _mask_of(sample: Sample, size: tuple[int, int]) -> tuple[Array | None, str | None]:
    """Give the picture's mask if it has one, or else why the one that it has cannot be used."""
    if sample.mask is None:
        return None, None
    try:
        mask = read_mask(sample.mask)
    except FlawscopeError as error:
        return None, str(error)
    height, width = mask.shape
    if (width, height) != size:
        return None, f"{sample.mask} is {width}x{height}, but {sample.path} is {size[0]}x{size[1]}"
    return mask, None


def _hottest_point_is_in(mask: Array | None, result: PartResult) -> bool | None:
    if mask is None or result.heat is None or result.heat_box is None:
        return None
    x0, y0, x1, y1 = map(int, result.heat_box)
    mask = mask[y0:y1, x0:x1]
    if not mask.any():
        return None
    smooth = cv2.resize(result.heat, mask.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return bool(mask.flat[smooth.argmax()])
