"""What is learned from good parts. Lengths and areas are in the picture's pixels.

The part's own frame has its origin at the template's middle, and its axes along the template's.
"""

from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.io.modelfile import ModelFile
from flawscope.parts.preparation.pose.template import TEMPLATE_CELLS

_LONGEST_PX = 1e6
"""No picture that can be read has a part this long."""


class Looks(NamedTuple):
    """How a good part stands out from its background."""

    threshold: float
    """The difference from the background, in grey levels, above which a pixel is part."""
    area: float
    window_size: Array

    @classmethod
    def restore(cls, file: ModelFile, prefix: str) -> Looks:
        """Read and check what `ModelFile.put` added."""
        window_size = file.array(f"{prefix}/window_size", 2)
        if not 1 <= window_size.min() <= window_size.max() <= _LONGEST_PX:
            raise FlawscopeError(f"its '{prefix}/window_size' is not a picture's size")
        return cls(
            threshold=file.number(f"{prefix}/threshold", 0, 255),
            area=file.number(f"{prefix}/area", 1e-3, _LONGEST_PX**2),
            window_size=window_size,
        )


class Shape(NamedTuple):
    """What is needed to find a part's pose."""

    edges: Array
    colours: Array
    cover: Array
    """These three make the `Template`."""
    cell_size: float
    proportions: Array
    """As `Silhouette.proportions` gives them."""
    hull: Array
    """The corners of the part's convex hull in its own frame, (n, 2)."""
    overhang: float
    """How far good parts reach past the frame; negative if all keep clear of it."""
    window_angle: float
    window_centre: Array
    """These two place the window in the part's own frame."""

    @classmethod
    def restore(cls, file: ModelFile, prefix: str) -> Shape:
        """Read and check what `ModelFile.put` added."""
        shape = cls(
            edges=file.array(f"{prefix}/edges", TEMPLATE_CELLS, TEMPLATE_CELLS),
            colours=file.array(f"{prefix}/colours", TEMPLATE_CELLS, TEMPLATE_CELLS, 3),
            cover=file.array(f"{prefix}/cover", TEMPLATE_CELLS, TEMPLATE_CELLS),
            cell_size=file.number(f"{prefix}/cell_size", 1e-3, _LONGEST_PX),
            proportions=file.array(f"{prefix}/proportions", 2),
            hull=file.array(f"{prefix}/hull", None, 2),
            overhang=file.number(f"{prefix}/overhang", -_LONGEST_PX, _LONGEST_PX),
            window_angle=file.number(f"{prefix}/window_angle", -np.pi, np.pi),
            window_centre=file.array(f"{prefix}/window_centre", 2),
        )
        shares = shape.edges, shape.colours / 255, shape.cover
        are_shares = all(values.min() >= 0 and 0 < values.max() <= 1 for values in shares)
        lengths = np.vstack([shape.hull, shape.window_centre, shape.proportions])
        if not are_shares or not len(shape.hull) or abs(lengths).max() > _LONGEST_PX:
            raise FlawscopeError(f"its arrays in '{prefix}' do not describe a part")
        return shape


def overhang(points: Array, picture_size: Array) -> float:
    """Say how far points reach past a picture's frame; negative if they keep clear of it."""
    return float(np.maximum(-points, points - picture_size).max())
