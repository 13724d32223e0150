"""Turning the finder's maps into defects. `layout` says what the maps mean."""

import cv2
import numpy as np

from flawscope.boards.detectors.detector import Detections
from flawscope.boards.detectors.net import layout
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, sigmoid, softmax
from flawscope.core.outlines import RAY_COUNT, bounds, from_radii

_NEIGHBOUR_ROWS, _NEIGHBOUR_COLUMNS = np.mgrid[-1:2, -1:2].reshape(2, 9)
"""The offsets of the 3x3 cells that vote on a spot."""
_SAME_SPOT_OVERLAP = 0.5
"""Two spots are one if they share more than this part of the smaller box."""
_CHAIN_FLOOR = 0.03
"""A cell with no more heat than this is part of no streak."""
_CHAIN_SHARE = 0.4
"""A cell is strong if it has this share of the greatest heat in its region."""
_BRIDGE = np.ones((3, 1), np.uint8)
"""A streak may fade for two cells along the grain, and still be one."""
_AREA_RIM = 0.35
"""An area reaches as far as its cells are this sure."""
_FULL_AREA_CELLS = 4
"""An area's score is the mean of so many of its surest cells, so that a lone one is not enough."""
_AREA_POWER = 0.75
"""An area has no second opinion to raise its score, so it is taken to this power."""
_STATIONS = RAY_COUNT // 2
"""A streak's or an area's outline has a corner on each side at so many places along it."""


def decode(maps: Array, forms: Array, min_score: float) -> Detections:
    """Return defects in working pixels. One that is found is the same at any lower `min_score`."""
    found = []
    for form, find in ((layout.SPOT, _spots), (layout.STREAK, _streaks), (layout.AREA, _areas)):
        if len(kinds := np.flatnonzero(forms == form)):
            found.append(find(maps, kinds, min_score))
    return Detections.join(found)


def _votes(maps: Array, form: int, rows: Array, columns: Array) -> Array:
    """Return the box that each cell votes for, (4, ...). `form` is `SPOT` or `STREAK`."""
    cell_centres = (np.array([columns, rows, columns, rows]) + 0.5) * layout.STRIDE
    return cell_centres + maps[layout.EDGES[form], rows, columns] * layout.BOX_UNIT


def _spots(maps: Array, kinds: Array, min_score: float) -> Detections:
    """Make a spot of each peak of heat. The cells round the peak vote on its box and kind."""
    heat = sigmoid(maps[layout.SPOT])
    hottest_nearby = cv2.dilate(heat, np.ones((3, 3), np.uint8))
    peak_rows, peak_columns = np.nonzero((heat >= min_score) & (heat == hottest_nearby))
    scores = heat[peak_rows, peak_columns]

    rows = np.clip(peak_rows[:, None] + _NEIGHBOUR_ROWS, 0, heat.shape[0] - 1)
    columns = np.clip(peak_columns[:, None] + _NEIGHBOUR_COLUMNS, 0, heat.shape[1] - 1)
    weights = heat[rows, columns].astype(float) ** 2 + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    boxes = (_votes(maps, layout.SPOT, rows, columns) * weights).sum(axis=2).T
    kind_votes = softmax(maps[layout.KINDS + kinds[:, None, None], rows, columns], axis=0)
    kind_shares = (kind_votes * weights).sum(axis=2)

    likeliest = kinds[kind_shares.argmax(axis=0)]
    found = Detections(boxes, scores, likeliest, kind_shares.max(axis=0), from_radii(boxes))
    return found.take(box_ops.suppress(boxes, scores, overlap=_SAME_SPOT_OVERLAP))


def _streaks(maps: Array, kinds: Array, min_score: float) -> Detections:
    """Make a streak of each chain of touching cells that are strong for their region."""
    presence = sigmoid(maps[layout.STREAK])
    if presence.max() < min_score:
        return Detections.join([])
    rows, columns = np.nonzero(presence > _CHAIN_FLOOR)
    kind_shares = softmax(maps[layout.KINDS + kinds[:, None], rows, columns], axis=0)

    # From here on, a cell is listed once for each kind that it may show.
    kind, cell = np.nonzero(kind_shares * presence[rows, columns] > _CHAIN_FLOOR)
    rows, columns = rows[cell], columns[cell]
    kind_share = kind_shares[kind, cell]
    heat = kind_share * presence[rows, columns]

    # The kinds' maps are stacked with empty rows between, so that one pass labels them all.
    stacked_cells = np.array([kind * (len(presence) + len(_BRIDGE)) + rows, columns])
    region = _label_touching(stacked_cells)
    region_peak = _max_per_group(region, heat)[region]
    strong = (region_peak >= min_score) & (heat >= _CHAIN_SHARE * region_peak)
    if not strong.any():
        return Detections.join([])
    chain = _label_touching(stacked_cells[:, strong])
    rows, columns = rows[strong], columns[strong]
    heat = heat[strong]

    votes = _votes(maps, layout.STREAK, rows, columns)
    outlines = _chain_outlines(chain, votes, np.array([columns, rows]), weights=heat**2)
    found = Detections(
        boxes=bounds(outlines),
        scores=np.sqrt(_max_per_group(chain, heat) * _mean_per_group(chain, heat, heat)),
        kinds=kinds[_max_per_group(chain, kind[strong])],
        kind_scores=_mean_per_group(chain, kind_share[strong], heat),
        outlines=outlines,
    )
    return found.take(found.scores >= min_score)


def _chain_outlines(chain: Array, votes: Array, cells_xy: Array, weights: Array) -> Array:
    """Return an outline for each chain, given each cell's chain number, vote and place."""
    offsets_xy = np.array([places - _min_per_group(chain, places)[chain] for places in cells_xy])
    spans_xy = np.array([_max_per_group(chain, offsets) for offsets in offsets_xy])
    runs_down = (spans_xy[1] >= spans_xy[0]).astype(int)

    # Each cell's axes, with 0 for x and 1 for y. A vote's far edge is two rows after its near one.
    along = runs_down[chain]
    across = 1 - along
    cell = np.arange(len(chain))
    offset = offsets_xy[along, cell]
    span = spans_xy[along, chain]

    # A cell sees only its own part of a streak, so only those near an end vote on that end.
    start = _mean_per_group(chain, votes[along, cell], weights * (offset <= 1))
    end = _mean_per_group(chain, votes[along + 2, cell], weights * (offset >= span - 1))

    # Numbering the steps along all chains in one row lets one interpolation serve them all.
    chain_spans = spans_xy.max(axis=0)
    first_steps = np.cumsum(chain_spans + 1) - chain_spans - 1
    steps, step = np.unique(first_steps[chain] + offset, return_inverse=True)
    stations = first_steps[:, None] + chain_spans[:, None] * np.linspace(0, 1, _STATIONS)
    lefts, rights = (
        np.interp(stations, steps, _mean_per_group(step, votes[side, cell], weights))
        for side in (across, across + 2)
    )
    outlines = _between_sides(start, end, lefts, rights)
    return np.where(runs_down[:, None, None], outlines, outlines[..., ::-1])


def _areas(maps: Array, kinds: Array, min_score: float) -> Detections:
    """Make an area of each region of cells that lie in one, of the kind that most of them name."""
    logits = maps[layout.KINDS + kinds]
    if sigmoid(logits.max()) * len(kinds) < _AREA_RIM:
        return Detections.join([])
    shares = sigmoid(logits)
    presence = np.minimum(shares.sum(axis=0), 1)
    count, regions, boxes, _ = cv2.connectedComponentsWithStats((presence > _AREA_RIM).view("u1"))
    found = []
    for region, (x, y, width, height, _) in zip(range(1, count), boxes[1:].tolist(), strict=True):
        window = np.s_[..., y : y + height, x : x + width]
        inside = regions[window] == region
        surest = np.sort(presence[window][inside])[-_FULL_AREA_CELLS:]
        score = (surest.sum() / _FULL_AREA_CELLS) ** _AREA_POWER
        if score >= min_score:
            votes = shares[window][:, inside].sum(axis=1, keepdims=True)
            outline = (_round_cells(inside) + np.array([x, y])) * layout.STRIDE
            kind, kind_score = kinds[votes.argmax(axis=0)], votes.max(axis=0) / votes.sum()
            found.append(Detections(bounds(outline), score[None], kind, kind_score, outline))
    return Detections.join(found)


def _round_cells(inside: Array) -> Array:
    """Give an outline, (1, corners, 2), round a region that has a cell in each of its rows."""
    height, width = inside.shape
    lefts, rights = inside.argmax(axis=1), width - inside[:, ::-1].argmax(axis=1)
    # Each station stands for the rows that are nearer to it than to any other.
    first_rows = np.maximum((np.arange(_STATIONS) - 0.5) * height / (_STATIONS - 1), 0).astype(int)
    lefts, rights = np.minimum.reduceat(lefts, first_rows), np.maximum.reduceat(rights, first_rows)
    return _between_sides(np.zeros(1), np.full(1, height), lefts[None], rights[None])


def _between_sides(starts: Array, ends: Array, lefts: Array, rights: Array) -> Array:
    """Give outlines that run down their left sides and up their right ones."""
    ys = np.linspace(starts, ends, _STATIONS, axis=1)
    return np.dstack([np.hstack([lefts, rights[:, ::-1]]), np.hstack([ys, ys[:, ::-1]])])


def _label_touching(cells: Array) -> Array:
    """Number cells, given as rows and columns, from 0, so that those in touch share a number."""
    # Most of a board has no streak, so long runs of empty rows are closed up.
    used_rows, row = np.unique(cells[0], return_inverse=True)
    steps = np.minimum(np.diff(used_rows, prepend=used_rows[:1]), len(_BRIDGE) + 1)
    cells = np.array([np.cumsum(steps)[row], cells[1]])
    mask = np.zeros(cells.max(axis=1, initial=0) + 1, np.uint8)
    mask[*cells] = 1
    _, labels = cv2.connectedComponents(cv2.dilate(mask, _BRIDGE))
    return labels[*cells] - 1


def _max_per_group(groups: Array, values: Array) -> Array:
    result = np.full(groups.max(initial=-1) + 1, values.min(initial=0))
    np.maximum.at(result, groups, values)
    return result


def _min_per_group(groups: Array, values: Array) -> Array:
    result = np.full(groups.max(initial=-1) + 1, values.max(initial=0))
    np.minimum.at(result, groups, values)
    return result


def _mean_per_group(groups: Array, values: Array, weights: Array) -> Array:
    return np.bincount(groups, values * weights) / np.bincount(groups, weights)
