"""Deciding when each thing in view is given, and with which frame."""

from collections.abc import Iterable

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import PictureError
from flawscope.core.frames import Frame, Passage
from flawscope.core.pictures import Picture
from flawscope.parts.following import doubts
from flawscope.parts.following.examples import Examples
from flawscope.parts.following.finders import DifferenceFinder, Finder, SilhouetteFinder
from flawscope.parts.following.isolating import by_itself
from flawscope.parts.following.tracker import Tracker, Update
from flawscope.parts.following.tracks import Shot, Sight, Track
from flawscope.parts.preparation.ignoring import check_mask_fits
from flawscope.parts.preparation.pose.scene import look_at
from flawscope.parts.preparation.views import Preparation
from flawscope.parts.preparation.window import crop

_LAST_CHANCE_PX = 10
"""A thing that is so far past the usual place, and has not been seen well, is given up."""
_MOST_REFUSALS = 3
"""So many frames of a moving part are tried, if they are blurred. Then it may still stop."""
_FASTEST_PX = 32
"""In each frame. Until a part has been seen to move, the belt is taken to be this fast."""
_SLOWEST_PX = 2
"""In each frame: the least that is reckoned with in lost frames, however slow parts have been."""
_SPEED_MARGIN = 1.5
"""In lost frames, the belt may have run this many times faster than it was ever seen to."""
_MOST_SURPRISE_PX = 16
"""After lost frames, a blob that is further from where a thing was expected may be another."""


class PartFollower:
    """Gives each part in one stream once, as it passes the usual place or stops. A `Follower`."""

    def __init__(self, name: str, preparation: Preparation, examples: Iterable[bytes]) -> None:
        self._name = name
        self._preparation = preparation
        self._examples = Examples(() if preparation.aligns else examples)
        self._count = 0
        self._start_again()

    def _start_again(self) -> None:
        aligner, limits = self._preparation.aligner, self._preparation.limits
        self._finder: Finder = (
            SilhouetteFinder(aligner, limits, self._examples)
            if aligner
            else DifferenceFinder(limits, self._examples)
        )
        self._tracker = Tracker()
        self._shape: tuple[int, ...] | None = None
        self._last_number: int | None = None
        self._top_speed = 0.0
        self.problem: str | None = None

    def add(self, frame: Frame) -> list[Passage]:
        """Take in the next frame, and give whatever has now passed."""
        passages = self.finish() if frame.pixels.shape != self._shape else []
        self._shape = frame.pixels.shape
        try:
            sight = self._see(frame.pixels)
        except PictureError as cause:
            if not self.problem:
                passages.append(self._passage(frame.pixels.copy(), str(cause)))
            self.problem = self.problem or str(cause)
            return passages

        frames = None if self._last_number is None else max(frame.number - self._last_number, 1)
        update = self._tracker.update(sight, frames)
        passages += self._give_gone(update, sight, frames or 1)
        passages += self._give_due(sight)
        speeds = [np.hypot(*track.velocity) for track in self._tracker.tracks if track.is_thing]
        self._top_speed = max([self._top_speed, *speeds])
        self._last_number, self.problem = frame.number, None
        return passages

    def finish(self) -> list[Passage]:
        """Give whatever is still in view. A later frame starts a new stream."""
        owed = [track for track in self._tracker.tracks if track.is_owed]
        self._start_again()
        return [self._give(track) for track in _in_order(owed)]

    def _see(self, pixels: Pixels) -> Sight:
        picture, preparation = _as_picture(self._name, pixels), self._preparation
        window, _ = crop(picture, preparation.limits.roi)
        preparation.limits.check_size(self._name, window)
        if preparation.ignore:
            check_mask_fits(preparation.ignore, self._name, picture.size)
        scene = look_at(window)
        return Sight(pixels, scene, *self._finder.find(scene))

    def _give_gone(self, update: Update, sight: Sight, frames: int) -> list[Passage]:
        """Give what has left the view, and what may have crossed it in lost frames."""
        has_gap = frames > 1
        gone = [t for t in update.gone if t.is_owed and (has_gap or not t.has_withdrawn)]
        passages = [
            self._give(track, doubts.LOST_FRAMES if has_gap and not track.was_seen_well else None)
            for track in _in_order(gone)
        ]
        is_told = self.problem or any(passage.doubt for passage in passages)
        if has_gap and not is_told and self._may_have_missed(update, sight, frames):
            passages.append(self._passage(sight.pixels, doubts.LOST_FRAMES))
        return passages

    def _may_have_missed(self, update: Update, sight: Sight, frames: int) -> bool:
        speed = max(_SPEED_MARGIN * self._top_speed or _FASTEST_PX, _SLOWEST_PX)
        could_cross = speed * frames > min(sight.scene.coarse.shape[:2])
        could_be_replaced = any(
            track.is_given and track.has_stopped and speed * frames > track.blob.diameter
            for track in self._tracker.tracks
        )
        return could_cross or could_be_replaced or update.surprise > _MOST_SURPRISE_PX

    def _give_due(self, sight: Sight) -> list[Passage]:
        """Give what will not be seen better, after all that is ahead of it."""
        passages = []
        for track in _in_order([t for t in self._tracker.tracks if t.is_thing]):
            if track.is_too_long:
                track.give_up_a_length()
                passages.append(self._passage(sight.pixels, doubts.ENDLESS))
            elif track.is_owed and self._is_due(track, sight):
                passages += [self._give(ahead) for ahead in self._owed_ahead_of(track)]
                passages.append(self._give(track))
        return passages

    def _is_due(self, track: Track, sight: Sight) -> bool:
        place, shot = sight.usual.place, track.shot
        if shot is None or shot.doubt:
            is_stuck = track.has_stopped and track.blob.is_free and self._preparation.aligns
            return is_stuck or (track.is_past(place, _LAST_CHANCE_PX) and not track.only_reaches_in)
        is_present = shot.sight is sight
        if track.has_stopped and is_present:
            return True
        if not track.is_past(place):
            return False
        if track.refusals and not is_present:
            return True
        if track.refusals < _MOST_REFUSALS and self._is_fit(shot):
            return True
        track.refusals += 1
        return False

    def _is_fit(self, shot: Shot) -> bool:
        """Say whether the model would judge a shot. One that is blurred is worth waiting out."""
        try:
            self._preparation(_as_picture(self._name, self._alone(shot)))
        except PictureError:
            return False
        return True

    def _owed_ahead_of(self, track: Track) -> list[Track]:
        ahead = [
            other
            for other in self._tracker.tracks
            if other.is_owed
            and not other.only_reaches_in
            and (other.place - track.place) @ track.heading > 0
        ]
        return _in_order(ahead)

    def _give(self, track: Track, doubt: str | None = None) -> Passage:
        shot, track.is_given = track.shot, True
        assert shot is not None  # a track is shown the frame that starts it
        doubt = doubt or shot.doubt
        return self._passage(shot.pixels if doubt else self._alone(shot), doubt)

    def _alone(self, shot: Shot) -> Pixels:
        return by_itself(shot, self._preparation.limits.roi)

    def _passage(self, pixels: Pixels, doubt: str | None) -> Passage:
        self._count += 1
        return Passage(_as_picture(f"{self._name}#{self._count}", pixels), doubt)


def _as_picture(name: str, pixels: Pixels) -> Picture:
    return Picture(name, pixels, (0, 0, pixels.shape[1], pixels.shape[0]))


def _in_order(tracks: list[Track]) -> list[Track]:
    """Put the one that is furthest along first."""
    heading: Array = sum((track.heading for track in tracks), np.zeros(2))
    return sorted(tracks, key=lambda track: -float(track.place @ heading))
