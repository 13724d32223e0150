"""Which blob of a frame is which thing of the frame before."""

from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.following import doubts
from flawscope.parts.following.blobs import Blob
from flawscope.parts.following.motion import Motion
from flawscope.parts.following.tracks import Sight, Track

_FURTHEST_PX = 40
"""A thing is looked for up to so far from where it is expected."""
_NEAR_PX = 4
"""Outlines are uncertain by so much."""
_BLINK_FRAMES = 2
"""A thing in the middle of the view may go unseen for so long, and still be the same one."""


class Update(NamedTuple):
    """What one frame has shown."""

    gone: list[Track]
    surprise: float
    """How far from where they were expected the things that should be in view are, at most."""


class Tracker:
    """Keeps a track for each thing in view. Things that touch share a blob."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._motion: Motion | None = None

    def update(self, sight: Sight, frames: int | None) -> Update:
        """Take in a sight that comes so many frames after the last; None for the first."""
        expected = {
            track: track.place + track.velocity * ((frames or 1) + track.unseen_frames)
            for track in self.tracks
        }
        before = {track: track.blob for track in self.tracks}
        matches = _match(expected, sight)
        self._move(matches, expected, sight, frames or 1)
        for blob in sight.blobs:
            sharers = [track for track in matches if matches[track] is blob]
            if not sharers:
                sharers = [self._start(blob, sight, before, saw_it_come=frames == 1)]
            self._look(sharers, sight)

        for track in expected.keys() - matches.keys():
            track.unseen_frames += 1
        gone = [track for track in self.tracks if _is_gone(track)]
        self.tracks = [track for track in self.tracks if track not in gone]
        size = sight.scene.coarse.shape[1::-1]
        misses = [
            np.hypot(*(track.place - place)) if track in matches else np.inf
            for track, place in expected.items()
            if track.is_thing and (place > 0).all() and (place < size).all()
        ]
        return Update(gone, max(misses, default=0))

    def _move(
        self, matches: dict[Track, Blob], expected: dict[Track, Array], sight: Sight, frames: int
    ) -> None:
        shift = self._shift_of_picture(sight)
        blobs = list(matches.values())
        for track, blob in matches.items():
            elapsed = frames + track.unseen_frames
            unchanged = expected[track] - track.place
            step = _step(track.blob, blob, unchanged if shift is None else shift, unchanged)
            is_alone = blobs.count(blob) == 1
            place = sight.usual.place_of(blob) if is_alone else track.place + step
            track.move(blob, place, step, elapsed)

    def _shift_of_picture(self, sight: Sight) -> Array | None:
        """Measure it only while it is needed: when a blob has no edge to follow."""
        if not any(blob.spans.any() for blob in sight.blobs):
            self._motion = None
        elif self._motion is None:
            self._motion = Motion(sight.scene.coarse)
        else:
            return self._motion.step_to(sight.scene.coarse)
        return None

    def _start(
        self, blob: Blob, sight: Sight, before: dict[Track, Blob], *, saw_it_come: bool
    ) -> Track:
        """Begin a track for a blob that has come into view, or has split from another."""
        velocities = [track.velocity for track in before if track.is_thing] or [np.zeros(2)]
        entry = blob.contact if saw_it_come else None
        new = Track(blob, sight.usual.place_of(blob), np.median(velocities, axis=0), entry)
        inner = blob.points[len(blob.points) // 2]
        for track, was in before.items():
            if was.distance_to(inner - track.velocity) <= 1 and _lies_in(blob, was, track.velocity):
                new.entry, new.is_given = track.entry, track.is_given
                break
        self.tracks.append(new)
        return new

    def _look(self, sharers: list[Track], sight: Sight) -> None:
        """Settle how many things one blob is, and show it to their tracks."""
        first, *others = sorted(sharers, key=lambda t: (not t.is_given, not t.was_free))
        blob = first.blob
        doubt = sight.usual.doubt_about(blob)
        is_one_part = blob.is_free and doubt != doubts.TOUCHING
        for track in others.copy():
            if not track.is_thing or (is_one_part and not track.was_free):
                others.remove(track)
                self.tracks.remove(track)
        if doubt == doubts.TOUCHING and first.was_seen_well and not others:
            # Something has joined a part without ever showing by itself.
            others = [Track(blob, first.place, first.velocity, blob.contact)]
            self.tracks += others
        for track in first, *others:
            track.look(sight, doubts.TOUCHING if others else doubt)


def _match(expected: dict[Track, Array], sight: Sight) -> dict[Track, Blob]:
    """Pair the nearest first. A track that is left over may have run into another's blob."""
    if not expected or not sight.blobs:
        return {}
    tracks = list(expected)
    places = np.array([sight.usual.place_of(blob) for blob in sight.blobs])
    distances = np.linalg.norm(np.array(list(expected.values()))[:, None] - places, axis=2)
    matches: dict[Track, Blob] = {}
    for index in np.argsort(distances, axis=None):
        row, column = divmod(int(index), len(places))
        track, blob = tracks[row], sight.blobs[column]
        if distances[row, column] > _FURTHEST_PX:
            break
        if track not in matches and blob not in matches.values() and _may_become(track, blob):
            matches[track] = blob
    for track in tracks:
        if track not in matches:
            shift = expected[track] - track.place
            hosts = [blob for blob in sight.blobs if _has_joined(track, shift, blob)]
            if hosts:
                matches[track] = min(hosts, key=lambda blob: blob.distance_to(expected[track]))
    return matches


def _may_become(track: Track, blob: Blob) -> bool:
    """A part that is leaving must not take over the next one, which would then go unjudged."""
    if track.blob.is_free or not track.is_given:
        return True
    (low, high), slack = track.blob.box, _NEAR_PX + abs(track.velocity)
    overlaps = (blob.box[0] < high + slack).all() and (blob.box[1] > low - slack).all()
    return bool(overlaps and (not blob.is_free or track.has_stopped or track.was_free))


def _has_joined(track: Track, shift: Array, blob: Blob) -> bool:
    """Say whether a blob covers most of what should still be in view of a track."""
    points = track.blob.points[:: len(track.blob.points) // 8 + 1] + shift
    in_view = points[((points >= 0) & (points < blob.view_size)).all(axis=1)]
    covered = sum(blob.distance_to(point) <= _NEAR_PX for point in in_view)
    return covered > len(in_view) / 2


def _lies_in(blob: Blob, whole: Blob, shift: Array) -> bool:
    low, high = whole.box + shift
    return bool((blob.box[0] >= low - _NEAR_PX).all() and (blob.box[1] <= high + _NEAR_PX).all())


def _step(before: Blob, after: Blob, without_edges: Array, expected: Array) -> Array:
    """Give how far a blob has moved, by those sides of its box that are its own.

    Of two sides, the one that moved more as expected counts: the other may have met something.
    """
    is_own = ~(before.clipped | after.clipped)
    moves = after.box - before.box
    surprises = np.where(is_own, abs(moves - expected), np.inf)
    agree = is_own.all(axis=0) & (abs(moves[0] - moves[1]) <= _NEAR_PX)
    likelier = moves[surprises.argmin(axis=0), (0, 1)]
    return np.select([agree, is_own.any(axis=0)], [moves.mean(axis=0), likelier], without_edges)


def _is_gone(track: Track) -> bool:
    return track.unseen_frames > (_BLINK_FRAMES if track.blob.is_free else 0)
