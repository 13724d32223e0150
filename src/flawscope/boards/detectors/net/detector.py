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
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, scratch_pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.onnx import Session
from flawscope.core.outlines import RAY_COUNT
from flawscope.io.modelfile import ModelFile

LEAST_PROPOSED = 0.04
"""The finder proposes nothing with a lower score, whatever `min_score` is."""

_TILE_PIXELS = 1_500_000
"""About the most working pixels that the finder is given at once."""
_SHORTEST_TILE = 3 * layout.HALO
"""In rows. A shorter tile would spend much of its time on the overlap."""
_CLOSE_UPS_AT_ONCE = 128
_SAME_DEFECT_OVERLAP = 0.5
"""Two defects are one if they share more than this part of the smaller box."""
_WITHIN_A_SPOT, _SURE_SPOT = 0.55, 0.68
_CRACK_FAVOUR = 1.0
"""In logits. Rules limit cracks but often not pith or resin, so a doubt between them is a crack."""
_WEIGHTS = "weights/"


def finder_maps(finder: Session, face: Face) -> Array:
    """Run the finder on a face. Tiles overlap by all that it can see, so seams leave no trace."""
    height, width = face.pixels.shape[:2]
    tile_count = max(min(math.ceil(height * width / _TILE_PIXELS), height // _SHORTEST_TILE), 1)
    seams = np.linspace(0, height, tile_count + 1).astype(int)
    seams[:-1] -= seams[:-1] % layout.TILE_MULTIPLE

    def run_tile(rows: tuple[int, int]) -> Array:
        top, bottom = rows
        halo_top = max(top - layout.HALO, 0)
        tile = face.rows(halo_top, bottom + layout.HALO - halo_top)
        maps = finder(tile.balanced(into=scratch_pixels(tile.pixels.shape))[None])[0]
        return maps[:, (top - halo_top) // layout.STRIDE : (bottom - halo_top) // layout.STRIDE]

    tiles = list(map(run_tile, pairwise(seams.tolist())))
    return tiles[0] if len(tiles) == 1 else np.concatenate(tiles, axis=1)


def _outside_spots(found: Detections, forms: Array) -> Detections:
    """Drop the areas that lie mostly within a sure knot or hole, which has named them better."""
    form = forms[found.kinds]
    areas = np.flatnonzero(form == layout.AREA)
    spots = np.flatnonzero((form == layout.SPOT) & (found.scores >= _SURE_SPOT))
    if not len(areas) or not len(spots):
        return found
    shared = box_ops.intersections(found.boxes[areas], found.boxes[spots])
    is_within = shared.max(axis=1) > _WITHIN_A_SPOT * box_ops.sides(found.boxes[areas]).prod(1)
    # The spot takes a higher score over, so that no threshold drops both for this.
    scores = found.scores.copy()
    np.maximum.at(scores, spots[shared.argmax(axis=1)[is_within]], scores[areas[is_within]])
    return found._replace(scores=scores).take(np.delete(np.arange(len(form)), areas[is_within]))


@dataclass
class NetDetector:
    """The `net` method, which implements `Detector`."""

    kinds: list[str]
    forms: Array
    """For each kind, `layout.SPOT`, `STREAK` or `AREA`."""
    graphs: dict[str, bytes] = field(repr=False)
    weights: dict[str, Array] = field(repr=False)
    """PyTorch's state, kept for fine-tuning."""
    method: str = "net"

    def __post_init__(self) -> None:
        self.finder = Session(self.graphs["finder"], spread=True)
        self.checker = Session(self.graphs["checker"], spread=True)
        self.finder.check((1, 32, 32, 3), (1, layout.KINDS + len(self.kinds), 4, 4))
        side = closeups.SIDE
        answers = checking.KINDS if self._tells_radii else checking.RADII.start
        self.checker.check((1, side, side, 3), (1, answers + len(self.kinds), 1, 1))

    @property
    def _tells_radii(self) -> bool:
        """A checker of format 1 does not, so its outlines start as ellipses."""
        return len(self.weights.get("checker.out.bias", ())) == checking.KINDS + len(self.kinds)

    def detect(self, face: Face, min_score: float) -> Detections:
        maps = finder_maps(self.finder, face)
        if "crack" in self.kinds:
            maps[layout.KINDS + self.kinds.index("crack")] += _CRACK_FAVOUR
        least = max(min_score ** (2 / checking.LARGE_SPOT_POWER), LEAST_PROPOSED)
        proposed = decode(maps, self.forms, least)
        proposed = proposed.take(checking.best_possible_scores(proposed, self.forms) >= min_score)
        found = self._check(face, proposed)
        found = found.take(found.scores >= min_score)
        # A crack may lie within pith or cross a knot, but one place holds only one spot.
        rivals = np.where(self.forms[found.kinds] == layout.SPOT, -1, found.kinds)
        kept = box_ops.suppress(
            found.boxes, found.scores, overlap=_SAME_DEFECT_OVERLAP, groups=rivals
        )
        return _outside_spots(found.take(kept), self.forms)

    def _check(self, face: Face, proposed: Detections) -> Detections:
        """Have the checker revise the proposals. Areas and long streaks stay as they are."""

        def check_batch(indices: Array) -> Detections:
            batch = proposed.take(indices)
            answers = self.checker(face.close_ups(batch.boxes))[:, :, 0, 0]
            if not self._tells_radii:
                answers = np.insert(answers, [checking.RADII.start] * RAY_COUNT, 0, axis=1)
            return checking.revise(batch, answers, self.forms)

        fits = checking.fits(proposed.boxes) & (self.forms[proposed.kinds] != layout.AREA)
        short = np.flatnonzero(fits)
        starts = range(0, len(short), _CLOSE_UPS_AT_ONCE)
        batches = [short[start : start + _CLOSE_UPS_AT_ONCE] for start in starts]
        return Detections.join([*map(check_batch, batches), proposed.take(~fits)])

    def store(self, file: ModelFile) -> None:
        file.graphs |= self.graphs
        file.arrays["forms"] = self.forms
        file.arrays |= {_WEIGHTS + name: value for name, value in self.weights.items()}

    @classmethod
    def restore(cls, file: ModelFile, kinds: list[str]) -> Self:
        """Read back the detector that `store` put into `file`."""
        weights = {
            name.removeprefix(_WEIGHTS): value
            for name, value in file.arrays.items()
            if name.startswith(_WEIGHTS)
        }
        graphs = {name: file.graph(name) for name in ("finder", "checker")}
        # Format 1 had only spots and streaks, by the same numbers.
        forms = file.array("forms" if "forms" in file.arrays else "is_streak", len(kinds))
        if not np.isin(forms, (layout.SPOT, layout.STREAK, layout.AREA)).all():
            raise FlawscopeError("its array 'forms' holds an unknown form")
        return cls(kinds, forms.astype(int), graphs, weights)
