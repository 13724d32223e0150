"""The `sfd`, `sgf` and `spec` methods: the best that we can make of the stack's features.

Novelty is the distance to the nearest good pictures in the logarithms of the features. For SFD
only magnitudes count there: pooled phases are mostly noise.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.classifiers import Linear, spreads
from flawscope.features.threshold_stack.descriptors import Descriptor, Family
from flawscope.features.threshold_stack.outlines import by_level
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.method import Labels, Reading, Scorer, defect_odds

_AREA = 128 * 128
_NEIGHBOURS = 3
_BANDS = 16
_REASONS, _WEIGHTIEST = 3, 10
_ASPECTS = {
    "position": r"(magnitude0|phase0|inertia)$|displacement",
    "number": r"count$",
    "size": r"(magnitude1|magnitude63|area|perimeter|radius_m\w+)$",
}


def descriptor_for(
    family: Family, size: Array, *, colour: bool, textures: bool = False
) -> Descriptor:
    """The settings for pictures that are usually of this width and height.

    Telling `textures` apart takes the fine detail that only hides how alike good parts are.
    """
    zoom = min(math.sqrt((4 if textures else 1) * _AREA / size.prod()), 1)
    width, height = (max(round(side * zoom), 4) for side in size.tolist())
    return Descriptor(
        family, size=(width, height), sigma=0 if textures else 1, colour=colour, halves=True
    )


class ThresholdStackDescription(NamedTuple):
    """The features, and the curves that they pool averaged over bands of grey levels."""

    features: Array
    bands: Array


class _Good(NamedTuple):
    centre: Array
    spread: Array
    pictures: Array
    bands: Array


@dataclass(frozen=True)
class ThresholdStackMethod:
    """Implements `Method`."""

    descriptor: Descriptor

    @property
    def weights(self) -> dict[str, float]:
        return {"shapes": 1.0, "shapes_class": 1.0}

    @cached_property
    def names(self) -> list[str]:
        """Of the features."""
        return self.descriptor.names()

    @cached_property
    def steady(self) -> Array:
        """The columns that novelty is measured in."""
        every = self.descriptor.family != "sfd"
        return np.flatnonzero([every or "magnitude" in name for name in self.names])

    def describe(self, pixels: Pixels) -> ThresholdStackDescription:
        curves = list(self.descriptor.curves(pixels))
        count = math.gcd(_BANDS, self.descriptor.levels)
        bands = [by_level(r.reshape(count, -1, r.shape[1]).mean(axis=1), c) for c, r in curves]
        features = self.descriptor.pool(curves).astype(np.float32)
        return ThresholdStackDescription(features, np.array(bands, np.float32))

    def study(
        self, pixels: Pixels, *, good: bool, mask: Array | None, seed: int
    ) -> ThresholdStackDescription:
        return self.describe(pixels)

    def fit(self, studies: Sequence[ThresholdStackDescription], labels: Labels) -> Scorer:
        x = _squash(np.array([study.features for study in studies]))
        usual = np.flatnonzero((labels.numbers == 0) | (not labels.has_good))
        good = x[usual][:, self.steady]
        centre, spread = good.mean(axis=0), spreads(good, 0.3)
        pictures = ((good - centre) / spread)[: None if labels.has_good else 0].astype(np.float16)
        memory = _Good(
            centre, spread, pictures, np.mean([studies[i].bands for i in usual.tolist()], axis=0)
        )
        classifier = None
        if labels.supervised:
            if labels.has_good and labels.classes == 2:
                x = x * np.isin(np.arange(x.shape[1]), self.steady)
            classifier = Linear.fit(x, labels.numbers, labels.classes)
        return ThresholdStackScorer(self, memory, classifier)

    def store(self, file: ModelFile) -> None:
        file.manifest["descriptor"] = asdict(self.descriptor)

    def restore_scorer(self, file: ModelFile) -> Scorer:
        classifier = file.take("shapes_class", Linear) if file.has("shapes_class") else None
        return ThresholdStackScorer(self, file.take("shapes", _Good), classifier)

    def explain(self, weight: Array, higher: Array, bands: Array) -> list[str]:
        """What the features of most `weight` describe, and at which grey levels it is oddest."""
        stacks, _, columns = bands.shape
        reasons: dict[str, str] = {}
        for feature in np.argsort(-weight)[:_WEIGHTIEST]:
            curve = bands[feature * stacks // len(weight), :, feature % columns]
            band, step = int(np.abs(curve).argmax()), 256 // len(curve)
            name = self.names[feature]
            side, aspect = "darker" if "black" in name else "brighter", _aspect(name)
            reasons.setdefault(
                side + aspect,
                f"areas {side} than grey level {band * step + step // 2} differ in {aspect} "
                f"({name} is {'high' if higher[feature] else 'low'})",
            )
        return list(reasons.values())[:_REASONS]


@dataclass(frozen=True)
class ThresholdStackScorer:
    """Implements `Scorer`."""

    method: ThresholdStackMethod
    good: _Good
    classifier: Linear | None

    @cached_property
    def _pictures(self) -> Array:
        return self.good.pictures.astype(np.float32)

    def read(self, description: ThresholdStackDescription) -> Reading:
        x, reading = _squash(description.features), Reading()
        if self.classifier:
            reading.logits = self.classifier(x)
        if len(self.good.pictures):
            order, gaps = self._gaps(x)
            reading.novelty["shapes"] = math.log(float((gaps**2).mean()) + 1e-3)
            reading.nearest = int(order[0])
            if reading.logits is not None:
                reading.likeness["shapes_class"] = defect_odds(reading.logits)
        return reading

    def reasons(self, description: ThresholdStackDescription) -> list[str]:
        x = _squash(description.features)
        weight, higher = np.zeros(len(x)), np.zeros(len(x), bool)
        likeliest = int(self.classifier(x).argmax()) if self.classifier else 0
        if self.classifier and (likeliest or not len(self.good.pictures)):
            pull = self.classifier.weights[:, likeliest] - self.classifier.weights.mean(axis=1)
            weight, higher = pull * (x - self.classifier.centre), pull > 0
        else:
            gaps = self._gaps(x)[1].mean(axis=0)
            weight[self.method.steady], higher[self.method.steady] = np.abs(gaps), gaps > 0
        return self.method.explain(weight, higher, description.bands - self.good.bands)

    def store(self, file: ModelFile) -> None:
        file.put("shapes", self.good)
        file.put("shapes_class", self.classifier)

    def _gaps(self, x: Array) -> tuple[Array, Array]:
        """The nearest good pictures, and how this one differs from each."""
        gaps = (x[self.method.steady] - self.good.centre) / self.good.spread - self._pictures
        order = np.argsort(np.einsum("ij,ij->i", gaps, gaps))[:_NEIGHBOURS]
        return order, gaps[order]


def _squash(features: Array) -> Array:
    return np.sign(features) * np.log1p(np.abs(features))


def _aspect(name: str) -> str:
    """What a feature says of a shape, in a word."""
    return next((word for word, pattern in _ASPECTS.items() if re.search(pattern, name)), "outline")
