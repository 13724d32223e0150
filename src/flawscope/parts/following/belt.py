"""What the view looks like with nothing in it, as the light drifts."""

import cv2
import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.parts.preparation.light import MOST_GAIN
from flawscope.parts.preparation.pose.scene import Scene, strongest_channel
from flawscope.parts.preparation.pose.silhouette import THRESHOLD_GRAINS

_GRAIN_RATIO = 2.0
"""A background with this many times the grain of another was fitted to something on the belt."""
_GRAIN_GROWTH = 1.01
"""For each frame. It is slow, so that a thing that creeps in is not taken for grain."""
_FLICKER_SHARE = 0.1
"""Of the belt's level: how much the light may have changed since the belt was last seen."""
_PATIENCE_FRAMES = 30
"""Another background that stays for so long is the belt in a new light."""
_LIGHT_RATE = 0.01
"""Of a change of light, so much is followed in one frame: too little to take in a pale part."""
_LEAST_CLEAR_SHARE = 0.1
"""So much of the view must show the belt for its light to be measured."""


class Belt:
    """The smooth background of the last frame that showed it well."""

    def __init__(self, scene: Scene, *, may_be_covered: bool) -> None:
        """`may_be_covered` says that a plain view of another brightness may be a part."""
        self._may_be_covered = may_be_covered
        self._colours = scene.background.astype(np.float32)
        self._grain = scene.grain
        self._disagreements = 0
        self._is_fresh = True

    def update(self, scene: Scene, *, shows_belt: bool) -> bool:
        """Take in a frame, and say whether its background is a new kind of belt."""
        grain, level, known = scene.grain, scene.background.mean(), self._colours.mean()
        is_as_bright = known / MOST_GAIN - grain <= level <= known * MOST_GAIN + grain
        has_its_level = is_as_bright or not self._may_be_covered
        agrees = has_its_level and grain <= _GRAIN_RATIO * self._grain
        self._disagreements = self._disagreements + 1 if shows_belt and not agrees else 0
        is_clearer = has_its_level and _GRAIN_RATIO * grain < self._grain
        is_new = shows_belt and (is_clearer or self._disagreements > _PATIENCE_FRAMES)
        self._is_fresh = is_new or (shows_belt and agrees)
        if self._is_fresh:
            self._colours = scene.background.astype(np.float32)
            self._grain = grain if is_new else min(grain, _GRAIN_GROWTH * self._grain)
        else:
            self._follow_light(scene.coarse)
        return is_new

    def difference(self, thumbnail: Pixels) -> Pixels:
        """Give how far each pixel is from the belt, in its most different channel."""
        return strongest_channel(cv2.absdiff(thumbnail, cv2.convertScaleAbs(self._colours)))

    @property
    def noise(self) -> float:
        """The difference, in levels, that the belt itself hardly ever shows in this frame."""
        return THRESHOLD_GRAINS * self._grain if self._is_fresh else self.noise_in_any_light

    @property
    def noise_in_any_light(self) -> float:
        """The same for a frame whose light was not measured."""
        return THRESHOLD_GRAINS * self._grain + _FLICKER_SHARE * float(self._colours.mean())

    def _follow_light(self, thumbnail: Pixels) -> None:
        """Between parts that follow closely, the gaps are all that shows of the belt."""
        clear = (self.difference(thumbnail) <= self.noise_in_any_light).view(np.uint8)
        if clear.mean() >= _LEAST_CLEAR_SHARE:
            gain = (sum(cv2.mean(thumbnail, clear)) + 1) / (sum(cv2.mean(self._colours, clear)) + 1)
            self._colours *= gain**_LIGHT_RATE
