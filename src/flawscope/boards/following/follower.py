"""The `Follower` for boards, under an area camera or a line camera."""

import re

from flawscope.boards.following.area import AreaCamera
from flawscope.boards.following.gaps import Cut
from flawscope.boards.following.line import LineCamera
from flawscope.boards.rig import Rig
from flawscope.core.arrays import Pixels, Scale
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.frames import Frame, Passage
from flawscope.core.pictures import Picture
from flawscope.core.results import Axis

_LEAST_SIDE_PX = 16


class BoardFollower:
    """Gives the picture of each board that passes a camera, named `name@1`, `name@2` and so on.

    `line_axis` is the way in which a line camera's lines follow one another, and None for an area
    camera. `add` raises `PictureError` for frames that are tiny, or do not fit the rig.
    """

    problem = None
    """Whatever it cannot follow gives a passage with a doubt."""

    def __init__(
        self, name: str, *, rig: Rig | None, mm_per_px: Scale | None, line_axis: Axis | None
    ) -> None:
        if rig and line_axis and not rig.camera.travel_axis:
            raise FlawscopeError(
                "the `rig` was set up for an area camera, so leave out `line_scan`"
            )
        self._name, self._rig, self._line_axis = name, rig, line_axis
        self._scale = mm_per_px or (1.0, 1.0)
        self._camera: AreaCamera | LineCamera | None = None
        self._layout: tuple[int, ...] = ()
        self._last_number = self._passed = 0

    def add(self, frame: Frame) -> list[Passage]:
        """Take in the next frame, and give the boards that have now passed."""
        passages = []
        if self._camera is None or self._layout_of(frame.pixels) != self._layout:
            camera = self._camera_for(frame.pixels)
            passages = self.finish()
            self._camera, self._layout = camera, self._layout_of(frame.pixels)
        elif frame.number != self._last_number + 1:
            self._camera.note_dropped_frames(frame.number - self._last_number - 1)
        self._last_number = frame.number
        return passages + self._named(self._camera.add(frame.pixels))

    def finish(self) -> list[Passage]:
        """Give what is still in view. Frames that come after this are a new stream."""
        camera, self._camera = self._camera, None
        return self._named(camera.finish()) if camera else []

    def _layout_of(self, pixels: Pixels) -> tuple[int, ...]:
        """A line camera's frames may hold any number of lines."""
        shape = list(pixels.shape)
        if self._line_axis:
            del shape["yx".index(self._line_axis)]
        return tuple(shape)

    def _camera_for(self, first: Pixels) -> AreaCamera | LineCamera:
        if self._rig:
            self._rig.check_size(_picture(self._name, first))
        if min(self._layout_of(first)[: 1 if self._line_axis else 2]) < _LEAST_SIDE_PX:
            raise PictureError(
                f"the frames of {self._name} have only {first.shape[1]} by {first.shape[0]} "
                "pixels; if they are from a line camera, give `line_scan`"
            )
        if self._line_axis:
            return LineCamera(first, self._rig, self._scale, along="xy".index(self._line_axis))
        return AreaCamera(first, self._rig, self._scale)

    def _named(self, cuts: list[Cut]) -> list[Passage]:
        passages = []
        for pixels, doubt in cuts:
            self._passed += 1
            passages.append(Passage(_picture(f"{self._name}@{self._passed}", pixels), doubt))
        return passages


def is_built(image: str) -> bool:
    """Whether a picture has the name of one that was built from frames."""
    return re.search(r"@[0-9]+$", image) is not None


def _picture(name: str, pixels: Pixels) -> Picture:
    return Picture(name, pixels, (0, 0, pixels.shape[1], pixels.shape[0]))
