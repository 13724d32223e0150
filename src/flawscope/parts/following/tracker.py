"""Keeping one track for each thing in view, as blobs come, meet, part and go."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.parts.following import doubts
from flawscope.parts.following.blobs import Blob
from flawscope.parts.following.matching import Shifts, lies_on, match, rejoined, step_between
from flawscope.parts.following.motion import Motion
from flawscope.parts.following.tracks import Sight, Track

_BLINK_FRAMES = 2
"""A thing in the middle of the view may go unseen for so long, and still be the same one."""
_PIECE_SHARE = 0.5
"""Of a part's area. What was never larger, and joins a part, was a piece of that part."""


class Update(NamedTuple):
    """What one frame has shown."""

    gone: list[Track]
    surprise: float
    """How far from where they were expected the things that should be in view are, at most."""


class Tracker:
    """The tracks of one stream. Things that touch share a blob."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._motion: Motion | None = None

    def update(self, sight: Sight, frames: int | None) -> Update:
        """Take in a sight that comes so many frames after the last; None for the first."""
        for track in self.tracks:
            track.unseen_frames += frames or 1
        shifts = {track: track.velocity * track.unseen_frames for track in self.tracks}
        sight.blobs = rejoined(sight.blobs, shifts, sight.usual)
        matches = match(sight.blobs, shifts, sight.usual)
        surprise = _surprise(shifts, matches, sight)

        unmatched = [blob for blob in sight.blobs if blob not in matches.values()]
        parents = {blob: _parent_of(blob, shifts) for blob in unmatched}
        started = [self._start(blob, parents[blob], sight, frames == 1) for blob in unmatched]
        self._move(matches, shifts, sight, have_split=list(parents.values()))
        self.tracks += started
        for blob in sight.blobs:
            self._look([track for track in self.tracks if track.blob is blob], sight)

        gone = [track for track in self.tracks if _is_gone(track)]
        self.tracks = [track for track in self.tracks if track not in gone]
        return Update(gone, surprise)

    def _start(self, blob: Blob, parent: Track | None, sight: Sight, saw_it_come: bool) -> Track:
        """Begin a track for a blob that has come into view, or has split from another."""
        place = sight.usual.place_of(blob)
        if parent:
            track = Track(blob, place, parent.velocity, parent.entry)
            track.is_given = parent.is_given
            return track
        velocities = [track.velocity for track in self.tracks if track.is_thing] or [np.zeros(2)]
        entry = blob.contact if saw_it_come else None
        return Track(blob, place, np.median(velocities, axis=0), entry)

    def _move(
        self,
        matches: dict[Track, Blob],
        shifts: Shifts,
        sight: Sight,
        have_split: list[Track | None],
    ) -> None:
        measured = self._shift_of_picture(sight)
        shared_before = Counter(track.blob for track in matches)
        shared_now = Counter(matches.values())
        for track, blob in matches.items():
            expected = shifts[track]
            if track in have_split or shared_before[track.blob] != shared_now[blob]:
                step = expected  # its outline has changed, and says nothing of its speed
            else:
                without_edges = expected if measured is None else measured
                step = step_between(track.blob, blob, expected, without_edges)
            place = sight.usual.place_of(blob) if shared_now[blob] == 1 else track.place + step
            track.move(blob, place, step)

    def _shift_of_picture(self, sight: Sight) -> Array | None:
        """Measure it only while it is needed: when a blob has no edge to follow."""
        if not any(blob.spans.any() and not blob.is_seam for blob in sight.blobs):
            self._motion = None
        elif self._motion is None:
            self._motion = Motion(sight.scene.coarse)
        else:
            return self._motion.step_to(sight.scene.coarse)
        return None

    def _look(self, sharers: list[Track], sight: Sight) -> None:
        """Settle how many things one blob is, and show it to their tracks."""
        first, *others = sorted(sharers, key=lambda track: (not track.is_given, -track.most_area))
        doubt = sight.usual.doubt_about(first.blob)
        is_too_large = doubt == doubts.TOUCHING
        for track in others.copy():
            is_piece = not is_too_large and track.most_area < _PIECE_SHARE * sight.usual.area
            if is_piece or not track.is_thing:
                others.remove(track)
                self.tracks.remove(track)
        has_grown = first.blob.area - first.area_alone > _PIECE_SHARE * sight.usual.area
        if is_too_large and has_grown and not others:
            # Something has joined a part without ever showing much of itself.
            others = [Track(first.blob, first.place, first.velocity, first.blob.contact)]
            self.tracks += others
        for track in first, *others:
            track.look(sight, doubts.TOUCHING if others else doubt)


def _parent_of(blob: Blob, shifts: Shifts) -> Track | None:
    return next((track for track in shifts if lies_on(blob, track.blob, -shifts[track])), None)


def _surprise(shifts: Shifts, matches: dict[Track, Blob], sight: Sight) -> float:
    surprise = 0.0
    for track, shift in shifts.items():
        expected = track.place + shift
        if track.is_thing and (expected > 0).all() and (expected < track.blob.view_size).all():
            found = sight.usual.place_of(matches[track]) if track in matches else np.inf
            surprise = max(surprise, np.hypot(*(found - expected)))
    return surprise


def _is_gone(track: Track) -> bool:
    return track.unseen_frames > (_BLINK_FRAMES if track.blob.is_free else 0)
