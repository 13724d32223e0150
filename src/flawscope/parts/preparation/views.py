"""From a picture to the view of its part that the methods judge."""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.boxes import for_opencv
from flawscope.core.pictures import Picture
from flawscope.io.modelfile import ModelFile
from flawscope.parts.preparation.checks import Limits, NotJudged, blank
from flawscope.parts.preparation.ignoring import check_mask_fits, painted_out
from flawscope.parts.preparation.pose import NO_PART, Aligner, Trouble
from flawscope.parts.preparation.window import Window, crop


class View(NamedTuple):
    """The part, cut out and turned as in training; or the whole window, if it is not aligned."""

    pixels: Pixels
    to_picture: Array
    """The 2x3 map from these pixels to the picture's."""
    window: Window
    """Where in the picture the part was looked for."""
    background: Array | None

    def showing(self, mask: Array) -> Array:
        """Give the part of a mask of the picture that lies in this view."""
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        size, matrix = self.pixels.shape[1::-1], for_opencv(self.to_picture)
        return cv2.warpAffine(mask.view(np.uint8), matrix, size, flags=flags).view(bool)


@dataclass(frozen=True)
class Preparation:
    """The steps before any method sees a picture."""

    limits: Limits
    aligner: Aligner | None = None
    ignore: str | None = None
    """The recipe's mask of what is not judged. A model that has one has no aligner."""

    def __call__(self, picture: Picture) -> View:
        """Give the view to judge. `NotJudged` or `PictureError` says why there is none."""
        pixels, window = crop(picture, self.limits.roi)
        self.limits.check_size(picture.name, pixels)
        self.limits.check_exposure(picture.name, pixels)
        if self.limits.is_blank(pixels):
            raise _no_pose(NO_PART) if self.aligner and np.ptp(pixels) else blank(picture.name)
        view = self.view(picture, pixels, window)
        if view.background is not None:
            self.limits.check_background(view.background)
        view = self.without_ignored(view)
        self.limits.check_focus(view.pixels)
        return view

    def view(self, picture: Picture, pixels: Pixels, window: Window) -> View:
        """Find the part in the picture's `pixels` within `window`, and cut it out."""
        if self.ignore:
            check_mask_fits(self.ignore, picture.name, picture.size)
        to_picture = np.array([[1.0, 0, window[0]], [0, 1, window[1]]])
        if self.aligner is None:
            return View(pixels, to_picture, window, None)
        pose = self.aligner.find(pixels)
        if isinstance(pose, Trouble):
            raise _no_pose(pose)
        to_picture = to_picture @ np.linalg.inv(np.vstack([pose.from_picture, (0, 0, 1)]))
        return View(self.aligner.cut_out(pixels, pose), to_picture, window, pose.background)

    def without_ignored(self, view: View) -> View:
        """Paint out what is not to be judged."""
        if self.ignore is None:
            return view
        return view._replace(pixels=painted_out(view.pixels, self.ignore, view.window))

    @property
    def aligns(self) -> bool:
        """Whether parts are turned and cut out."""
        return bool(self.aligner and self.aligner.aligns)

    def describe(self) -> str:
        """Say what is judged."""
        if self.aligner and self.aligns:
            width, height = self.aligner.size
            return f"the part, found at any place and angle and cut out at {width}x{height}"
        whole = "the whole picture" if self.limits.roi is None else "the region"
        return f"{whole}, less what the mask leaves out" if self.ignore else whole

    def store(self, file: ModelFile) -> None:
        """Put the limits and the aligner into `file`."""
        file.manifest["preparation"] = asdict(self.limits)
        if self.aligner:
            self.aligner.store(file)

    @classmethod
    def restore(cls, file: ModelFile, ignore: str | None) -> Self:
        """Read back what `store` put into `file`."""
        return cls(file.setting("preparation", Limits), Aligner.restore(file), ignore)


def _no_pose(trouble: Trouble) -> NotJudged:
    return NotJudged(f"The picture {trouble.message}.")
