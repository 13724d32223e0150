"""What the method has learned, and how that reads a picture."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2

from flawscope.core.arrays import Array
from flawscope.core.classifiers import Linear, Perceptron
from flawscope.core.neighbours import nearest
from flawscope.features.patches.grid import widened
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.method import Reading, defect_odds
from flawscope.parts.methods.patch.colours import UsualColours
from flawscope.parts.methods.patch.description import PatchDescription
from flawscope.parts.methods.patch.maps import read_maps
from flawscope.parts.methods.patch.memory import PatchMemory
from flawscope.parts.methods.patch.sampling import as_patches


class GoodPictures(NamedTuple):
    """The pooled features of each good training picture, divided by their spread."""

    spread: Array
    pooled: Array


@dataclass(frozen=True)
class PatchScorer:
    """The `Scorer` of `PatchMethod`. A member is None if there was nothing to learn it from."""

    border: float
    memory: PatchMemory | None = None
    broad: PatchMemory | None = None
    flaws: Perceptron | None = None
    cracks: Perceptron | None = None
    colours: UsualColours | None = None
    examples: GoodPictures | None = None
    classifier: Linear | None = None

    def read(self, description: PatchDescription) -> Reading:
        maps = {}
        rows, columns = description.grid.shape[:2]
        whole = widened(description.grid)
        near = whole[..., : len(self.memory.centre)] if self.memory else whole
        for name, score_patches, grid in (
            ("memory", self.memory, near),
            ("broad", self.broad, whole if description.broad is None else description.broad),
            ("flaws", self.flaws, near),
            ("cracks", self.cracks, whole),
        ):
            if score_patches is not None:
                scores = score_patches(as_patches(grid)).reshape(grid.shape[:2])
                maps[name] = cv2.resize(scores, (columns, rows))
        reading = read_maps(maps, self.border)
        reading.look = description.pooled[: whole.shape[-1]]
        if self.colours:
            reading.novelty["colours"] = self.colours(description.colours)
        if self.examples:
            scaled = description.pooled / self.examples.spread
            reading.nearest = int(nearest(scaled[None], self.examples.pooled)[0])
        if self.classifier:
            reading.logits = self.classifier(description.pooled)
            if self.memory:
                reading.likeness["patches_class"] = defect_odds(reading.logits)
        return reading

    def reasons(self, description: PatchDescription) -> list[str]:
        return []

    def store(self, file: ModelFile) -> None:
        file.put("memory", self.memory)
        file.put("broad", self.broad)
        file.put("flaws", self.flaws)
        file.put("cracks", self.cracks)
        file.put("colours", self.colours)
        file.put("examples", self.examples)
        file.put("patches_class", self.classifier)

    @classmethod
    def restore(cls, file: ModelFile, border: float) -> Self:
        """Read back the scorer that `store` put into `file`."""
        return cls(
            border,
            memory=file.take_if_stored("memory", PatchMemory),
            broad=file.take_if_stored("broad", PatchMemory),
            flaws=file.take_if_stored("flaws", Perceptron),
            cracks=file.take_if_stored("cracks", Perceptron),
            colours=file.take_if_stored("colours", UsualColours),
            examples=file.take_if_stored("examples", GoodPictures),
            classifier=file.take_if_stored("patches_class", Linear),
        )
