"""Finding the pixels of a mark in a small cut-out of the picture."""

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels, median
from flawscope.parts.deciding.surface import smooth_surface, without_own_lines
from flawscope.parts.deciding.warm_areas import label_pieces

_SMOOTHING_PX = 0.8
"""Enough to calm the sensor's noise, and still leave a scratch of one pixel half its contrast."""
_LEAST_CONTRAST = 6.0
"""In grey levels. Compression alone makes marks that are fainter."""
_LEAST_CLARITY = 6.0
"""A mark's contrast, in median deviations of the cut-out. Plain texture reaches about this."""
_RIM_SHARE = 0.5
"""Of the contrast. Blur does not move the place where a mark has half of it."""
_SURE_SHARE = 0.15
"""Of the contrast. This much must be left when the doubt at the part's own edges is allowed for."""
_PIECE_SHARE = 0.5
_PIECE_WARMTH = 0.3
"""Another piece belongs to the mark if it has this much of its contrast, in a place this warm."""
_COLD_WARMTH = 0.05
_LEAST_SHARE_WARM = 0.8
"""A mark of which more lies in the cold has taken in one of the part's own lines."""

_FAINT_SHARE = 0.2
_FAINT_DEVIATIONS = 4.5
"""A mark may go on faintly: at this share of its contrast, if that is clear of the noise."""
_FAINT_GAP_PX = 4
"""A fine crack fades out for about so long."""
_HAIRLINE_SHARE = 0.06
_HAIRLINE_DEVIATIONS = 5.0
_HAIRLINE_GAP_PX = 2
"""The same three for a hairline. Its gap is shorter, or specks of noise would make a chain."""
_HAIRLINE_SURROUND_PX = 7
"""A hairline stands out from the mean of a square of this side."""
_MOST_GROWTH = 1.4
_MOST_GROWTH_PX = 3
"""With what is faint, a soft stain is longer by less than this factor and these pixels."""


def trace_mark(pixels: Pixels, warmth: Array, is_cut: Array) -> Array | None:
    """Give the mask of the mark that lies where `warmth` is high, or None if it has no clear rim.

    `is_cut` says whether the picture goes on beyond the left, top, right and bottom sides.
    """
    mark = _trace(pixels, warmth, is_cut, leftovers=0)
    if mark is None:
        plain, leftovers = without_own_lines(pixels, warmth)
        mark = _trace(plain, warmth, is_cut, leftovers)
    return mark


def _trace(pixels: Pixels, warmth: Array, is_cut: Array, leftovers: Array | float) -> Array | None:
    darkest, usual, lightest = smooth_surface(pixels)
    sure_difference = _difference(pixels, cv2.min(cv2.max(pixels, darkest), lightest))
    y, x, colour = _strongest_spot(sure_difference, warmth)
    depth = np.einsum("yxc,c->yx", _difference(pixels, usual), colour)
    sure_depth = np.einsum("yxc,c->yx", sure_difference, colour)

    spot = np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
    contrast = float(depth[spot].max())
    noise = _median_deviation(depth)
    if contrast < max(_LEAST_CONTRAST, _LEAST_CLARITY * noise):
        return None

    is_deep = (depth >= _RIM_SHARE * contrast) & (sure_depth >= _SURE_SHARE * contrast)
    seeds = sure_depth >= _PIECE_SHARE * sure_depth[spot].max()
    seeds &= warmth >= min(_PIECE_WARMTH, warmth[y, x])
    mark = _pieces_with(seeds, is_deep, gap=0)
    if not mark.any() or np.mean(warmth[mark] > _COLD_WARMTH) < _LEAST_SHARE_WARM:
        return None

    faint = min(max(_FAINT_SHARE * contrast, _FAINT_DEVIATIONS * noise), _RIM_SHARE * contrast)
    is_faint = sure_depth >= faint + leftovers
    is_hairline = _hairlines(depth, contrast) & (depth > leftovers)
    at_most = _pieces_with(mark, mark | is_faint, gap=_FAINT_GAP_PX)
    at_most |= _pieces_with(mark, mark | is_hairline, gap=_HAIRLINE_GAP_PX)
    runs_out = (sides_touched(at_most) & is_cut).any()
    fades_out = _length(at_most) > _MOST_GROWTH * _length(mark) + _MOST_GROWTH_PX
    return None if runs_out or fades_out else mark


def _hairlines(depth: Array, contrast: float) -> Array:
    """Find fine lines that are far fainter than the mark, such as a crack that leaves a pore."""
    depth = np.minimum(depth, _FAINT_SHARE * contrast)  # or the mark would drown what is beside it
    ridges = depth - cv2.blur(depth, (_HAIRLINE_SURROUND_PX, _HAIRLINE_SURROUND_PX))
    least = max(_HAIRLINE_SHARE * contrast, _HAIRLINE_DEVIATIONS * _median_deviation(ridges))
    return ridges >= least


def _median_deviation(values: Array) -> float:
    return float(median(np.abs(values[::3, ::3]).ravel()))


def sides_touched(mask: Array) -> Array:
    """Tell whether a mask reaches its left, top, right and bottom sides."""
    return np.array([side.any() for side in (mask[:, 0], mask[0], mask[:, -1], mask[-1])])


def _difference(pixels: Pixels, surface: Pixels) -> Array:
    """Give (height, width, channels), for grey pictures too."""
    difference = cv2.subtract(pixels, surface, dtype=cv2.CV_32F)
    return np.atleast_3d(cv2.GaussianBlur(difference, (5, 5), _SMOOTHING_PX))


def _strongest_spot(difference: Array, warmth: Array) -> tuple[int, int, Array]:
    """Give its y and x, and the channels' weights that make it positive, in grey levels."""
    broad = np.atleast_3d(cv2.blur(difference, (3, 3)))
    strength = np.einsum("yxc,yxc->yx", broad, broad) * warmth**2
    y, x = divmod(int(strength.argmax()), warmth.shape[1])
    colour = broad[y, x]
    return y, x, colour / (np.abs(colour).sum() or 1)


def _pieces_with(seeds: Array, mask: Array, *, gap: int) -> Array:
    labels = label_pieces(mask, gap=gap)
    is_kept = np.zeros(labels.max() + 1, bool)
    is_kept[labels[seeds & mask]] = True
    return is_kept.take(labels)


def _length(mask: Array) -> float:
    return max(cv2.minAreaRect(cv2.findNonZero(mask.view(np.uint8)))[1]) + 1
