"""Boards under an area camera, whose frames overlap."""

import cv2
import numpy as np

from flawscope.boards.following import doubts
from flawscope.boards.following.gaps import Cut, GapCutter
from flawscope.boards.following.lookout import Lookout
from flawscope.boards.following.stitching import Sighting, Stitcher
from flawscope.boards.following.tracking import STEP, Motion, Step, Tracker
from flawscope.boards.following.view import View
from flawscope.boards.rig import Rig
from flawscope.core.arrays import Array, Pixels, Scale
from flawscope.io.images import to_grey

_SLOW = 0.1
"""Of the view, in one frame. While wood moves less, every second frame is passed over."""
_FARTHEST_RETURN = 0.7
"""Of the view. Wood that comes back farther shows that the belt now runs the other way."""
_BORDER = 1 / 5
"""Of the view. Wood that comes no farther in, and goes again, has not passed."""
_FASTEST = 1 / 3
"""Of the view, in one frame. The belt is taken to run so fast until its speed has been measured."""
_FARTHEST_FOLLOWED = 1 / 2
"""Of the view. After a longer loss, what matches the key frame's wood may be the next board."""
_MOST_UNFOLLOWED_FRAMES = 100
"""Wood that cannot be followed at all is reported this often, even if the view never empties."""


class AreaCamera:
    """Follows the wood from when it comes into an empty view until the view is empty again.

    Each frame is compared with a key frame, and becomes the next one once the wood has moved by a
    step. So wood that stands or creeps adds neither pixels nor errors. The way in which it travels
    is taken from its first step.
    """

    def __init__(self, first: Pixels, rig: Rig | None, scale: Scale) -> None:
        self._view, self._scale = View(first, rig), scale
        self._lookout = Lookout(starts_empty=True)
        self._key: Sighting | None = None
        self._tracker: Tracker | None = None
        self._stitcher: Stitcher | None = None
        self._way: tuple[int, bool] | None = None
        """The axis along which the last boards travelled, and whether they had to be turned."""
        self._is_returning = False
        self._frames_since_key = 0
        self._is_slow = False
        self._dropped: str | None = None
        """The doubt, if frames were dropped since the key frame."""
        self._views_unseen = 0.0
        """How far the belt may have run in those frames, in views."""
        self._cause = doubts.BEGAN
        """Why a board's leading end would have passed unseen before the key frame."""
        self._unfollowed: Sighting | None = None
        self._unfollowed_frames = 0
        self._top_speed: float | None = None
        """The highest that has been measured, in views a frame."""
        self._may_have_missed = False
        """Whether a board could have crossed the view in dropped frames."""
        self._missed: Cut | None = None
        """The report of that, until it is known that no board in view stands for it."""

    def note_dropped_frames(self, count: int) -> None:
        """Put the wood in doubt that crosses the middle of the view before the next key frame."""
        self._dropped = doubts.DROPPED
        views_passed = (count + 1) * (self._top_speed or _FASTEST)
        self._views_unseen = max(views_passed, self._views_unseen)
        if self._key is None or self._stitcher is None:
            self._may_have_missed = views_passed > 1
        elif not self._stitcher.has_reached_the_middle(self._key.wood):
            self._may_have_missed = views_passed > self._stitcher.way_out(self._key.wood)

    def add(self, pixels: Pixels) -> list[Cut]:
        """Take in the next frame."""
        if self._may_have_missed:
            # The report waits for a frame that comes in its turn, so a run of losses gives one.
            self._may_have_missed = False
            self._missed = Cut(self._whole(pixels).copy(), doubts.MISSED)
            return self._follow(pixels)
        return self._with_what_was_missed(self._follow(pixels))

    def finish(self) -> list[Cut]:
        """Give what is still in view."""
        if self._key and self._stitcher is None and self._unfollowed is None:
            cuts = [Cut(self._whole(self._key.pixels), doubts.ENDED)]
        else:
            cuts = self._end(doubts.ENDED, with_what_is_coming=True)
        return self._with_what_was_missed(cuts)

    def _with_what_was_missed(self, cuts: list[Cut]) -> list[Cut]:
        """A board that came into view within the same dropped frames shares one result with it."""
        if self._missed is None or (self._key and not cuts):
            return cuts
        missed, self._missed = self._missed, None
        return cuts if cuts and cuts[0].doubt == doubts.DROPPED else [missed, *cuts]

    def _follow(self, pixels: Pixels) -> list[Cut]:
        self._frames_since_key += 1
        if self._is_slow:
            self._is_slow = False
            return []
        small = self._view.small(pixels)
        grey = to_grey(small)
        motion = self._tracker.follow(grey) if self._tracker else Motion.LOST
        if motion is Motion.STILL:
            self._is_slow = True
            return []
        if self._views_unseen > _FARTHEST_FOLLOWED and self._stitcher:
            motion = Motion.LOST
        wood = self._lookout.find_wood(small, self._axis_of_travel(motion))
        if self._key is None and not wood.any():
            return self._watch_the_empty_belt(small, pixels)

        sighting = Sighting(pixels.copy(), grey.copy(), wood)
        cuts = self._step(sighting, motion) if isinstance(motion, Step) else self._leap(sighting)
        self._key, self._dropped, self._frames_since_key = sighting, None, 0
        self._views_unseen = 0
        if wood.any():
            along = self._stitcher.along if self._stitcher else None
            self._tracker = Tracker(sighting.grey, wood, along)
            return cuts
        return cuts + self._end(self._cause, with_what_is_coming=False)

    def _axis_of_travel(self, motion: Step | Motion) -> int | None:
        if isinstance(motion, Step):
            return motion.axis
        if self._stitcher:
            return self._stitcher.along
        return self._way[0] if self._way else None

    def _watch_the_empty_belt(self, small: Pixels, pixels: Pixels) -> list[Cut]:
        self._dropped, self._views_unseen = None, 0
        stranger = self._lookout.stranger(small, pixels)
        return [] if stranger is None else [Cut(self._whole(stranger), doubts.NOT_A_BOARD)]

    def _step(self, sighting: Sighting, step: Step) -> list[Cut]:
        along, across = np.multiply(step.shift, self._view.factor).tolist()
        speed = abs(along) / self._frames_since_key / self._view.size[step.axis]
        self._is_slow = speed < _SLOW
        if not self._dropped:
            self._top_speed = max(speed, self._top_speed or 0)
        self._stitcher = self._stitcher or self._begin(step.axis, is_turned=along > 0)
        cuts = self._stitcher.step(sighting, along, across, self._dropped)
        views = self._stitcher.travel / self._view.size[step.axis]
        if views < -(_FARTHEST_RETURN if self._is_returning else STEP):
            self._stitcher = self._way = None  # it travels the other way, so all begins anew
        else:
            self._cause = doubts.LOST
        if self._stitcher and views > _FARTHEST_RETURN:
            self._way = step.axis, self._stitcher.is_turned
        return cuts

    def _begin(self, axis: int, *, is_turned: bool) -> Stitcher:
        """Wood that comes in from where the last board left is that board, which is done."""
        assert self._key
        wood = self._lookout.look_again(self._key.wood, self._view.small(self._key.pixels), axis)
        first = self._key._replace(wood=wood)
        self._is_returning = self._way == (axis, not is_turned)
        if self._is_returning:
            first, is_turned = first._replace(wood=np.zeros_like(first.wood)), not is_turned
        self._unfollowed, self._unfollowed_frames = None, 0
        stretch = self._scale[axis] / self._scale[1 - axis]
        cutter = GapCutter(along=axis, stretch=stretch, began=self._cause)
        return Stitcher(first, self._view, cutter, along=axis, is_turned=is_turned)

    def _leap(self, sighting: Sighting) -> list[Cut]:
        """Go on from a frame in which the key frame's wood was not found."""
        if self._key is None:
            self._cause = self._dropped or self._cause
            return []
        self._cause = self._dropped or doubts.LOST
        if self._stitcher and self._stitcher.has_reached_the_middle(self._key.wood):
            if self._may_have_skipped_a_board(sighting):
                self._stitcher.expect_hole()  # so the report follows the board that is being built
            guess = STEP * self._view.size[self._stitcher.along]
            return self._stitcher.leap(sighting, guess, self._cause)
        # Nothing of this wood has been built, so nothing is lost if it can be followed from here.
        key = self._key
        cuts = self._end(self._cause, with_what_is_coming=False) if self._stitcher else []
        if self._unfollowed is None or key.wood.sum() > self._unfollowed.wood.sum():
            self._unfollowed = key
        self._unfollowed_frames += 1
        if self._unfollowed_frames >= _MOST_UNFOLLOWED_FRAMES:
            cuts += self._report_unfollowed()
        return cuts

    def _may_have_skipped_a_board(self, after: Sighting) -> bool:
        """Whether a whole board could have crossed the middle in the dropped frames."""
        assert self._key and self._stitcher
        was_coming = self._stitcher.has_yet_to_cross(self._key.wood)
        has_crossed = self._stitcher.has_reached_the_middle(after.wood)
        return self._views_unseen > (_FARTHEST_FOLLOWED if was_coming or has_crossed else 1)

    def _end(self, doubt: str, *, with_what_is_coming: bool) -> list[Cut]:
        stitcher = self._stitcher
        self._key = self._tracker = self._stitcher = None
        if stitcher is None:
            return self._report_unfollowed()
        return stitcher.finish(doubt, with_what_is_coming=with_what_is_coming)

    def _report_unfollowed(self) -> list[Cut]:
        seen, self._unfollowed, self._unfollowed_frames = self._unfollowed, None, 0
        if seen is None or _only_peeps_in(seen.wood):
            return []
        return [Cut(self._whole(seen.pixels), self._cause)]

    def _whole(self, pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(self._view.strip(pixels, 0, 0, self._view.size[0]))


def _only_peeps_in(wood: Array) -> bool:
    x, y, width, height = cv2.boundingRect(wood)
    low, high = np.divide([(x, y), (x + width, y + height)], wood.shape[::-1])
    return bool((high < _BORDER).any() or (low > 1 - _BORDER).any())
