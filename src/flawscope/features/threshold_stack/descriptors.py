"""A picture into SFD, SGF or SPEC-inspired features. The transformers and `parts` share this."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.features.threshold_stack import fourier, regions
from flawscope.features.threshold_stack.outlines import COLOURS, grey_levels, relief
from flawscope.features.threshold_stack.pooling import POOLS, pool_levels
from flawscope.io.images import resize, to_grey, to_rgb

Family = Literal["sfd", "sgf", "spec"]

_POOLS = {"sfd": (0, 1, 2, 3), "sgf": (2, 0, 3, 4), "spec": (0, 1, 2, 3)}
_CHANNELS = ("red", "green", "blue")


@dataclass(frozen=True)
class Descriptor:
    """A family of features and its settings."""

    family: Family
    levels: int = 256
    size: tuple[int, int] | None = None
    """Width and height to resize to first."""
    sigma: float = 0.0
    samples: int = 64
    colour: bool = False
    halves: bool = False
    """Whether the picture is also described at half size, always smoothed by one pixel."""

    def __post_init__(self) -> None:
        if self.levels not in range(2, 257):
            raise FlawscopeError(f"levels must be from 2 to 256, not {self.levels}")
        if self.samples not in (4, 8, 16, 32, 64, 128, 256):
            raise FlawscopeError(
                f"samples must be a power of two from 4 to 256, not {self.samples}"
            )
        if not 0 <= self.sigma <= 100:
            raise FlawscopeError(f"sigma must be from 0 to 100, not {self.sigma}")
        if self.size and not 1 <= min(self.size) <= max(self.size) <= 8192:
            raise FlawscopeError(f"size must be from 1 to 8192 a side, not {self.size}")

    def curves(self, pixels: Pixels) -> Iterator[tuple[str, Array]]:
        """For each channel, black then white: the colour, and a row for each height."""
        pixels = to_rgb(pixels) if self.colour else to_grey(pixels)
        if self.size:
            pixels = resize(pixels, self.size)
        planes = [(channel, self.sigma) for channel in cv2.split(pixels)]
        if self.halves:
            half = resize(pixels, [(side + 1) // 2 for side in pixels.shape[1::-1]])
            planes += [(channel, 1.0) for channel in cv2.split(half)]
        for channel, sigma in planes:
            reduced = grey_levels(channel, levels=self.levels, sigma=sigma)
            for colour in COLOURS:
                heights = relief(reduced, colour, self.levels)
                if self.family == "sfd":
                    yield colour, fourier.level_statistics(heights, self.levels, self.samples)
                elif self.family == "sgf":
                    yield colour, regions.sgf_curves(heights, self.levels)
                else:
                    yield colour, regions.spec_curves(heights, self.levels)

    def __call__(self, pixels: Pixels) -> Array:
        """The features, in the order of `names`."""
        return self.pool(self.curves(pixels))

    def pool(self, curves: Iterable[tuple[str, Array]]) -> Array:
        """The features of what `curves` gave."""
        pooled = [pool_levels(rows, colour == "black") for colour, rows in curves]
        return np.array(pooled)[:, _POOLS[self.family]].ravel()

    def stacks(self) -> list[str]:
        """A name for each item of `curves`."""
        prefixes = [f"{channel}_" for channel in _CHANNELS] if self.colour else [""]
        prefixes += [f"half_{prefix}" for prefix in prefixes if self.halves]
        return [prefix + colour for prefix in prefixes for colour in COLOURS]

    def columns(self) -> list[str]:
        """A name for each column of a curve."""
        if self.family == "sfd":
            return fourier.column_names(self.samples)
        return regions.SGF_COLUMNS if self.family == "sgf" else regions.SPEC_COLUMNS

    def names(self) -> list[str]:
        """Such as `black_std_max_phase3`: the stack, the pooling over levels, then the curve."""
        return [
            f"{stack}_{POOLS[pool]}_{column}"
            for stack in self.stacks()
            for pool in _POOLS[self.family]
            for column in self.columns()
        ]
