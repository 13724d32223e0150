"""Running the two networks on a board of any length: the finder proposes, the checker judges."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np

from flawscope.boards.detectors.detector import Detections
from flawscope.boards.detectors.net import checking, layout
from flawscope.boards.detectors.net.decode import decode
from flawscope.boards.geometry import closeups
from flawscope.boards.geometry.face import Face
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array
from flawscope.core.onnx import Session
from flawscope.core.threads import parallel_map, threads
from flawscope.io.modelfile import ModelFile

LEAST_PROPOSED = 0.04

_TILE_PIXELS = 700_000
_SHORTEST_TILE = 4 * layout.HALO
_CLOSE_UPS_AT_ONCE = 24
_WEIGHTS = "weights/"


def finder_maps(finder: Session, face: Face) -> Array:
    """The finder's output. Tiles overlap by all that it can see, so seams leave no trace."""
    height, width = face.pixels.shape[:2]
    count = threads() * math.ceil(height * width / _TILE_PIXELS / threads())
    count = max(min(count, height // _SHORTEST_TILE), 1)
    cuts = np.linspace(0, height // layout.MULTIPLE, count + 1).astype(int) * layout.MULTIPLE

    def run(span: tuple[int, int]) -> Array:
        start = max(span[0] - layout.HALO, 0)
        first, last = ((edge - start) // layout.STRIDE for edge in span)
        tile = face.rows(start, span[1] + layout.HALO - start)
        return finder(tile.balanced()[None])[0, :, first:last]

    return np.concatenate(list(parallel_map(run, pairwise(cuts.tolist()))), axis=1)


@dataclass
class NetDetector:
    """The `net` method."""

    kinds: list[str]
    is_streak: Array
    graphs: dict[str, bytes] = field(repr=False)
    weights: dict[str, Array] = field(repr=False)
    """PyTorch's state, kept for fine-tuning."""
    method: str = "net"

    def __post_init__(self) -> None:
        self.finder, self.checker = Session(self.graphs["finder"]), Session(self.graphs["checker"])
        self.finder.check((1, 32, 32, 3), (1, layout.KINDS + len(self.kinds), 4, 4))
        side = closeups.SIDE
        self.checker.check((1, side, side, 3), (1, checking.KINDS + len(self.kinds), 1, 1))

    def detect(self, face: Face, min_score: float) -> Detections:
        maps = finder_maps(self.finder, face)
        proposed = decode(maps, self.is_streak, max(min_score**2, LEAST_PROPOSED))
        fits = checking.fits(proposed.boxes)

        def check(which: Array) -> Detections:
            some = proposed.take(which)
            return checking.revise(some, self.checker(face.close_ups(some.boxes))[:, :, 0, 0])

        small = np.flatnonzero(fits)
        lots = [small[i : i + _CLOSE_UPS_AT_ONCE] for i in range(0, len(small), _CLOSE_UPS_AT_ONCE)]
        found = Detections.join([*parallel_map(check, lots), proposed.take(~fits)])
        found = found.take(found.scores >= min_score)
        # A crack may lie within pith or cross a knot, but one place holds only one spot.
        rivals = np.where(self.is_streak[found.kinds], found.kinds, -1)
        return found.take(geometry.suppress(found.boxes, found.scores, overlap=0.5, groups=rivals))

    def store(self, file: ModelFile) -> None:
        file.graphs |= self.graphs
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
        graphs = {name: file.graph(name) for name in ("finder", "checker")}
        return cls(kinds, file.array("is_streak", len(kinds)).astype(bool), graphs, weights)
