"""Learning where the part is, and how far light and focus may be from the good pictures'."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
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
_CAST_LEEWAY = light.MOST_CAST**2
"""Red and blue may move one way while green moves the other."""
_STRAY_SHARE = 0.03
"""Of the good pictures. So many in a far other light are a mishap; more are how the line is lit."""
_FEWEST_TO_TELL_STRAYS = 10
"""Fewer pictures lie far apart by chance."""


class _Look(NamedTuple):
    sample: Sample
    levels: Array
    cast: Array | None
    softest: Array
    """Its sharpness with the most blur that is to be borne."""


def learn_tolerances(
    samples: Sequence[Sample], preparation: Preparation, progress: Progress, *, align: bool
) -> tuple[Preparation, list[Sample], list[str]]:
    """Give the whole preparation, the samples that show a part well, and why not the others."""
    limits = preparation.limits
    if align:
        good = [sample for sample in samples if sample.label == GOOD]
        some = good[:: len(good) // _MOST_TO_ALIGN_BY + 1]
        aligner = Aligner.fit(parallel_map(lambda sample: _pixels(sample, limits), some))
        preparation = replace(preparation, aligner=aligner)

    looks, causes = attempt_each(lambda s: _look(s, preparation), samples, "Measuring", progress)
    strays = _in_stray_light([look for look in looks if look.sample.label == GOOD])
    causes += [f"{path} is lit unlike the other good parts. {why}" for path, why in strays.items()]
    looks = [look for look in looks if look.sample.path not in strays]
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


def _in_stray_light(good: list[_Look]) -> dict[Path, str]:
    """Find the few pictures that would stretch the limits of light until they refuse nothing."""
    levels = {look.sample.path: look.levels for look in good}
    casts = {look.sample.path: look.cast for look in good if look.cast is not None}
    return _strays(casts, _grave_cast) | _strays(levels, _grave_exposure)


def _strays(
    measures: dict[Path, Array], trouble: Callable[[list[Array], Array], str | None]
) -> dict[Path, str]:
    """Give those of the least usual pictures that have `trouble` beside the rest, and what it is.

    Each that has none joins the rest, so only a gap makes a stray, and a long tail does not.
    """
    if len(measures) < _FEWEST_TO_TELL_STRAYS:
        return {}
    paths, logs = list(measures), np.log1p(list(measures.values()))
    distances = np.abs(logs - np.median(logs, axis=0)).sum(axis=1)
    usual_first = [paths[index] for index in np.argsort(distances, kind="stable")]
    doubtful = math.ceil(_STRAY_SHARE * len(paths))
    rest, strays = [measures[path] for path in usual_first[:-doubtful]], {}
    for path in usual_first[-doubtful:]:
        if why := trouble(rest, measures[path]):
            strays[path] = why
        else:
            rest.append(measures[path])
    return strays


def _grave_exposure(rest: list[Array], levels: Array) -> str | None:
    return light.Exposure.fit(rest).grave_trouble(levels)


def _grave_cast(rest: list[Array], cast: Array) -> str | None:
    """Allow the leeway twice: once round the rest, and once round this picture."""
    least, most = np.min(rest, axis=0) / _CAST_LEEWAY**2, np.max(rest, axis=0) * _CAST_LEEWAY**2
    return light.WRONG_COLOUR if ((cast < least) | (cast > most)).any() else None


def _range_of_casts(casts: list[Array]) -> tuple[tuple[float, float], tuple[float, float]] | None:
    if not casts:
        return None
    least, most = np.min(casts, axis=0) / _CAST_LEEWAY, np.max(casts, axis=0) * _CAST_LEEWAY
    return tuple(least.round(3).tolist()), tuple(most.round(3).tolist())
