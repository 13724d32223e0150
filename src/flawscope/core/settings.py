"""The settings that both jobs have. Each job adds its own to these."""

from dataclasses import dataclass

from flawscope.core.errors import FlawscopeError
from flawscope.core.patterns import check_pattern


@dataclass(frozen=True, kw_only=True)
class Options:
    """How pictures are inspected."""

    bit_depth: int | None = None
    """How many bits of a 16-bit picture the camera uses. By default, the model says."""

    def __post_init__(self) -> None:
        check_bit_depth(self.bit_depth)

    def depth_or(self, models_own: int | None) -> int | None:
        """The depth at which pictures are read for a model."""
        return self.bit_depth or models_own


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a model is trained. The model keeps it, so that it can be trained again."""

    data: str | None = None
    """The absolute path of the training pictures; None where that is not known."""
    group: str | None = None
    """A pattern whose first capture in a file name says which part or run the picture shows."""
    bit_depth: int | None = None
    """By default, the training pictures say."""

    def __post_init__(self) -> None:
        check_bit_depth(self.bit_depth)
        check_pattern(self.group, setting="group")


def check_bit_depth(bit_depth: int | None) -> None:
    """Refuse a depth that no picture can have."""
    if bit_depth is not None and not 8 <= bit_depth <= 16:
        raise FlawscopeError(f"`bit_depth` must be from 8 to 16, not {bit_depth}")
