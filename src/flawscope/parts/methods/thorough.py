"""What the `thorough` method adds: a memory of good patches, as a vision transformer sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.onnx import Session
from flawscope.features.patches.grid import STRIDE, working_pixels
from flawscope.features.patches.transformer import transformer_features
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.method import Known, Labels, Reading, Scorer
from flawscope.parts.methods.patch.maps import BORDER, read_maps
from flawscope.parts.methods.patch.memory import greedy_coreset
from flawscope.parts.methods.patch.sampling import as_patches, sample_patches

_GOOD_PATCHES, _KEPT_PATCHES = 30_000, 4000
_WEIGHT = 2.0
"""More gains nothing on still pictures, and loses on those that are shifted and turned."""


class Tokens(NamedTuple):
    """The transformer's features of one picture."""

    grid: Array
    cells: tuple[int, int]
    """The columns and rows of the `patch` method's grid, on which all maps are added up."""


@dataclass(frozen=True)
class TransformerMethod:
    """A `Method`, used beside a `PatchMethod` of the same zoom."""

    network: Session
    zoom: float

    @property
    def weights(self) -> dict[str, float]:
        return {"transformer": _WEIGHT}

    def describe(self, pixels: Pixels) -> Tokens:
        working = working_pixels(pixels, self.zoom)
        cells = working.shape[1] // STRIDE, working.shape[0] // STRIDE
        return Tokens(transformer_features(self.network, working), cells)

    def study(self, pixels: Pixels, known: Known) -> Tokens:
        return self.describe(pixels)

    def fit(self, studies: Sequence[Tokens], labels: Labels) -> Scorer:
        if not labels.has_good:
            raise FlawscopeError("`method` thorough needs good parts; to name classes, use auto")
        grids = [study.grid for study in compress(studies, labels.numbers == 0)]
        good = sample_patches(grids, count=_GOOD_PATCHES, rng=np.random.default_rng(0))
        return TransformerMemory(good[greedy_coreset(good, count=min(_KEPT_PATCHES, len(good)))])

    def store(self, file: ModelFile) -> None:
        file.graphs["transformer"] = self.network.graph

    def restore_scorer(self, file: ModelFile) -> Scorer:
        return file.take("transformer", TransformerMemory)


class TransformerMemory(NamedTuple):
    """A `Scorer`, by the cosine distance to the nearest of these unit vectors."""

    patches: Array

    def read(self, description: Tokens) -> Reading:
        likeness = (as_patches(description.grid) @ self.patches.T).max(axis=1)
        distances = 1 - likeness.reshape(description.grid.shape[:2])
        return read_maps({"transformer": cv2.resize(distances, description.cells)}, BORDER)

    def reasons(self, description: Tokens) -> list[str]:
        return []

    def store(self, file: ModelFile) -> None:
        file.put("transformer", self)
