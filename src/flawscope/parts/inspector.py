"""The one way a picture of a part becomes a result."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from flawscope.core.arrays import Array, softmax
from flawscope.core.conditions import measure_conditions
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.results import PartResult, Region, Verdict
from flawscope.io.images import Source, read_picture
from flawscope.io.modelfile import ModelFile
from flawscope.io.parts_data import GOOD
from flawscope.parts.deciding.blend import Blend
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.parts.methods.ensemble import Ensemble
from flawscope.parts.preparation.window import Preparation, Window

_MOST_REGIONS = 10
_WARM = 0.3


@dataclass
class PartInspector:
    """A model that passes or fails parts, or names their class. Threads may share one."""

    method: str
    classes: list[str]
    preparation: Preparation
    ensemble: Ensemble = field(repr=False)
    blend: Blend | None = field(repr=False)
    thresholds: Thresholds | None = field(repr=False)
    """None, like `blend`, where there is no good class."""
    examples: dict[str, bytes] = field(repr=False)
    """A small JPEG of each good picture that was learned from, by name."""
    summary: dict[str, Any] = field(default_factory=dict, repr=False)
    digest: str = ""
    """Of the file that it was loaded from."""

    @property
    def bit_depth(self) -> int | None:
        """How many bits of a 16-bit picture are used."""
        return self.preparation.bit_depth

    def inspect(self, source: Source, *, bit_depth: int | None = None) -> PartResult:
        """Judge a file, an RGB or grey array, or a PIL image.

        One that is unreadable, blank, or of a size far from training's raises `PictureError`.
        """
        picture = read_picture(source, bit_depth=bit_depth or self.bit_depth)
        pixels, window = self.preparation(picture)
        descriptions = self.ensemble.describe(pixels)
        reading = self.ensemble.read(descriptions)
        logits = np.zeros(len(self.classes)) if reading.logits is None else reading.logits
        verdict: Verdict | None = None
        heat, first = None, 0
        if self.blend and self.thresholds:
            score = round(self.blend.score(reading), 3)
            verdict, heat, first = self.thresholds.verdict(score), self.blend.heat(reading), 1
        else:
            score = round(1 - float(softmax(logits, axis=0).max()), 3)
        if not np.isfinite(score):
            raise PictureError(f"{picture.name} could not be scored")
        shares = softmax(logits[first:], axis=0).round(3).tolist() if logits[first:].size else [1.0]
        classes = dict(zip(self.classes[first:] or ["defective"], shares, strict=True))
        looks_good = verdict == "pass" or (
            verdict == "review" and logits[0] > logits[1:].max(initial=-np.inf)
        )
        return PartResult(
            image=picture.name,
            verdict=verdict,
            score=score,
            label=GOOD if looks_good else max(classes, key=classes.__getitem__),
            classes=classes if len(classes) > 1 else {},
            regions=_regions(heat, window) if heat is not None and verdict != "pass" else [],
            reasons=self.ensemble.reasons(descriptions) if verdict != "pass" else [],
            nearest_good=None if reading.nearest is None else list(self.examples)[reading.nearest],
            conditions=measure_conditions(pixels),
            heat=heat,
            heat_box=window,
        )

    def with_rates(self, false_reject: float | None = None, review: float | None = None) -> Self:
        """The same model with other thresholds; nothing is retrained."""
        if self.thresholds is None:
            raise FlawscopeError("this model has no good class, so it has no thresholds")
        given = {"false_reject": false_reject, "review": review}
        changes: dict[str, Any] = {name: rate for name, rate in given.items() if rate is not None}
        return replace(self, thresholds=replace(self.thresholds, **changes))

    def describe(self) -> dict[str, Any]:
        """What it tells apart, how it was trained and how well it is expected to do."""
        settings = {"job": "parts", "method": self.method, "classes": self.classes}
        prepared = {"roi": self.preparation.roi, "bit_depth": self.bit_depth}
        return (
            settings
            | prepared
            | self.summary
            | (self.thresholds.describe() if self.thresholds else {})
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.flaw` file."""
        file = ModelFile(
            {
                "job": "parts",
                "method": self.method,
                "classes": self.classes,
                "preparation": asdict(self.preparation),
                "blend": self.blend and asdict(self.blend),
                "examples": {name: len(data) for name, data in self.examples.items()},
                "summary": self.summary,
            },
            {"example_jpegs": np.frombuffer(b"".join(self.examples.values()), np.uint8)},
        )
        if limits := self.thresholds:
            file.manifest["rates"] = (limits.parts, limits.false_reject, limits.review)
            file.arrays |= {"good_scores": limits.good, "defective_scores": limits.defective}
        self.ensemble.store(file)
        file.save(Path(path))

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        """The model that `save` wrote, tried once so that a damaged one is refused now."""
        blend, thresholds = file.setting("blend", Blend | None), None
        if blend:
            scores = file.array("good_scores", None), file.array("defective_scores", None)
            thresholds = Thresholds(*scores, *file.setting("rates", tuple[int, float, float]))
        sizes, jpegs = file.setting("examples", dict[str, int]), file.array("example_jpegs", None)
        if sum(map(abs, sizes.values())) != len(jpegs):
            raise FlawscopeError("it is damaged: its pictures of good parts are not all there")
        pieces = np.split(jpegs, np.cumsum([*sizes.values()], dtype=int))
        model = cls(
            file.setting("method", str),
            file.setting("classes", list[str]),
            file.setting("preparation", Preparation),
            Ensemble.restore(file),
            blend,
            thresholds,
            {name: jpeg.tobytes() for name, jpeg in zip(sizes, pieces, strict=False)},
            file.setting("summary", dict[str, Any]),
            file.digest,
        )
        probe = replace(model, preparation=Preparation(None, None, (8, 8, 1), (8, 8, 1), 0))
        try:
            probe.inspect(np.arange(64, dtype=np.uint8).reshape(8, 8) * 4)
        except Exception as error:  # arrays of the wrong shape fail in many ways
            raise FlawscopeError(
                f"it is damaged: its parts do not fit together ({error})"
            ) from error
        return model


def _regions(heat: Array, window: Window) -> list[Region]:
    """Boxes round the warm cells, hottest first."""
    warm = heat > max(_WARM, 0.4 * heat.max())
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(warm.view(np.uint8))
    peaks = np.zeros(count)
    np.maximum.at(peaks, labels[warm], heat[warm])
    cell = (np.array(window[2:]) - window[:2]) / heat.shape[::-1]
    low, size = boxes[:, :2] * cell + window[:2], boxes[:, 2:4] * cell
    corners = np.hstack([low, low + size])
    hottest = np.argsort(-peaks)[: min(count - 1, _MOST_REGIONS)]
    return [Region(tuple(corners[i].round(1).tolist()), round(float(peaks[i]), 2)) for i in hottest]
