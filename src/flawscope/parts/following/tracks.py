"""One thing on its way through the view: how it moves, and the best frame of it so far."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.parts.following.blobs import Blob, Usual
from flawscope.parts.preparation.pose.scene import Scene

_STILL_PX, _STILL_FRAMES = 1.5, 8
"""A thing has stopped when it has stayed within so far for so long."""
_STEPS = 3
"""The velocity is the median of so many steps, since an outline may jump in one frame."""
_HEADING_PX = 4
"""After so far its direction is known."""
_MOST_OVERRUN_SHARE = 0.25
"""Of the view. A part may be longer than the view by so much."""
_HAND_FRAMES = 5
"""A hand is in view for at least so long. What is seen more briefly may be a fast part."""


@dataclass(eq=False)
class Sight:
    """One frame, and all that was found in it."""

    borrowed: Pixels
    """The camera may write the next frame into these pixels."""
    scene: Scene
    blobs: list[Blob]
    usual: Usual

    @cached_property
    def pixels(self) -> Pixels:
        """A copy of the frame, made if any track wants to keep it."""
        return self.borrowed.copy()


class Shot(NamedTuple):
    """A frame that shows a thing, and why it cannot be judged by that, if it cannot."""

    pixels: Pixels
    sight: Sight
    blob: Blob
    doubt: str | None
    distance: float
    """From the usual place."""


class Track:
    """A part, or anything else that may turn out to be one."""

    def __init__(self, blob: Blob, place: Array, velocity: Array, entry: Array | None) -> None:
        self.blob = blob
        self.place = place
        self.velocity = velocity
        """In each frame."""
        self.entry = entry
        """Where it came through the frame, if that was seen."""
        self.shot: Shot | None = None
        self.is_given = False
        self.is_thing = False
        """False while it may still be a seam or dirt."""
        self.was_free = False
        self.most_area = blob.area
        self.unseen_frames = 0
        self.refusals = 0
        """How many of its shots the model has found blurred or badly lit."""
        self._overrun: Array = np.zeros(2)
        """How many views it has moved while it ran right through the view."""
        self._lengths_given_up = 0
        self._seen_frames = 0
        self._diameter = blob.diameter
        self._steps: deque[Array] = deque(maxlen=_STEPS)
        self._travel: Array = np.zeros(2)
        self._wander: Array = np.zeros(2)
        self._still_frames = 0

    def move(self, blob: Blob, place: Array, step: Array) -> None:
        """Go on to a blob, which is `step` further on."""
        self._steps.append(step / self.unseen_frames)
        is_full = len(self._steps) == _STEPS
        self.velocity = np.sort(self._steps, axis=0)[_STEPS // 2] if is_full else self._steps[-1]
        self._travel = self._travel + self.velocity * self.unseen_frames
        self._overrun += step * (blob.spans & self.blob.spans) / blob.view_size
        self.blob, self.place = blob, place
        self._wander = self._wander + step
        self._still_frames += 1
        if np.hypot(*self._wander) > _STILL_PX:
            self._wander, self._still_frames = np.zeros(2), 0

    def look(self, sight: Sight, doubt: str | None) -> None:
        """Take note of the present frame, and keep it if it is the best yet."""
        blob, usual = self.blob, sight.usual
        self.unseen_frames = 0
        self._seen_frames += 1
        self._diameter = max(self._diameter, blob.diameter)
        self.most_area = max(self.most_area, blob.area)
        self.was_free |= blob.is_free
        self.is_thing = self.is_thing or not (blob.is_seam or usual.is_dirt(blob))
        if self.is_given:
            return
        distance = float(np.hypot(*(self.place - usual.place)))
        best = self.shot
        is_better = best is None or (bool(doubt), distance) < (bool(best.doubt), best.distance)
        is_sharper = doubt is None and (self.has_stopped or self.refusals > 0)
        if is_better or is_sharper:
            self.shot = Shot(sight.pixels, sight, blob, doubt, distance)

    @property
    def is_owed(self) -> bool:
        """Whether it has yet to get its result."""
        return self.is_thing and not self.is_given

    @property
    def was_seen_well(self) -> bool:
        """Whether there is a frame by which to judge it."""
        return self.shot is not None and self.shot.doubt is None

    @property
    def area_alone(self) -> float:
        """Its area when it was seen well; infinite if it never was."""
        return self.shot.blob.area if self.shot and self.was_seen_well else np.inf

    @property
    def has_stopped(self) -> bool:
        """Whether it has lain still for some frames."""
        return self._still_frames >= _STILL_FRAMES

    @property
    def heading(self) -> Array:
        """The direction in which it has come, of length one; zero if it has hardly moved."""
        length = np.hypot(*self._travel)
        return self._travel / length if length > _HEADING_PX else np.zeros(2)

    @property
    def only_reaches_in(self) -> bool:
        """Whether it still hangs in the frame where it came in, as a hand does."""
        contact = self.blob.contact
        if self.was_free or self.was_seen_well or self.entry is None or contact is None:
            return False
        return bool(np.hypot(*(contact - self.entry)) < self._diameter / 2)

    @property
    def has_withdrawn(self) -> bool:
        """Whether, now that it is gone, it went back the way it came and so did not pass."""
        return self.only_reaches_in and self._seen_frames >= _HAND_FRAMES

    @property
    def is_too_long(self) -> bool:
        """Whether more of it has gone by than one frame can show."""
        return float(abs(self._overrun).max()) > self._lengths_given_up + _MOST_OVERRUN_SHARE

    def give_up_a_length(self) -> None:
        """Note that one view's length of it is not judged. The next will be too long again."""
        self.is_given = True
        self._lengths_given_up += 1

    def is_past(self, place: Array, margin: float = 0) -> bool:
        """Say whether its end has shown, and it is as near to `margin` past a place as it gets."""
        heading = self.heading
        axis = abs(heading).argmax()
        is_still_coming_in = self.blob.clipped[int(heading[axis] < 0), axis]
        if not heading.any() or is_still_coming_in:
            return False
        return bool((self.place + self.velocity / 2 - place) @ heading >= margin)
