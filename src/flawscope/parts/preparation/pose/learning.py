"""Deciding from good pictures whether there is a part to align, and learning its shape."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.preparation.pose.edges import PART_CELLS, edge_map, sample
from flawscope.parts.preparation.pose.rigid import affine, apply, chain, rotation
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

_WRONG_SHARE = 0.1
"""This share of the good pictures may be of something else: an empty belt, or two parts."""
_CONTRAST_QUANTILE = 0.75
"""Of the differences within the silhouette: above its holes and shadows, below its glints."""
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
_REFERENCES = 3
_TRIAL_PICTURES = 12
"""So many pictures are tried as the first template, each on so many others."""
_ROUNDS = 2
"""Of aligning every picture and taking the mean. A third changes nothing that can be seen."""
_HULL_COVER = 0.5
_WINDOW_COVER = 0.1
"""The share of good parts that must cover a cell for it to be in the hull, and in the window."""
_MARGIN_SHARE = 0.05
"""Of the diameter, on each side of the window, for burrs and bent parts."""
_WORTH_TURNING = 0.9
"""The window stays upright unless a turned one needs less than this share of its area."""


class _Sighting(NamedTuple):
    scene: Scene
    silhouette: Silhouette


class _Example(NamedTuple):
    scene: Scene
    silhouette: Silhouette
    edges: Array


def learn(scenes: list[Scene]) -> tuple[Looks, Shape | None] | None:
    """Give None for a texture, and no shape for a part that cannot be aligned reliably."""
    needed = max(math.ceil((1 - _WRONG_SHARE) * len(scenes)), 1)
    contrast = _usual_contrast(scenes)
    sightings = [s for s in _sightings(scenes, contrast) if _stands_alone(s.silhouette)]
    if len(sightings) < needed:
        return None
    area = float(np.median([s.silhouette.area for s in sightings]))
    sightings = [s for s in sightings if _within(s.silhouette.area, area, _PRESENCE_AREA_RATIO)]
    if len(sightings) < needed:
        return None

    looks = Looks(
        contrast=contrast,
        grain=float(np.median([s.scene.grain for s in sightings])),
        area=area,
        edge_area=float(np.median([s.silhouette.edge_area for s in sightings])),
        window_size=np.median([s.scene.size for s in sightings], axis=0).round(),
    )
    diameter = float(np.median([s.silhouette.diameter for s in sightings]))
    cell_size = diameter / PART_CELLS
    examples = [
        _Example(scene, silhouette, edge_map(scene, silhouette.centre, cell_size))
        for scene, silhouette in sightings
        if _within(silhouette.area, area, _ALIGNING_AREA_RATIO)
        and _within(silhouette.diameter, diameter, _ALIGNING_DIAMETER_RATIO)
    ]
    if len(examples) < needed:
        return looks, None
    template = _first_template(examples, cell_size)
    for _ in range(_ROUNDS):
        template = _mean_template(_aligned(examples, template, least_likeness=-1), cell_size)
    aligned = _aligned(examples, template, _LEAST_LIKENESS)
    if len(aligned) < needed:
        return looks, None
    shape, window_size = _describe(template, aligned, cell_size)
    return looks._replace(window_size=window_size), shape


def _sightings(scenes: list[Scene], contrast: float) -> list[_Sighting]:
    found = ((scene, find_silhouette(scene, contrast)) for scene in scenes)
    return [_Sighting(scene, silhouette) for scene, silhouette in found if silhouette is not None]


def _usual_contrast(scenes: list[Scene]) -> float:
    contrasts = [
        np.quantile(scene.difference[silhouette.mask > 0], _CONTRAST_QUANTILE)
        for scene, silhouette in _sightings(scenes, contrast=0)
    ]
    return float(np.median(contrasts)) if contrasts else 0.0


def _stands_alone(silhouette: Silhouette) -> bool:
    top, bottom, left, right = contact = silhouette.frame_contact()
    crosses = max(min(top, bottom), min(left, right)) > _CROSSING_SHARE
    fills = silhouette.mask.mean() > _MOST_FRAME_SHARE or contact.mean() > _MOST_BORDER_SHARE
    return not (crosses or fills)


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
            np.median([template.likeness(e.edges, template.place(e.edges)) for e in trial])
        )

    return max(candidates, key=usual_likeness)


def _aligned(
    examples: list[_Example], template: Template, least_likeness: float
) -> list[tuple[_Example, Placement]]:
    placed = [(example, template.place(example.edges)) for example in examples]
    return [(e, p) for e, p in placed if template.likeness(e.edges, p) >= least_likeness]


def _mean_template(aligned: list[tuple[_Example, Placement]], cell_size: float) -> Template:
    from_cells = affine(cell_size * np.eye(2), np.full(2, -cell_size * TEMPLATE_CELLS / 2))
    edges, covers = [], []
    for example, placement in aligned:
        edges.append(straightened(example.edges, placement))
        to_picture = chain(from_cells, placement.to_picture(example.silhouette.centre, cell_size))
        mask = example.silhouette.mask.astype(np.float32)
        covers.append(sample(mask, example.scene.size, to_picture, TEMPLATE_CELLS))
    return Template(np.mean(edges, axis=0), np.mean(covers, axis=0).clip(0, 1))


def _describe(
    template: Template, aligned: list[tuple[_Example, Placement]], cell_size: float
) -> tuple[Shape, Array]:
    """Give the shape, and the size of its window."""
    hull = _hull(template.cover, _HULL_COVER) * cell_size
    overhangs = [
        overhang(apply(placement.to_picture(e.silhouette.centre, cell_size), hull), e.scene.size)
        for e, placement in aligned
    ]
    reach = _hull(template.cover, _WINDOW_COVER) * cell_size
    angle = 0.0 if template.is_round else _tightest_angle(reach)
    along_window = reach @ rotation(angle)
    low, high = along_window.min(axis=0), along_window.max(axis=0)
    shape = Shape(
        edges=template.edges,
        cover=template.cover,
        cell_size=cell_size,
        proportions=np.median([e.silhouette.proportions() for e, _ in aligned], axis=0),
        hull=hull,
        overhang=float(np.quantile(overhangs, 1 - _WRONG_SHARE / 2)),
        window_angle=angle,
        window_centre=rotation(angle) @ (low + high) / 2,
    )
    return shape, np.ceil(high - low + 2 * _MARGIN_SHARE * PART_CELLS * cell_size)


def _hull(cover: Array, least_share: float) -> Array:
    """Give the convex hull of the cells that are covered, in cells from the template's middle."""
    covered = cv2.findNonZero((cover >= least_share * cover.max()).astype(np.uint8))
    return cv2.convexHull(covered).reshape(-1, 2) - (TEMPLATE_CELLS - 1) / 2


def _tightest_angle(points: Array) -> float:
    """Give the angle of the smallest window that has its long side level, or else 0."""
    angles = np.radians(np.arange(-90, 90))
    sides = np.array([np.ptp(points @ rotation(angle), axis=0) + 1 for angle in angles])
    areas = sides.prod(axis=1)
    best = np.where(sides[:, 0] >= sides[:, 1], areas, np.inf).argmin()
    upright_area = (np.ptp(points, axis=0) + 1).prod()
    return float(angles[best]) if areas[best] < _WORTH_TURNING * upright_area else 0.0
