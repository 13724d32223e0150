"""The one way a picture of a board becomes a result."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from flawscope.boards.detector import Detections, Detector
from flawscope.boards.locate import NO_BOARD, Location, locate
from flawscope.boards.net.detector import NetDetector
from flawscope.boards.scale import ScaleLike, parse_scale
from flawscope.boards.unscaled import choose_scale
from flawscope.boards.view import make_view
from flawscope.core import boxes as geometry
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Axis, Board, BoardResult, Defect
from flawscope.io.images import Picture, Source, read_picture
from flawscope.io.modelfile import ModelFile

SHIPPED = Path(__file__).with_name("timber.flaw")
LOWEST_SCORE = 0.02


@dataclass
class BoardInspector:
    """A model that finds defects on boards. One may be shared between threads."""

    detector: Detector
    threshold: float
    bit_depth: int | None = None
    summary: dict[str, Any] = field(default_factory=dict, repr=False)
    """How it was trained."""

    def inspect(
        self,
        source: Source,
        *,
        mm_per_px: ScaleLike | None = None,
        min_score: float | None = None,
        length_axis: Axis | None = None,
        bit_depth: int | None = None,
    ) -> BoardResult:
        """Find the defects in a file, an RGB or grey array, or a PIL image.

        `mm_per_px` is one number, or two for x and y; without it, sizes are in pixels only.
        A picture that cannot be read raises `PictureError`.
        """
        scale = parse_scale(mm_per_px)
        min_score = self.threshold if min_score is None else min_score
        if not 0 <= min_score <= 1:
            raise FlawscopeError(f"--min-score must be from 0 to 1, not {min_score}")
        if length_axis not in (None, "x", "y"):
            raise FlawscopeError(f"--length-axis must be x or y, not {length_axis}")
        picture = read_picture(source, bit_depth=bit_depth or self.bit_depth)

        location = locate(picture.pixels, scale or (1, 1), length_axis)
        defects, board = [], None
        if location.problem != NO_BOARD:
            working = scale or choose_scale(self.detector, picture, location)
            view = make_view(picture, location, working)
            found = self.detector.detect(view, max(min_score, LOWEST_SCORE))
            found = found._replace(boxes=view.boxes_in_picture(found.boxes))
            defects = self._defects(_on_the_wood(found, picture, location), location.length_axis)
            outline = [(x, y) for x, y in location.outlines[0].round(1).tolist()]
            board = Board(outline, location.length_axis)
        return BoardResult(
            image=picture.name,
            size=picture.size,
            defects=defects,
            board=board,
            mm_per_px=scale,
            messages=[location.problem] if location.problem else [],
        )

    def _defects(self, found: Detections, axis: Axis) -> list[Defect]:
        """In order along the board."""
        found = found.take(np.argsort(found.boxes[:, "xy".index(axis)], kind="stable"))
        return [
            Defect(self.detector.kinds[kind], tuple(box), round(score, 4), round(sure, 3))
            for box, score, kind, sure in zip(
                found.boxes.round(2).tolist(), *(c.tolist() for c in found[1:]), strict=True
            )
        ]

    def describe(self) -> dict[str, Any]:
        """What it finds and how it was trained."""
        return self._settings() | self.summary

    def _settings(self) -> dict[str, Any]:
        return {
            "job": "boards",
            "method": self.detector.method,
            "kinds": self.detector.kinds,
            "threshold": self.threshold,
            "bit_depth": self.bit_depth,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.flaw` file."""
        file = ModelFile(self._settings() | {"summary": self.summary})
        self.detector.store(file)
        file.save(Path(path))

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        """The model that `save` wrote."""
        method, kinds = file.setting("method", str), file.setting("kinds", list[str])
        if method != "net":
            raise FlawscopeError(f"its method, '{method}', is unknown to this Flawscope; upgrade")
        return cls(
            NetDetector.restore(file, kinds),
            file.setting("threshold", float),
            file.setting("bit_depth", int | None),
            file.setting("summary", dict[str, Any]),
        )


def _on_the_wood(found: Detections, picture: Picture, location: Location) -> Detections:
    """Clipped to the picture, without what lies on the belt."""
    found = found._replace(boxes=geometry.clip(found.boxes, *picture.size))
    outlines = [outline.astype(np.float32) for outline in location.outlines]
    on_wood = [
        any(cv2.pointPolygonTest(outline, centre, False) >= 0 for outline in outlines)
        for centre in geometry.centres(found.boxes).tolist()
    ]
    return found.take(np.array(on_wood, bool) & (geometry.sides(found.boxes).min(axis=1) > 0))
