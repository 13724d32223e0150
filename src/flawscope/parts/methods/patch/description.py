"""What is kept of one picture."""

from typing import NamedTuple

from flawscope.core.arrays import Array


class PatchDescription(NamedTuple):
    """The patch features of one picture. A grid is (rows, columns, channels)."""

    grid: Array
    broad: Array | None
    """The grid of the picture at `broad_zoom`, if the method has one."""
    pooled: Array
    """The mean, maximum and minimum of each channel of `grid`."""
    colours: Array
    flawed: Array | None = None
    """For training: patches that are known to be flawed."""
    cracked: Array | None = None
    """For training: patches with a painted crack."""
    turned: Array | None = None
    """For training: the grid of the picture turned half round."""
