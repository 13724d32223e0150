"""What every way of scoring a part has in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.io.modelfile import ModelFile


class Labels(NamedTuple):
    """The classes of the pictures being learned from. Class 0 is the good one, if there is one."""

    numbers: Array
    groups: Array
    classes: int
    has_good: bool
    supervised: bool
    """Whether there are enough defective parts to learn from them."""

    def take(self, which: Array) -> "Labels":
        """Of some of the pictures."""
        return self._replace(numbers=self.numbers[which], groups=self.groups[which])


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

    @classmethod
    def join(cls, readings: Sequence["Reading"]) -> "Reading":
        """All their signals. The first that has a nearest picture names it."""
        logits = [reading.logits for reading in readings if reading.logits is not None]
        return cls(
            {name: value for r in readings for name, value in r.novelty.items()},
            {name: value for r in readings for name, value in r.likeness.items()},
            {name: value for r in readings for name, value in r.maps.items()},
            np.mean(logits, axis=0) if logits else None,
            next((r.nearest for r in readings if r.nearest is not None), None),
        )


class Scorer(Protocol):
    """A method that has learned."""

    def read(self, description: Any) -> Reading:
        """Judge a description."""

    def reasons(self, description: Any) -> list[str]:
        """What weighed most, in words."""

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
        """All that scoring needs of a picture."""

    def study(self, pixels: Pixels, *, good: bool, mask: Array | None, seed: int) -> Any:
        """A description, with whatever more training needs."""

    def fit(self, studies: Sequence[Any], labels: Labels) -> Scorer:
        """Learn."""

    def store(self, file: ModelFile) -> None:
        """Put its settings into `file`."""

    def restore_scorer(self, file: ModelFile) -> Scorer:
        """The scorer that was stored with it."""


def defect_odds(logits: Array) -> float:
    """The log odds of any defective class against the good one."""
    return float(np.logaddexp.reduce(logits[1:]) - logits[0])
