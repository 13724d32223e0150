"""The descriptors as scikit-learn transformers."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from flawscope.core.arrays import Array, Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.pictures import Source
from flawscope.core.threads import parallel_map
from flawscope.features.threshold_stack.descriptors import Descriptor, Family
from flawscope.io.images import is_colour, read_picture


class _StackTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    _family: ClassVar[Family]

    def __init__(
        self,
        levels: int = 256,
        size: int | tuple[int, int] | None = None,
        sigma: float = 0,
        colour: bool | None = None,
        bit_depth: int | None = None,
    ) -> None:
        self.levels = levels
        self.size = size
        self.sigma = sigma
        self.colour = colour
        self.bit_depth = bit_depth

    def fit(self, X: Iterable[Source], y: Any = None) -> Self:
        """Note whether the pictures are in colour; nothing else is learned."""
        self.colour_ = self._any_colour(X) if self.colour is None else self.colour
        return self

    def fit_transform(self, X: Iterable[Source], y: Any = None) -> Array:
        """Do both, also for pictures that can be gone through only once, as from `glob`."""
        pictures = list(X) if isinstance(X, Iterator) else X
        return self.fit(pictures).transform(pictures)

    def transform(self, X: Iterable[Source]) -> Array:
        """Return a row of features for each picture: an array, file or PIL image of any size."""
        pictures = list(X)
        colour = self._known_colour()
        if colour is None:
            colour = self._any_colour(pictures)
        descriptor = self._descriptor(colour=colour)
        rows = list(parallel_map(lambda source: descriptor(self._pixels(source)), pictures))
        return np.array(rows) if rows else np.zeros((0, len(descriptor.names())))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        return np.array(self._descriptor(colour=self._known_colour()).names(), object)

    def _known_colour(self) -> bool | None:
        """Return what `fit` found or else the `colour` setting, which may leave it open."""
        return getattr(self, "colour_", self.colour)

    def _descriptor(self, *, colour: bool | None) -> Descriptor:
        size = (self.size, self.size) if isinstance(self.size, int | np.integer) else self.size
        samples = int(getattr(self, "samples", Descriptor.samples))  # only SFD has this setting
        return Descriptor(self._family, int(self.levels), size, self.sigma, samples, bool(colour))

    def _any_colour(self, pictures: Iterable[Source]) -> bool:
        return any(is_colour(self._pixels(source)) for source in pictures)

    def _pixels(self, source: Source) -> Pixels:
        if isinstance(source, np.ndarray) and source.ndim < 2:
            raise FlawscopeError("give a list of pictures, even for one: transform([picture])")
        return read_picture(source, bit_depth=self.bit_depth).pixels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        return tags


class StatisticalFourier(_StackTransformer):
    """Statistical Fourier descriptors (Timm and Martinetz 2010): 48N + 16 features a channel.

    Pictures are resized to `size` (a side, or width and height), reduced to `levels` grey levels
    and smoothed by a Gaussian of `sigma` pixels. `samples` is N. With `colour`, red, green and blue
    are described one by one; by default that is done if any picture is in colour.
    """

    _family = "sfd"

    def __init__(
        self,
        levels: int = 256,
        size: int | tuple[int, int] | None = None,
        sigma: float = 0,
        samples: int = 64,
        colour: bool | None = None,
        bit_depth: int | None = None,
    ) -> None:
        super().__init__(levels, size, sigma, colour, bit_depth)
        self.samples = samples


class StatisticalGeometric(_StackTransformer):
    """Statistical geometric features (Walker and Jackway 1996): 48 a channel."""

    _family = "sgf"


class Specularity(_StackTransformer):
    """Classical shape measures in the manner of SPEC (Timm et al. 2009): 184 a channel."""

    _family = "spec"
