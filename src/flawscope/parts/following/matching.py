"""Which blob of a frame is which thing of the frame before."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.following.blobs import Blob, Usual
from flawscope.parts.following.tracks import Track

_FURTHEST_PX = 40
"""A thing is looked for up to so far from where it is expected."""
_NEAR_PX = 4
"""Outlines are uncertain by so much."""
_PROBES = 8
"""So many points of an outline are tried, to see whether it lies on another blob."""

Shifts = Mapping[Track, Array]
"""How far each track is expected to have moved since it was last seen."""


def rejoined(blobs: list[Blob], shifts: Shifts, usual: Usual) -> list[Blob]:
    """Join the pieces into which one part's blob has fallen, as it may with a change of light."""
    for track, shift in shifts.items():
        if len(blobs) < 2 or track.blob.area > usual.most_area:
            continue
        near = [blob for blob in blobs if _boxes_meet(track.blob, blob, shift, _NEAR_PX)]
        pieces = [blob for blob in near if len(near) > 1 and lies_on(blob, track.blob, -shift)]
        if len(pieces) > 1 and sum(piece.area for piece in pieces) <= usual.most_area:
            blobs = [blob for blob in blobs if blob not in pieces] + [reduce(Blob.joined, pieces)]
    return blobs


def match(blobs: list[Blob], shifts: Shifts, usual: Usual) -> dict[Track, Blob]:
    """Pair the nearest first. A track that is left over may have run into another's blob."""
    if not shifts or not blobs:
        return {}
    tracks = list(shifts)
    expected = np.array([track.place + shifts[track] for track in tracks])
    places = np.array([usual.place_of(blob) for blob in blobs])
    distances = np.linalg.norm(expected[:, None] - places, axis=2)
    matches: dict[Track, Blob] = {}
    for index in np.argsort(distances, axis=None):
        row, column = divmod(int(index), len(blobs))
        track, blob = tracks[row], blobs[column]
        if distances[row, column] > _FURTHEST_PX:
            break
        if track not in matches and blob not in matches.values() and _may_become(track, blob):
            matches[track] = blob
    for track in tracks:
        if track not in matches:
            hosts = (blob for blob in blobs if lies_on(track.blob, blob, shifts[track]))
            if host := next(hosts, None):
                matches[track] = host
    return matches


def lies_on(blob: Blob, other: Blob, shift: Array) -> bool:
    """Say whether `other` covers most of what is in view of a blob that is moved by `shift`."""
    if not _boxes_meet(blob, other, shift, _NEAR_PX):
        return False
    points = blob.points[:: len(blob.points) // _PROBES + 1] + shift
    in_view = points[((points >= 0) & (points < blob.view_size)).all(axis=1)]
    return sum(other.distance_to(point) <= _NEAR_PX for point in in_view) > len(in_view) / 2


def step_between(before: Blob, after: Blob, expected: Array, without_edges: Array) -> Array:
    """Give how far a blob has moved, by those sides of its box that are its own.

    If two sides disagree, the one that moved more as expected counts.
    """
    is_own = before.own_sides & after.own_sides
    moves = after.box - before.box
    surprises = np.where(is_own, abs(moves - expected), np.inf)
    agree = is_own.all(axis=0) & (abs(moves[0] - moves[1]) <= _NEAR_PX)
    likelier = moves[surprises.argmin(axis=0), (0, 1)]
    by_edges = np.where(agree, moves.mean(axis=0), likelier)
    return np.where(is_own.any(axis=0), by_edges, without_edges)


def _may_become(track: Track, blob: Blob) -> bool:
    """A part that is leaving must not take over the next one, which would then go unjudged."""
    if track.blob.is_free or not track.is_given:
        return True
    return _boxes_meet(track.blob, blob, np.zeros(2), _NEAR_PX + np.hypot(*track.velocity))


def _boxes_meet(blob: Blob, other: Blob, shift: Array, slack: float) -> bool:
    left, top, right, bottom = (blob.box + shift).ravel().tolist()
    x0, y0, x1, y1 = other.box.ravel().tolist()
    return max(left - x1, top - y1, x0 - right, y0 - bottom) <= slack
