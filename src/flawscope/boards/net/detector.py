"""Running the network on a board of any length."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np

from flawscope.boards.detector import Detections
from flawscope.boards.net import layout
from flawscope.boards.net.decode import decode
from flawscope.boards.view import View
from flawscope.core.arrays import Array
from flawscope.core.onnx import Session
from flawscope.core.threads import parallel_map, threads
from flawscope.io.modelfile import ModelFile

_TILE_PIXELS = 800_000
_SHORTEST_TILE = 4 * layout.HALO
_WEIGHTS = "weights/"


@dataclass
class NetDetector:
    """The `net` method."""

    kinds: list[str]
    is_streak: Array
    graph: bytes = field(repr=False)
    weights: dict[str, Array] = field(repr=False)
    """PyTorch's state, kept for fine-tuning."""
    method: str = "net"

    def __post_init__(self) -> None:
        self._session = Session(self.graph)
        self._session.check((1, 1, 32, 96), (1, layout.KINDS + len(self.kinds), 4, 4))

    def detect(self, view: View, min_score: float) -> Detections:
        return decode(self.maps(view), self.is_streak, min_score)

    def maps(self, view: View) -> Array:
        """The network's output. Tiles overlap by all that it can see, so seams leave no trace."""
        height, width = view.pixels.shape[:2]
        count = threads() * math.ceil(height * width / _TILE_PIXELS / threads())
        count = max(min(count, height // _SHORTEST_TILE), 1)
        cuts = np.linspace(0, height // layout.MULTIPLE, count + 1).astype(int) * layout.MULTIPLE
        rows = view.pixels.reshape(height, -1)
        gain = np.tile(1 / view.colour, width).astype(np.float32)

        def run(span: tuple[int, int]) -> Array:
            start = max(span[0] - layout.HALO, 0)
            tile = rows[start : span[1] + layout.HALO].astype(np.float32)
            tile *= gain
            first, last = ((edge - start) // layout.STRIDE for edge in span)
            return self._session(tile[None, None])[0, :, first:last]

        return np.concatenate(list(parallel_map(run, pairwise(cuts.tolist()))), axis=1)

    def store(self, file: ModelFile) -> None:
        file.graphs["network"] = self.graph
        file.arrays["is_streak"] = self.is_streak
        file.arrays |= {_WEIGHTS + name: value for name, value in self.weights.items()}

    @classmethod
    def restore(cls, file: ModelFile, kinds: list[str]) -> Self:
        """The detector that `store` put into `file`."""
        weights = {
            name.removeprefix(_WEIGHTS): value
            for name, value in file.arrays.items()
            if name.startswith(_WEIGHTS)
        }
        is_streak = file.array("is_streak", len(kinds)).astype(bool)
        return cls(kinds, is_streak, file.graph("network"), weights)
