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

_FAMILY_POOLS = {
    "sfd": ("mean", "std", "max", "level"),
    "sgf": ("max", "mean", "level", "level_std"),
    "spec": ("mean", "std", "max", "level"),
}
_HALF_SIZE_SIGMA_PX = 1.0
_CHANNELS = ("red", "green", "blue")


@dataclass(frozen=True)
class Descriptor:
    """A family of features and its settings."""

    family: Family
    levels: int = 256
    size: tuple[int, int] | None = None
    """Width and height to resize to first."""
    sigma: float = 0.0
    """The width of the Gaussian that smooths the picture, in pixels."""
    samples: int = 64
    """The number of points on each outline: the paper's N."""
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
        """Yield the colour and a row for each height, for black and then white in each channel."""
        pixels = to_rgb(pixels) if self.colour else to_grey(pixels)
        if self.size:
            pixels = resize(pixels, self.size)
        planes = [(channel, self.sigma) for channel in cv2.split(pixels)]
        if self.halves:
            half = resize(pixels, [(side + 1) // 2 for side in pixels.shape[1::-1]])
            planes += [(channel, _HALF_SIZE_SIGMA_PX) for channel in cv2.split(half)]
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
        """Return the features, in the order of `names`."""
        return self.pool(self.curves(pixels))

    def pool(self, curves: Iterable[tuple[str, Array]]) -> Array:
        """Pool what `curves` gave over the grey levels, into the features."""
        pooled = [pool_levels(rows, colour == "black") for colour, rows in curves]
        wanted = [POOLS.index(pool) for pool in _FAMILY_POOLS[self.family]]
        return np.array(pooled)[:, wanted].ravel()

    def stacks(self) -> list[str]:
        """Name each item of `curves`."""
        prefixes = [f"{channel}_" for channel in _CHANNELS] if self.colour else [""]
        if self.halves:
            prefixes += [f"half_{prefix}" for prefix in prefixes]
        return [prefix + colour for prefix in prefixes for colour in COLOURS]

    def columns(self) -> list[str]:
        """Name each column of a curve."""
        if self.family == "sfd":
            return fourier.column_names(self.samples)
        return regions.SGF_COLUMNS if self.family == "sgf" else regions.SPEC_COLUMNS

    def names(self) -> list[str]:
        """Name each feature by its stack, pooling and curve, as in `black_std_max_phase3`."""
        return [
            f"{stack}_{pool}_{column}"
            for stack in self.stacks()
            for pool in _FAMILY_POOLS[self.family]
            for column in self.columns()
        ]
