"""The `sfd`, `sgf` and `spec` methods: the best that we can make of the stack's features.

Novelty is the distance to the nearest good pictures in the logarithms of the features. For SFD
only magnitudes count there: pooled phases are mostly noise.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.classifiers import Linear, spreads
from flawscope.features.threshold_stack.descriptors import Descriptor, Family
from flawscope.features.threshold_stack.outlines import by_level
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.method import Known, Labels, Reading, Scorer, defect_odds

_MAX_AREA_PX = 128 * 128
_MAX_TEXTURE_AREA_PX = 256 * 256
_MIN_SIDE_PX = 4
_NEIGHBOURS = 3  # the good pictures that novelty is measured from
_SPREAD_FLOOR = 0.3  # of the median spread
_MIN_MEAN_SQUARE = 1e-3  # keeps the logarithm of a distance of zero finite

# Reasons in words.
_GREY_BANDS = 16
_MAX_REASONS = 3
_FEATURES_EXPLAINED = 10
_VERY_DARK, _VERY_BRIGHT = 0.25, 0.75  # as shares of the way from black to white
_ASPECTS = {
    "position": r"(magnitude0|phase0|inertia)$|displacement",
    "number": r"count$",
    "size": r"(magnitude1|magnitude63|area|perimeter|radius_m\w+)$",
}


def descriptor_for(
    family: Family, size: Array, *, colour: bool, textures: bool = False
) -> Descriptor:
    """Choose the settings for pictures that are usually of this width and height.

    Telling `textures` apart takes the fine detail that only hides how alike good parts are.
    """
    max_area = _MAX_TEXTURE_AREA_PX if textures else _MAX_AREA_PX
    zoom = min(math.sqrt(max_area / size.prod()), 1)
    width, height = (max(round(side * zoom), _MIN_SIDE_PX) for side in size.tolist())
    sigma = 0 if textures else 1
    return Descriptor(family, size=(width, height), sigma=sigma, colour=colour, halves=True)


class ThresholdStackDescription(NamedTuple):
    """The features, and the curves that they pool averaged over bands of grey levels."""

    features: Array
    bands: Array
    """(stacks, bands, columns), from dark to bright."""


class _GoodPictures(NamedTuple):
    """The standardised features of each good picture, and the mean of their bands."""

    centre: Array
    spread: Array
    pictures: Array
    bands: Array


@dataclass(frozen=True)
class ThresholdStackMethod:
    """The `Method` that describes a picture by its shapes at every grey level."""

    descriptor: Descriptor

    @property
    def weights(self) -> dict[str, float]:
        return {"shapes": 1.0, "shapes_class": 1.0}

    @cached_property
    def names(self) -> list[str]:
        """The name of each feature."""
        return self.descriptor.names()

    @cached_property
    def novelty_columns(self) -> Array:
        """The columns that novelty is measured in."""
        if self.descriptor.family == "sfd":
            return np.flatnonzero(["magnitude" in name for name in self.names])
        return np.arange(len(self.names))

    def describe(self, pixels: Pixels) -> ThresholdStackDescription:
        curves = list(self.descriptor.curves(pixels))
        band_count = math.gcd(_GREY_BANDS, self.descriptor.levels)
        bands = []
        for colour, rows in curves:
            band_means = rows.reshape(band_count, -1, rows.shape[1]).mean(axis=1)
            bands.append(by_level(band_means, colour))
        features = self.descriptor.pool(curves).astype(np.float32)
        return ThresholdStackDescription(features, np.array(bands, np.float32))

    def study(self, pixels: Pixels, known: Known) -> ThresholdStackDescription:
        return self.describe(pixels)

    def fit(self, studies: Sequence[ThresholdStackDescription], labels: Labels) -> Scorer:
        features = _signed_log(np.array([study.features for study in studies]))
        good = self._remember_good(features, studies, labels)
        classifier = None
        if labels.supervised:
            if labels.has_good and labels.classes == 2:
                is_steady = np.isin(np.arange(features.shape[1]), self.novelty_columns)
                features = features * is_steady  # zeroed, so that the columns keep their places
            classifier = Linear.fit(features, labels.numbers, labels.classes)
        return ThresholdStackScorer(self, good, classifier)

    def _remember_good(
        self, features: Array, studies: Sequence[ThresholdStackDescription], labels: Labels
    ) -> _GoodPictures:
        """With no good class, all the pictures set what is usual, and none of them is kept."""
        is_usual = labels.numbers == 0 if labels.has_good else np.ones(len(studies), bool)
        usual = features[is_usual][:, self.novelty_columns]
        centre = usual.mean(axis=0)
        spread = spreads(usual, _SPREAD_FLOOR)
        kept = usual if labels.has_good else usual[:0]
        pictures = ((kept - centre) / spread).astype(np.float16)
        bands = np.mean([study.bands for study in compress(studies, is_usual)], axis=0)
        return _GoodPictures(centre, spread, pictures, bands)

    def store(self, file: ModelFile) -> None:
        file.manifest["descriptor"] = asdict(self.descriptor)

    def restore_scorer(self, file: ModelFile) -> Scorer:
        classifier = file.take("shapes_class", Linear) if file.has("shapes_class") else None
        return ThresholdStackScorer(self, file.take("shapes", _GoodPictures), classifier)

    def explain(self, weight: Array, bands: Array) -> list[str]:
        """Say in an operator's words which areas the features of most `weight` tell of, and what.

        `bands` are differences from the usual ones.
        """
        stack_count, band_count, column_count = bands.shape
        reasons: dict[tuple[bool, str], str] = {}
        for feature in np.argsort(-weight)[:_FEATURES_EXPLAINED]:
            stack = feature * stack_count // len(weight)
            oddest_band = int(np.abs(bands[stack, :, feature % column_count]).argmax())
            is_dark = "black" in self.names[feature]
            shade = _shade((oddest_band + 0.5) / band_count, is_dark=is_dark)
            aspect = _aspect(self.names[feature])
            reasons.setdefault((is_dark, aspect), f"the {aspect} of the {shade} areas is unusual")
        return list(reasons.values())[:_MAX_REASONS]


@dataclass(frozen=True)
class ThresholdStackScorer:
    """The `Scorer` of `ThresholdStackMethod`."""

    method: ThresholdStackMethod
    good: _GoodPictures
    classifier: Linear | None

    @cached_property
    def _pictures(self) -> Array:
        return self.good.pictures.astype(np.float32)

    def read(self, description: ThresholdStackDescription) -> Reading:
        features = _signed_log(description.features)
        reading = Reading()
        if self.classifier:
            reading.logits = self.classifier(features)
        if len(self.good.pictures):
            neighbours, differences = self._nearest_good(features)
            reading.novelty["shapes"] = math.log(float((differences**2).mean()) + _MIN_MEAN_SQUARE)
            reading.nearest = int(neighbours[0])
            if reading.logits is not None:
                reading.likeness["shapes_class"] = defect_odds(reading.logits)
        return reading

    def reasons(self, description: ThresholdStackDescription) -> list[str]:
        """Explain the class that is named or, if that is the good one, the novelty."""
        features = _signed_log(description.features)
        likeliest = int(self.classifier(features).argmax()) if self.classifier else 0
        looks_good = likeliest == 0 and len(self.good.pictures) > 0
        if self.classifier and not looks_good:
            slopes = self.classifier.weights[:, likeliest] - self.classifier.weights.mean(axis=1)
            weight = slopes * (features - self.classifier.centre)
        else:
            _, differences = self._nearest_good(features)
            difference = np.zeros(len(features))
            difference[self.method.novelty_columns] = differences.mean(axis=0)
            weight = np.abs(difference)
        return self.method.explain(weight, description.bands - self.good.bands)

    def store(self, file: ModelFile) -> None:
        file.put("shapes", self.good)
        file.put("shapes_class", self.classifier)

    def _nearest_good(self, features: Array) -> tuple[Array, Array]:
        """Return the indices of the nearest good pictures, and how this one differs from each."""
        standardised = (features[self.method.novelty_columns] - self.good.centre) / self.good.spread
        differences = standardised - self._pictures
        squared_distances = np.einsum("ij,ij->i", differences, differences)
        neighbours = np.argsort(squared_distances)[:_NEIGHBOURS]
        return neighbours, differences[neighbours]


def _signed_log(features: Array) -> Array:
    return np.sign(features) * np.log1p(np.abs(features))


def _shade(level: float, *, is_dark: bool) -> str:
    """Name the areas that are darker or brighter than `level`, where 0 is black and 1 is white."""
    if is_dark:
        return "darkest" if level < _VERY_DARK else "dark"
    return "brightest" if level > _VERY_BRIGHT else "bright"


def _aspect(name: str) -> str:
    """Say in a word what a feature tells of a shape."""
    for word, pattern in _ASPECTS.items():
        if re.search(pattern, name):
            return word
    return "shape"
