"""The `bow-paper` method, stage by stage as in Hittawe et al. 2015."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from flawscope.boards.detectors.bow.candidates import component_boxes
from flawscope.boards.detectors.detector import Detections
from flawscope.boards.geometry.face import Face
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes, Pixels, sigmoid
from flawscope.core.errors import require_extra
from flawscope.core.outlines import from_radii
from flawscope.features.visual_words.histograms import word_histograms
from flawscope.features.visual_words.surf import DIMENSIONS, surf_descriptors
from flawscope.features.visual_words.surf_grid import grid_descriptors
from flawscope.io.images import to_grey
from flawscope.io.modelfile import ModelFile

_LARGEST = 160
"""Working pixels. Larger dark regions are grain or shadow, and would take SURF very long."""
_BELT_BELOW = 0.45
_BELT_RUN = 101
"""The belt is darker than `_BELT_BELOW` of the wood, for this many working pixels in a line."""


def require_surf() -> None:
    """Say how to get SURF, if it is missing."""
    require_extra("surf", "The bow-paper method (bow works without it)", "mahotas")


def wood_grey(face: Face) -> Pixels:
    """Make a face grey, with the belt painted over: otherwise Otsu only tells belt from board."""
    grey = to_grey(face.pixels)
    wood = int(to_grey(face.colour.astype(np.uint8)[None, None])[0, 0])
    dark = (grey < _BELT_BELOW * wood).view(np.uint8)
    runs_down = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones((_BELT_RUN, 1)))
    runs_across = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones((1, _BELT_RUN)))
    belt = cv2.dilate(cv2.max(runs_down, runs_across), np.ones((7, 7)))
    return np.where(belt, np.uint8(wood), grey)


def stretch_contrast(grey: Pixels, *, slope: float) -> Pixels:
    """Apply equation 1, scaled to 0..255."""
    table = 255 / (1 + (grey.mean() / (np.arange(256) + 1e-6)) ** slope)
    return cv2.LUT(grey, table.round().astype(np.uint8))


def below_otsu(grey: Pixels) -> Pixels:
    """Return a mask that is 255 where the picture is darker than Otsu's threshold."""
    return cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]


def open_and_close(mask: Pixels, radius: int) -> Pixels:
    """Open a mask and then close it, with a disc of `radius` pixels."""
    diameter = 2 * radius + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
    opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc)
    return cv2.morphologyEx(opened, cv2.MORPH_CLOSE, disc)


def find_candidates(grey: Pixels, *, slope: float, radius: int) -> Boxes:
    """Find the dark regions that may be knots (section 2.1)."""
    dark = below_otsu(stretch_contrast(grey, slope=slope))
    boxes, _ = component_boxes(open_and_close(dark, radius))
    return boxes[box_ops.sides(boxes).max(axis=1) <= _LARGEST]


def describe_regions(pixels: Pixels, boxes: Boxes) -> list[Array]:
    """Return each region's SURF descriptors, which see nothing outside it (section 2.2)."""
    height, width = pixels.shape[:2]
    corners = box_ops.clip(boxes, width, height).round().astype(int)
    return [surf_descriptors(pixels[y0:y1, x0:x1]) for x0, y0, x1, y1 in corners]


class Learned(NamedTuple):
    """What the paper leaves open, then the dictionary and the linear SVM."""

    slope: Array
    radius: Array
    words: Array
    weights: Array
    bias: Array


@dataclass
class PaperDetector:
    """The `bow-paper` method, which implements `Detector`."""

    kinds: list[str]
    learned: Learned
    has_grid: bool = False
    """Whether its dictionary was made from `grid_descriptors`, as in models of format 1."""
    method: str = "bow-paper"

    def candidates(self, face: Face) -> Boxes:
        """Return the regions that the classifier is shown."""
        slope, radius = float(self.learned.slope), int(self.learned.radius)
        return find_candidates(wood_grey(face), slope=slope, radius=radius)

    def stages(self, face: Face) -> dict[str, Pixels]:
        """Draw the pictures of the paper's Figure 1."""
        stretched = stretch_contrast(wood_grey(face), slope=float(self.learned.slope))
        dark = below_otsu(stretched)
        cleaned = open_and_close(dark, int(self.learned.radius))
        return {"stretched": stretched, "Otsu": dark, "opened and closed": cleaned}

    def detect(self, face: Face, min_score: float) -> Detections:
        require_surf()
        boxes = self.candidates(face)
        describe = grid_descriptors if self.has_grid else describe_regions
        histograms = word_histograms(self.learned.words, describe(face.pixels, boxes.astype(int)))
        scores = sigmoid(histograms @ self.learned.weights + self.learned.bias)
        kinds, kind_scores = np.zeros(len(boxes), int), np.ones(len(boxes))
        found = Detections(boxes, scores, kinds, kind_scores, from_radii(boxes))
        return found.take(scores >= min_score)

    def store(self, file: ModelFile) -> None:
        file.put("bow", self.learned)
        file.manifest["surf_grid"] = self.has_grid

    @classmethod
    def restore(cls, file: ModelFile, kinds: list[str]) -> Self:
        """Read back the detector that `store` put into `file`, checking its arrays."""
        words = file.array("bow/words", None, DIMENSIONS)
        file.array("bow/weights", len(words))
        file.number("bow/slope", 1, 32)
        file.number("bow/radius", 0, 16)
        file.number("bow/bias", -1e9, 1e9)
        has_grid = file.setting("surf_grid", bool | None) is not False  # older models do not say
        return cls(kinds, file.take("bow", Learned), has_grid)
