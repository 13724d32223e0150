"""The one way a picture of a board becomes a result."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np

from flawscope.boards.detectors.bow.detector import BowDetector
from flawscope.boards.detectors.bow.published import PaperDetector
from flawscope.boards.detectors.detector import Detections, Detector
from flawscope.boards.detectors.net.detector import NetDetector
from flawscope.boards.detectors.scale_guess import choose_scale
from flawscope.boards.geometry.board import Survey, survey
from flawscope.boards.geometry.face import Face, straighten
from flawscope.boards.geometry.locate import NO_BOARD, Location
from flawscope.boards.geometry.scale import ScaleLike, parse_scale
from flawscope.boards.grading.saw import Saw
from flawscope.core import boxes as geometry
from flawscope.core.conditions import measure_conditions
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Axis, BoardResult, Defect
from flawscope.io.images import Picture, Source, read_picture
from flawscope.io.modelfile import ModelFile

if TYPE_CHECKING:
    from flawscope.boards.grading.decisions import ProductsLike, RulesLike

SHIPPED = Path(__file__).with_name("timber.flaw")
LOWEST_SCORE = 0.02
DOUBTFUL_SHARE = 0.7


@dataclass
class BoardInspector:
    """A model that finds defects on boards. One may be shared between threads."""

    detector: Detector
    threshold: float
    bit_depth: int | None = None
    summary: dict[str, Any] = field(default_factory=dict, repr=False)
    """How it was trained."""
    digest: str = ""
    """Of the file that it was loaded from."""

    def inspect(
        self,
        source: Source,
        *,
        mm_per_px: ScaleLike | None = None,
        min_score: float | None = None,
        board_width: float | None = None,
        length_axis: Axis | None = None,
        bit_depth: int | None = None,
        rules: "RulesLike | None" = None,
        products: "ProductsLike | None" = None,
        saw: Saw | None = None,
    ) -> BoardResult:
        """Find the defects in a file, an RGB or grey array, or a PIL image.

        `mm_per_px` is one number, or two for x and y. For square pixels `board_width`, in mm, does
        instead. With either, all is measured, `rules` give a grade and `products` a cut plan.
        A picture that cannot be read raises `PictureError`.
        """
        min_score = self.threshold if min_score is None else min_score
        if not 0 <= min_score <= 1:
            raise FlawscopeError(f"`min_score` must be from 0 to 1, not {min_score}")
        scale = parse_scale(mm_per_px)
        picture = read_picture(source, bit_depth=bit_depth or self.bit_depth)
        seen = survey(picture, scale=scale, board_width=board_width, length_axis=length_axis)
        face = self.face(seen)
        found = self._find(seen, face, DOUBTFUL_SHARE * min_score) if face else []
        conditions = measure_conditions(face.pixels) if face else None
        result = replace(self.conclude(seen, found, min_score), conditions=conditions)
        if rules is None and products is None:
            return result
        from flawscope.boards.grading.decisions import Decisions

        [decided] = Decisions.read(rules, products, saw).apply([result])
        assert isinstance(decided, BoardResult)
        return decided

    def face(self, seen: Survey) -> Face | None:
        """What the detector is shown of a surveyed picture; None if there is no board."""
        picture, location = seen.picture, seen.location
        if location.problem == NO_BOARD:
            return None
        return straighten(
            picture, location, seen.scale or choose_scale(self.detector, picture, location)
        )

    def _find(self, seen: Survey, face: Face, min_score: float) -> list[Defect]:
        picture, location = seen.picture, seen.location
        found = self.detector.detect(face, max(min_score, LOWEST_SCORE))
        found = found._replace(boxes=face.boxes_in_picture(found.boxes))
        return self._defects(_on_the_wood(found, picture, location), location.length_axis)

    def conclude(self, seen: Survey, found: list[Defect], min_score: float) -> BoardResult:
        """The result that reports what was found from `min_score` up."""
        doubtful = [d for d in found if DOUBTFUL_SHARE * min_score <= d.score < min_score]
        result = seen.result([d for d in found if d.score >= min_score], doubtful)
        return replace(result, min_score=min_score, kinds=self.detector.kinds)

    def _defects(self, found: Detections, axis: Axis) -> list[Defect]:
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
        detectors: dict[str, Any] = {
            "net": NetDetector,
            "bow": BowDetector,
            "bow-paper": PaperDetector,
        }
        if method not in detectors or not kinds:
            raise FlawscopeError(f"its method, '{method}', is unknown to this Flawscope; upgrade")
        return cls(
            detectors[method].restore(file, kinds),
            file.setting("threshold", float),
            file.setting("bit_depth", int | None),
            file.setting("summary", dict[str, Any]),
            file.digest,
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
