"""Deciding from good pictures whether there is a part to align, and learning its shape."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.io.images import to_rgb
from flawscope.parts.preparation.pose.extent import (
    WIDE_CELLS,
    hull_of,
    reach_of,
    window_angle,
    window_round,
)
from flawscope.parts.preparation.pose.rigid import affine, apply, chain
from flawscope.parts.preparation.pose.scene import Scene
from flawscope.parts.preparation.pose.silhouette import Silhouette, find_silhouette
from flawscope.parts.preparation.pose.template import (
    CENTRED,
    TEMPLATE_CELLS,
    Placement,
    Template,
    straightened,
)
from flawscope.parts.preparation.pose.usual import Looks, Shape, overhang
from flawscope.parts.preparation.pose.view import PART_CELLS, View, sample, view_of

_WRONG_SHARE = 0.1
"""This share of the good pictures may be of something else: an empty belt, or two parts."""
_CONTRAST_QUANTILE = 0.75
"""Of the differences within the silhouette: above its holes and shadows, below its glints."""
_LEAST_CONTRAST_GRAINS = 10
"""What stands out by fewer times the background's grain is a blotch in a texture."""
_LEAST_DIAMETER_PX = 40
"""What is smaller is a glint or a mark on a part, and too small a window to judge."""
_THRESHOLD_SHARES = (0.25, 0.17, 0.11, 0.07)
"""Of the part's contrast. The first is above most shadows; pale stretches may need the others."""
_DIM_LIGHT = 0.7
_WHOLE_DIAMETER = 0.85
"""A threshold must keep this share of the part's diameter in light of `_DIM_LIGHT` the usual."""
_MOST_FRAME_SHARE = 0.75
"""What covers more of the picture fills the frame. The largest circle covers 0.79."""
_MOST_BORDER_SHARE = 0.25
"""What covers more of the border does not stand on a background."""
_CROSSING_SHARE = 0.1
"""What covers this much of two opposite sides runs through the picture, as a seam does."""
_PRESENCE_AREA_RATIO = 2.0
"""Silhouettes whose area is further from the median are not of the same thing."""
_ALIGNING_AREA_RATIO = 1.3
_ALIGNING_DIAMETER_RATIO = 1.12
"""Silhouettes must be this steady before their size can tell one part from two or a half."""
_LEAST_LIKENESS = 0.6
"""A part whose edges correlate less with the template was not aligned."""
_LARGE_FRAME_SHARE = 0.5
_LEAST_LIKENESS_IF_LARGE = 0.8
"""A part that covers more of the picture gains little from alignment, so the proof is stricter."""
_REFERENCES = 3
_TRIAL_PICTURES = 12
"""So many pictures are tried as the first template, each on so many others."""
_ROUNDS = 2
"""Of aligning every picture and taking the mean: the second starts from a mean, not one picture."""


class _Sighting(NamedTuple):
    scene: Scene
    silhouette: Silhouette


class _Example(NamedTuple):
    scene: Scene
    silhouette: Silhouette
    view: View


_Aligned = list[tuple[_Example, Placement]]


def learn(scenes: list[Scene]) -> tuple[Looks, Shape | None] | None:
    """Give None for a texture, and no shape for a part that cannot be aligned reliably."""
    needed = max(math.ceil((1 - _WRONG_SHARE) * len(scenes)), 1)
    threshold = _choose_threshold(scenes[:: len(scenes) // _TRIAL_PICTURES + 1])
    if threshold is None:
        return None
    sightings = [s for s in _sightings(scenes, threshold) if _stands_alone(s.silhouette)]
    if len(sightings) < needed:
        return None
    area = float(np.median([s.silhouette.area for s in sightings]))
    sightings = [s for s in sightings if _within(s.silhouette.area, area, _PRESENCE_AREA_RATIO)]
    if len(sightings) < needed:
        return None

    looks = Looks(
        threshold=threshold,
        area=area,
        window_size=np.median([s.scene.size for s in sightings], axis=0).round(),
    )
    diameter = float(np.median([s.silhouette.diameter for s in sightings]))
    cell_size = diameter / PART_CELLS
    examples = [
        _Example(scene, silhouette, view_of(scene, silhouette.centre, cell_size))
        for scene, silhouette in sightings
        if _within(silhouette.area, area, _ALIGNING_AREA_RATIO)
        and _within(silhouette.diameter, diameter, _ALIGNING_DIAMETER_RATIO)
    ]
    if len(examples) < needed:
        return looks, None
    template = _first_template(examples, cell_size)
    for _ in range(_ROUNDS):
        template = _mean_template(_aligned(examples, template, least_likeness=-1), cell_size)
    is_large = area > _LARGE_FRAME_SHARE * looks.window_size.prod()
    aligned = _aligned(
        examples, template, _LEAST_LIKENESS_IF_LARGE if is_large else _LEAST_LIKENESS
    )
    if len(aligned) < needed:
        return looks, None
    shape, window_size = _describe(template, aligned, cell_size)
    return looks._replace(window_size=window_size), shape


def _sightings(scenes: list[Scene], threshold: float) -> list[_Sighting]:
    found = ((scene, find_silhouette(scene, threshold)) for scene in scenes)
    return [_Sighting(scene, silhouette) for scene, silhouette in found if silhouette is not None]


def _choose_threshold(scenes: list[Scene]) -> float | None:
    """Give the highest threshold that keeps the whole part in dim light; None if nothing shows."""
    sightings = _sightings(scenes, threshold=0)
    if not sightings:
        return None
    inside = [scene.difference[silhouette.mask > 0] for scene, silhouette in sightings]
    contrast = float(np.median([np.quantile(values, _CONTRAST_QUANTILE) for values in inside]))
    if contrast < _LEAST_CONTRAST_GRAINS * np.median([scene.grain for scene in scenes]):
        return None

    def diameter(threshold: float) -> float:
        return float(np.median([s.silhouette.diameter for s in _sightings(scenes, threshold)] or 0))

    *higher, lowest = (share * contrast for share in _THRESHOLD_SHARES)
    whole = _WHOLE_DIAMETER * diameter(lowest)
    return next((t for t in higher if diameter(t / _DIM_LIGHT) >= whole), lowest)


def _stands_alone(silhouette: Silhouette) -> bool:
    top, bottom, left, right = contact = silhouette.frame_contact
    crosses = max(min(top, bottom), min(left, right)) > _CROSSING_SHARE
    fills = silhouette.mask.mean() > _MOST_FRAME_SHARE or contact.mean() > _MOST_BORDER_SHARE
    return silhouette.diameter >= _LEAST_DIAMETER_PX and not (crosses or fills)


def _within(value: float, usual: float, ratio: float) -> bool:
    return usual / ratio <= value <= usual * ratio


def _first_template(examples: list[_Example], cell_size: float) -> Template:
    """Start from the one of a few pictures that the others are most like."""
    trial = examples[:: math.ceil(len(examples) / _TRIAL_PICTURES)]
    candidates = [
        _mean_template([(example, CENTRED)], cell_size)
        for example in examples[:: math.ceil(len(examples) / _REFERENCES)]
    ]

    def usual_likeness(template: Template) -> float:
        return float(
            np.median([template.likeness(e.view.edges, template.place(e.view)) for e in trial])
        )

    return max(candidates, key=usual_likeness)


def _aligned(examples: list[_Example], template: Template, least_likeness: float) -> _Aligned:
    placed = [(example, template.place(example.view)) for example in examples]
    return [(e, p) for e, p in placed if template.likeness(e.view.edges, p) >= least_likeness]


def _mean_template(aligned: _Aligned, cell_size: float) -> Template:
    edges = np.mean([straightened(e.view.edges, placement) for e, placement in aligned], axis=0)
    colours = np.mean([straightened(e.view.colours, placement) for e, placement in aligned], axis=0)
    cover = _mean_of(lambda e: e.silhouette.mask * 255, aligned, cell_size, TEMPLATE_CELLS) / 255
    return Template(View(edges, colours), cover)


def _mean_of(
    thumbnail: Callable[[_Example], Array], aligned: _Aligned, cell_size: float, side: int
) -> Array:
    """Give the mean of a thumbnail of each picture, on a square of cells round the aligned part."""
    from_cells = affine(cell_size * np.eye(2), np.full(2, -cell_size * side / 2))
    squares = []
    for example, placement in aligned:
        to_picture = chain(from_cells, placement.to_picture(example.silhouette.centre, cell_size))
        squares.append(sample(thumbnail(example), example.scene.size, to_picture, side))
    return np.array(squares).mean(axis=0, dtype=np.float32)


def _describe(template: Template, aligned: _Aligned, cell_size: float) -> tuple[Shape, Array]:
    """Give the shape, and the size of its window."""
    hull = hull_of(template.cover) * cell_size
    overhangs = [
        overhang(apply(placement.to_picture(e.silhouette.centre, cell_size), hull), e.scene.size)
        for e, placement in aligned
    ]
    wide_mean = _mean_of(lambda e: to_rgb(e.scene.coarse), aligned, cell_size, WIDE_CELLS)
    grain = float(np.median([e.scene.grain for e, _ in aligned]))
    reach = reach_of(template.cover, wide_mean, grain)
    angle = 0.0 if template.is_round else window_angle(reach, template.cover)
    centre, size = window_round(reach, angle)
    shape = Shape(
        edges=template.edges,
        colours=template.colours,
        cover=template.cover,
        cell_size=cell_size,
        proportions=np.median([e.silhouette.proportions() for e, _ in aligned], axis=0),
        hull=hull,
        overhang=float(np.quantile(overhangs, 1 - _WRONG_SHARE / 2)),
        window_angle=angle,
        window_centre=centre * cell_size,
    )
    return shape, np.ceil(size * cell_size)
