"""Turning the finder's maps into boxes. `layout` says what the maps mean."""

import cv2
import numpy as np

from flawscope.boards.detectors.detector import Detections
from flawscope.boards.detectors.net import layout
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, sigmoid, softmax

_NEIGHBOUR_ROWS, _NEIGHBOUR_COLUMNS = np.mgrid[-1:2, -1:2].reshape(2, 9)
"""The offsets of the 3x3 cells that vote on a spot."""
_SAME_SPOT_OVERLAP = 0.5
"""Two spots are one if they share more than this part of the smaller box."""
_CHAIN_FLOOR = 0.03
"""A cell with no more heat than this is part of no streak."""
_CHAIN_SHARE = 0.4
"""A cell is strong if it has this share of the greatest heat in its region."""
_SECTION_CELLS = 28
"""Cells of a streak whose sides are averaged; a longer streak may drift sideways."""


def decode(maps: Array, is_streak: Array, min_score: float) -> Detections:
    """Return defects in working pixels. One that is found is the same at any lower `min_score`."""
    found = []
    if not is_streak.all():
        found.append(_spots(maps, np.flatnonzero(~is_streak), min_score))
    if is_streak.any():
        found.append(_streaks(maps, np.flatnonzero(is_streak), min_score))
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

    found = Detections(boxes, scores, kinds[kind_shares.argmax(axis=0)], kind_shares.max(axis=0))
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

    # The kinds' maps are stacked with an empty row between, so that one pass labels them all.
    stacked_cells = np.array([kind * (len(presence) + 1) + rows, columns])
    region = _label_touching(stacked_cells)
    region_peak = _max_per_group(region, heat)[region]
    strong = (region_peak >= min_score) & (heat >= _CHAIN_SHARE * region_peak)
    if not strong.any():
        return Detections.join([])
    chain = _label_touching(stacked_cells[:, strong])
    rows, columns = rows[strong], columns[strong]
    heat = heat[strong]

    votes = _votes(maps, layout.STREAK, rows, columns)
    found = Detections(
        boxes=_chain_boxes(chain, votes, np.array([columns, rows]), weights=heat**2),
        scores=np.sqrt(_max_per_group(chain, heat) * _mean_per_group(chain, heat, heat)),
        kinds=kinds[_max_per_group(chain, kind[strong])],
        kind_scores=_mean_per_group(chain, kind_share[strong], heat),
    )
    return found.take(found.scores >= min_score)


def _chain_boxes(chain: Array, votes: Array, cells_xy: Array, weights: Array) -> Boxes:
    """Return a box for each chain, given each cell's chain number, vote and place."""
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

    section_count = np.maximum(np.round(span / _SECTION_CELLS), 1)
    section_in_chain = offset * section_count // (span + 1)
    _, section = np.unique(section_in_chain * len(runs_down) + chain, return_inverse=True)
    section_lefts = _mean_per_group(section, votes[across, cell], weights)
    section_rights = _mean_per_group(section, votes[across + 2, cell], weights)
    left = _min_per_group(chain, section_lefts[section])
    right = _max_per_group(chain, section_rights[section])
    return np.where(runs_down, [left, start, right, end], [start, left, end, right]).T


def _label_touching(cells: Array) -> Array:
    """Number cells, given as rows and columns, from 0, so that those in touch share a number."""
    mask = np.zeros(cells.max(axis=1, initial=0) + 1, np.uint8)
    mask[*cells] = 1
    _, labels = cv2.connectedComponents(mask)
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
