"""Measuring how evenly the light falls, from the empty belt or from the boards.

Light changes slowly, and a belt's pattern, a knot or heartwood change in steps. So a smooth surface
is fitted to the *differences* between neighbouring cells, and the steps are left out as outliers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander2d
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates

from flawscope.boards.rig.camera import Camera
from flawscope.boards.rig.light import Light
from flawscope.core.arrays import Array, Pixels
from flawscope.core.results import Outline
from flawscope.io.images import to_rgb

FEWEST_BOARDS = 3
"""With fewer, one board's own colouring could be taken for the light."""

_CELLS = 33
"""Along each side of the picture."""
_CELLS_A_NODE = 2
_SAMPLES = 12
"""Along each side of a cell."""
_DEGREE = 4
"""Enough for a lens's dark corners and a lamp at one side, and too little to follow a knot."""
_DARKEST_LEVEL = 20
"""Below this, the camera's black level and noise outweigh the light."""
_CLIPPED_LEVEL = 250
_FEWEST_DIFFERENCES = 40
_LEAST_SCATTER = 0.004
"""In log brightness: about one grey level."""
_STIFFNESS = 0.003
"""Holds the surface flat where nothing was seen."""
_PLAIN_BELT_SCATTER = 0.03
"""In log brightness. A belt whose cells differ more than this says nothing about the light."""
_LEAST_BELT_SHARE = 0.7
_WOOD_SCATTER = 0.015
"""In log brightness. The belt is overruled if it leaves the boards this much less even."""
_EVEN_ENOUGH = 0.93
"""Light that nowhere falls below this share is left as it is."""
_STRAY_SHARE = 0.01
"""Of the wood. So little does not count as its dimmest part."""
_BRIGHTEST_TARGET_LEVEL = 225
"""Pale boards are brightened no further, or their grain would clip where the camera saw it well."""
_PALE_QUANTILE = 0.8

LightSource = Literal["belt", "boards"]


@dataclass(frozen=True)
class Lighting:
    """What was learned of the light."""

    source: LightSource | None
    """None if it could not be measured."""
    light: Light | None = None
    """None also if it needs no evening."""
    dimmest: float = 1.0
    """As a share of the brightest place, where the boards lay."""
    near_white: bool = False
    """Whether the brightest wood is so near white that the rest cannot be brought up to it."""


def cell_brightness(pixels: Pixels, camera: Camera, outline: Outline | None = None) -> Array:
    """Give each cell's log brightness; NaN where it is dark, clipped or not all in the outline."""
    side = _CELLS * _SAMPLES
    small = cv2.resize(pixels.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    small = to_rgb(small).max(axis=2)
    usable = np.full((side, side), outline is None, np.uint8)
    if outline is not None:
        corners = np.array(outline) * side / pixels.shape[1::-1]
        cv2.fillPoly(usable, [corners.astype(np.int32)], 1)
        usable = cv2.erode(usable, np.ones((5, 5), np.uint8))
    usable &= small < _CLIPPED_LEVEL

    shape = (_CELLS, _SAMPLES, _CELLS, _SAMPLES)
    levels = np.median(small.reshape(shape), axis=(1, 3))
    is_whole = usable.reshape(shape).mean(axis=(1, 3)) > 0.9
    cells = np.log(np.where(is_whole & (levels >= _DARKEST_LEVEL), levels, np.nan))
    if camera.travel_axis:
        along = "yx".index(camera.travel_axis)
        lines = np.moveaxis(cells, along, 1)
        levels = np.array(
            [np.nanmedian(line) if np.isfinite(line).any() else np.nan for line in lines]
        )
        cells = np.expand_dims(levels, along)
    return cells


def measure_light(boards: Sequence[Array], belt: Array | None) -> Lighting:
    """Measure it from the cells of a plain belt, unless those of the boards speak against that."""
    boards = [cells for cells in boards if np.isfinite(cells).sum() > 2]
    from_boards = _smooth_surface(boards) if len(boards) >= FEWEST_BOARDS else None
    from_belt = None if belt is None else _plain_belts_surface(belt)
    if from_belt is not None:
        rival = np.zeros_like(from_belt) if from_boards is None else from_boards
        if _unevenness(boards, from_belt) <= _unevenness(boards, rival) + _WOOD_SCATTER:
            return _lighting("belt", from_belt, boards)
    if from_boards is not None:
        return _lighting("boards", from_boards, boards)
    return Lighting(None)


def _plain_belts_surface(belt: Array) -> Array | None:
    if np.isfinite(belt).mean() < _LEAST_BELT_SHARE:
        return None
    surface = _smooth_surface([belt], fewest=min(_FEWEST_DIFFERENCES, belt.size // 2))
    if surface is None:
        return None
    scatter = np.nanmedian(np.abs(_differences(belt - surface)))
    return surface if scatter <= _PLAIN_BELT_SCATTER else None


def _differences(cells: Array) -> Array:
    """Subtract each cell from its neighbour below, then from that on its right."""
    rest = cells.shape[2:]
    return np.concatenate([np.diff(cells, axis=axis).reshape(-1, *rest) for axis in (0, 1)])


def _smooth_surface(pictures: Sequence[Array], fewest: int = _FEWEST_DIFFERENCES) -> Array | None:
    """Fit the log brightness that these pictures' cells share, up to a constant."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in pictures[0].shape), indexing="ij")
    degrees = np.add.outer(np.arange(_DEGREE + 1), np.arange(_DEGREE + 1)).ravel()
    used = (degrees > 0) & (degrees <= _DEGREE)
    shapes = legvander2d(x, y, [_DEGREE, _DEGREE])[..., used]

    wanted = np.concatenate([_differences(cells) for cells in pictures])
    design = np.tile(_differences(shapes), (len(pictures), 1))
    design, wanted = design[np.isfinite(wanted)], wanted[np.isfinite(wanted)]
    if len(wanted) < fewest:
        return None
    stiffness = np.diag((_STIFFNESS * degrees[used] ** 2) ** 2)
    errors = wanted
    for _ in range(20):
        scatter = max(float(np.median(np.abs(errors))), _LEAST_SCATTER)
        weighted = design.T / (1 + (errors / (3 * scatter)) ** 2) ** 2
        amounts = np.linalg.solve(weighted @ design + stiffness, weighted @ wanted)
        errors = wanted - design @ amounts

    # Where nothing was seen, the nearest cell that was is a safer guess than the polynomial.
    unseen = np.isnan(pictures).all(axis=0)
    nearest = distance_transform_edt(unseen, return_distances=False, return_indices=True)
    surface = (shapes @ amounts)[tuple(nearest)]
    return np.where(unseen, gaussian_filter(surface, 1, mode="nearest"), surface)


def _unevenness(boards: Sequence[Array], surface: Array) -> float:
    """Say how much the boards' brightness would vary once this light is taken out."""
    evened = [cells - surface for cells in boards]
    spreads = [np.nanmean(np.abs(cells - np.nanmedian(cells))) for cells in evened]
    return float(np.mean(spreads)) if spreads else 0.0


def _lighting(source: LightSource, surface: Array, boards: Sequence[Array]) -> Lighting:
    on_wood = np.concatenate([surface[np.isfinite(cells)] for cells in boards or [surface]])
    dimmest, brightest = np.quantile(on_wood, (_STRAY_SHARE, 1))
    target = brightest
    if boards:
        wood = np.quantile([np.nanmedian(cells - surface) for cells in boards], _PALE_QUANTILE)
        target = min(brightest, np.log(_BRIGHTEST_TARGET_LEVEL) - wood)
    shares = np.minimum(np.exp(_at_nodes(surface) - target), 1)
    percent = np.maximum(100 * shares, 1).round(1)
    return Lighting(
        source,
        light=None if shares.min() > _EVEN_ENOUGH else tuple(map(tuple, percent.tolist())),
        dimmest=float(np.exp(dimmest - brightest)),
        near_white=bool(np.exp(target - brightest) < _EVEN_ENOUGH),
    )


def _at_nodes(surface: Array) -> Array:
    """Resample from the cells' middles to a coarser table that reaches the picture's corners."""
    widened = np.pad(surface, 1, mode="reflect", reflect_type="odd")
    places = [np.linspace(0.5, side + 0.5, side // _CELLS_A_NODE + 1) for side in surface.shape]
    return map_coordinates(widened, np.meshgrid(*places, indexing="ij"), order=1)
