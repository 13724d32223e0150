"""Learning where the part is, and how far light and focus may be from the good pictures'."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import PictureError
from flawscope.core.failures import attempt_each
from flawscope.core.progress import Progress
from flawscope.core.threads import parallel_map
from flawscope.io.images import read_picture
from flawscope.io.parts_data import GOOD, Sample
from flawscope.parts.preparation import light
from flawscope.parts.preparation.checks import Limits, NotJudged
from flawscope.parts.preparation.pose import Aligner
from flawscope.parts.preparation.views import Preparation
from flawscope.parts.preparation.window import crop
from flawscope.parts.training.jostling import blurred

_MOST_TO_ALIGN_BY = 100
_SOFTEST_SHARE = 0.01
"""Of the good pictures. So many may be blurred by mistake, and must not set the limit."""
_SHARPNESS_LEEWAY = 0.9
"""Moving a picture by part of a pixel softens it by about this much."""


class _Look(NamedTuple):
    sample: Sample
    levels: Array
    cast: Array | None
    softest: Array
    """Its sharpness with the most blur that is to be borne."""


def learn_tolerances(
    samples: Sequence[Sample], preparation: Preparation, progress: Progress, *, align: bool
) -> tuple[Preparation, list[Sample], list[str]]:
    """Give the whole preparation, the samples in which it finds a part, and why not the others."""
    limits = preparation.limits
    if align:
        good = [sample for sample in samples if sample.label == GOOD]
        some = good[:: len(good) // _MOST_TO_ALIGN_BY + 1]
        aligner = Aligner.fit(parallel_map(lambda sample: _pixels(sample, limits), some))
        preparation = replace(preparation, aligner=aligner)

    looks, causes = attempt_each(lambda s: _look(s, preparation), samples, "Measuring", progress)
    usual = [look for look in looks if look.sample.label == GOOD]
    if usual:
        least = np.quantile([look.softest for look in usual], _SOFTEST_SHARE, axis=0)
        limits = replace(
            limits,
            exposure=light.Exposure.fit([look.levels for look in usual]),
            casts=_range_of_casts([look.cast for look in usual if look.cast is not None]),
            least_sharpness=tuple((_SHARPNESS_LEEWAY * least).round(4).tolist()),
        )
    return replace(preparation, limits=limits), [look.sample for look in looks], causes


def _pixels(sample: Sample, limits: Limits) -> Pixels:
    return crop(read_picture(sample.path, bit_depth=limits.bit_depth), limits.roi)[0]


def _look(sample: Sample, preparation: Preparation) -> _Look:
    picture = read_picture(sample.path, bit_depth=preparation.limits.bit_depth)
    pixels, window = crop(picture, preparation.limits.roi)
    try:
        view = preparation.view(picture, pixels, window)
    except NotJudged as cause:
        raise PictureError(f"{sample.path}: {cause}") from cause
    cast = None if view.background is None else light.colour_cast(view.background)
    softened = preparation.without_ignored(view._replace(pixels=blurred(view.pixels)))
    return _Look(sample, light.light_levels(pixels), cast, light.sharpness(softened.pixels))


def _range_of_casts(casts: list[Array]) -> tuple[tuple[float, float], tuple[float, float]] | None:
    if not casts:
        return None
    # Red and blue may move one way while green moves the other.
    leeway = light.MOST_CAST**2
    least, most = np.min(casts, axis=0) / leeway, np.max(casts, axis=0) * leeway
    return tuple(least.round(3).tolist()), tuple(most.round(3).tolist())
