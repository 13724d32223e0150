"""The network's maps into boxes."""

import cv2
import numpy as np

from flawscope.boards.detector import Detections
from flawscope.boards.net import layout
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, sigmoid, softmax

_AROUND = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)
_CHAIN_FLOOR = 0.03
_CHAIN_SHARE = 0.4
_STRETCH = 28
"""Cells of a streak whose sides are averaged; a longer streak may drift sideways."""


def decode(maps: Array, is_streak: Array, min_score: float) -> Detections:
    """Defects in working pixels. One that is found is the same at every lower `min_score`."""
    found = []
    if not is_streak.all():
        found.append(_spots(maps, np.flatnonzero(~is_streak), min_score))
    if is_streak.any():
        found += _streaks(maps, np.flatnonzero(is_streak), min_score)
    return Detections.join(found)


def _votes(maps: Array, shape: int, rows: Array, columns: Array) -> Array:
    """The box that each of these cells votes for, (4, ...)."""
    middle = (np.array([columns, rows, columns, rows]) + 0.5) * layout.STRIDE
    return middle + maps[layout.EDGES[shape], rows, columns] * layout.BOX_UNIT


def _spots(maps: Array, kinds: Array, min_score: float) -> Detections:
    heat = sigmoid(maps[layout.SPOT])
    peaks = np.nonzero((heat >= min_score) & (heat == cv2.dilate(heat, np.ones((3, 3), np.uint8))))
    rows = np.clip(peaks[0][:, None] + _AROUND[0], 0, heat.shape[0] - 1)
    columns = np.clip(peaks[1][:, None] + _AROUND[1], 0, heat.shape[1] - 1)
    weights = heat[rows, columns].astype(float) ** 2 + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    boxes = (_votes(maps, layout.SPOT, rows, columns) * weights).sum(axis=2).T
    shares = softmax(maps[layout.KINDS + kinds[:, None, None], rows, columns], axis=0)
    shares = (shares * weights).sum(axis=2)
    found = Detections(boxes, heat[peaks], kinds[shares.argmax(axis=0)], shares.max(axis=0))
    return found.take(geometry.suppress(found.boxes, found.scores, overlap=0.5))


def _streaks(maps: Array, kinds: Array, min_score: float) -> list[Detections]:
    shares = softmax(maps[layout.KINDS + kinds], axis=0)
    heats = sigmoid(maps[layout.STREAK]) * shares
    found = []
    for kind, heat, share in zip(kinds, heats, shares, strict=True):
        if heat.max() < min_score:
            continue
        for rows, columns in _chains(heat, min_score):
            weights = heat[rows, columns]
            score = np.sqrt(weights.max() * np.average(weights, weights=weights))
            if score >= min_score:
                box = _chain_box(_votes(maps, layout.STREAK, rows, columns), rows, columns, weights)
                sure = np.average(share[rows, columns], weights=weights)
                found.append(Detections(*(np.array([v]) for v in (box, score, kind, sure))))
    return found


def _chains(heat: Array, min_score: float) -> list[tuple[Array, Array]]:
    """Rows and columns of each run of touching cells that are strong for their neighbourhood."""
    count, regions = cv2.connectedComponents((heat > _CHAIN_FLOOR).view(np.uint8))
    peaks = np.zeros(count, np.float32)
    np.maximum.at(peaks, regions.ravel(), heat.ravel())
    floors = np.where(peaks >= min_score, peaks * _CHAIN_SHARE, np.inf)
    floors[0] = np.inf
    _, chains = cv2.connectedComponents((heat >= floors[regions]).view(np.uint8))
    rows, columns = np.nonzero(chains)
    return [(rows[run], columns[run]) for run in _runs(chains[rows, columns])]


def _runs(labels: Array) -> list[Array]:
    """The indices that hold each label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def _chain_box(votes: Array, rows: Array, columns: Array, weights: Array) -> Array:
    along = int(np.ptp(rows) >= np.ptp(columns))
    place = (columns, rows)[along] - (columns, rows)[along].min()
    weights = weights**2
    box = np.empty(4)
    for edge, near in ((along, place <= 1), (along + 2, place >= place.max() - 1)):
        box[edge] = np.average(votes[edge, near], weights=weights[near])
    stretch = place * max(round(place.max() / _STRETCH), 1) // (place.max() + 1)
    for edge, outermost in ((1 - along, np.min), (3 - along, np.max)):
        totals = np.bincount(stretch, weights * votes[edge])
        box[edge] = outermost(totals / np.bincount(stretch, weights))
    return box
