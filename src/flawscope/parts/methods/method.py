"""What every way of scoring a part has in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.modelfile import ModelFile


class Labels(NamedTuple):
    """The classes of the pictures being learned from. Class 0 is the good one, if there is one."""

    numbers: Array
    """The class of each picture."""
    groups: Array
    """The part that each picture shows, as a number."""
    classes: int
    has_good: bool
    supervised: bool
    """Whether there are enough defective parts to learn from them."""

    def take(self, which: Array) -> Labels:
        """Return the labels of the pictures that `which` selects."""
        return self._replace(numbers=self.numbers[which], groups=self.groups[which])


class Known(NamedTuple):
    """What training knows of one picture."""

    is_good: bool
    mask: Array | None
    """Where its flaw is."""
    seed: int


@dataclass
class Reading:
    """What a scorer makes of one picture. In every signal and map, higher is worse."""

    novelty: dict[str, float] = field(default_factory=dict)
    """Signals of how unlike the good parts it is."""
    likeness: dict[str, float] = field(default_factory=dict)
    """Signals of how like the known defects it is."""
    maps: dict[str, Array] = field(default_factory=dict)
    """Where some of the novelty signals come from."""
    logits: Array | None = None
    nearest: int | None = None
    """Which good training picture is most alike."""
    look: Array | None = None
    """The picture as a whole, by which good parts of its kind are found."""
    border: Reading | None = None
    """Signals and maps of the picture's border. If there are any, the others leave it out."""

    def at_the_border(self) -> Reading:
        """Give this reading with the border's signals and maps in place of the middle's."""
        assert self.border
        return Reading(self.novelty | self.border.novelty, self.likeness, self.border.maps)

    def without_cool_cells(self) -> Reading:
        """Keep only the maps' hottest cells, which is all that calibrating reads."""
        hottest = [int(values.argmax()) for values in self.maps.values()]
        maps = {name: values.ravel()[hottest] for name, values in self.maps.items()}
        return replace(self, maps=maps, border=self.border and self.border.without_cool_cells())

    @classmethod
    def join(cls, readings: Sequence[Reading]) -> Reading:
        """Gather the signals and average the logits. The first to name a nearest picture counts."""
        joined = cls()
        for reading in readings:
            joined.novelty |= reading.novelty
            joined.likeness |= reading.likeness
            joined.maps |= reading.maps
            if joined.look is None:
                joined.look = reading.look
            if joined.nearest is None:
                joined.nearest = reading.nearest
        if borders := [reading.border for reading in readings if reading.border]:
            joined.border = cls.join(borders)
        logits = [reading.logits for reading in readings if reading.logits is not None]
        if logits:
            joined.logits = np.mean(logits, axis=0)
        return joined


class Scorer(Protocol):
    """A method that has learned."""

    def read(self, description: Any) -> Reading:
        """Judge a description."""

    def reasons(self, description: Any) -> list[str]:
        """Say in words what weighed most."""

    def store(self, file: ModelFile) -> None:
        """Put what was learned into `file`."""


class Method(Protocol):
    """A way of describing pictures, which needs no labels, and of learning from descriptions."""

    @property
    def weights(self) -> dict[str, float]:
        """How much each of its signals counts."""

    def __hash__(self) -> int:
        """Equal methods learn the same."""

    def describe(self, pixels: Pixels) -> Any:
        """Extract all that scoring needs of a picture."""

    def study(self, pixels: Pixels, known: Known) -> Any:
        """Describe a picture, and add whatever more training needs."""

    def fit(self, studies: Sequence[Any], labels: Labels) -> Scorer:
        """Learn from what `study` gave for each picture."""

    def store(self, file: ModelFile) -> None:
        """Put its settings into `file`."""

    def restore_scorer(self, file: ModelFile) -> Scorer:
        """Read back the scorer that was stored with this method."""


def defect_odds(logits: Array) -> float:
    """Return the log odds of any defective class against the good one."""
    return float(np.logaddexp.reduce(logits[1:]) - logits[0])
