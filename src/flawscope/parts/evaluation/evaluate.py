"""How well a model does on labelled parts."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.curves import Rate, auroc, auroc_interval
from flawscope.core.errors import FlawscopeError
from flawscope.core.failures import attempt_each
from flawscope.core.progress import Progress, silent
from flawscope.core.results import PartResult
from flawscope.core.seen import all_were_seen, digests_of
from flawscope.io.images import read_picture
from flawscope.io.parts_data import GOOD, NO_GOOD, Sample, read_layout, read_mask
from flawscope.parts.inspector import PartInspector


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
            if r.classes and sample.label != GOOD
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
            "pictures": len(self.judged),
            "unreadable": self.unreadable,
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
    good: str | None = None,
    bit_depth: int | None = None,
    progress: Progress = silent,
) -> PartEvaluation:
    """Inspect the `val` split of `data` and compare with its folders."""
    samples, passed_over = read_layout(
        Path(data), "val", good=good if model.thresholds else NO_GOOD
    )
    if model.thresholds and good is None and not any(sample.label == GOOD for sample in samples):
        raise FlawscopeError(
            f"which class in {data} is the good one? Name it with `good`, or `good` none"
        )
    evaluation = evaluate_samples(model, samples, bit_depth, progress)
    if not evaluation.judged and evaluation.seen_in_training:
        raise all_were_seen(Path(data), evaluation.seen_in_training)
    if not evaluation.judged:
        raise FlawscopeError(f"no picture in {data} could be judged: {evaluation.unreadable[0]}")
    return replace(evaluation, passed_over=passed_over)


def evaluate_samples(
    model: PartInspector, samples: Sequence[Sample], bit_depth: int | None, progress: Progress
) -> PartEvaluation:
    """Inspect those of these pictures that are new to the model, and compare with their labels."""
    seen = set(model.summary.seen)

    def inspect(sample: Sample) -> tuple[Sample, PartResult | None, bool | None]:
        picture = read_picture(sample.path, bit_depth=bit_depth or model.bit_depth)
        if seen and seen & digests_of(sample.path, picture.digest(), sample.label):
            return sample, None, None
        result = model.inspect(picture)
        return sample, replace(result, heat=None), _hottest_point_is_in_mask(sample, result)

    done, unreadable = attempt_each(inspect, samples, "Inspecting", progress)
    judged = [(sample, result) for sample, result, _ in done if result]
    located = [hit for _, _, hit in done if hit is not None]
    left_out = [str(sample.path) for sample, result, _ in done if not result]
    return PartEvaluation(model, judged, unreadable, located, left_out)


def _hottest_point_is_in_mask(sample: Sample, result: PartResult) -> bool | None:
    if sample.mask is None or result.heat is None or result.heat_box is None:
        return None
    x0, y0, x1, y1 = map(int, result.heat_box)
    mask = read_mask(sample.mask)[y0:y1, x0:x1]
    if not mask.any():
        return None
    smooth = cv2.resize(result.heat, mask.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return bool(mask.flat[smooth.argmax()])
