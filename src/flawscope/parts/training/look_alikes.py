"""Guessing which pictures show one part, where the file names do not say.

A picture that is scored by a model which has learned its twin scores too low, and thresholds that
are set on such scores reject fresh good parts. Being alike is not enough to be twins, as all good
parts are alike. Twins form an island: they are much nearer to each other than pictures of the set
usually are, and a clear gap parts them from all the rest. Distinct parts in one still pose shade
into each other, and form none.
"""

import math
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from flawscope.core.arrays import Array, Pixels
from flawscope.core.folds import link
from flawscope.core.neighbours import squared_distances
from flawscope.core.patterns import group_names, original_name
from flawscope.core.plurals import counted
from flawscope.io.images import resize, to_grey

_TONES_SIDE_PX = 128
_MEAN_GREY = 128
"""Every picture is brought to this, or distinct parts would be sorted by their exposure."""
_GREY_BINS, _SLOPE_BINS = 32, 8
_GENTLEST_SLOPE = 4  # in Sobel's units; the bins of slope double from here
_MARKS_SIDE_PX = 48  # coarse enough to bear a shift of 1% between two pictures
_MARKS_CONTRAST_SIGMA_PX = 2  # each mark counts against the contrast this near to it
_FAINTEST_MARK = 0.1  # in grey levels; keeps a flat area from being divided by zero

# The longest step within an island, as a share of the usual distance between two pictures.
_MARKS_REACH = 0.8
_TONES_REACH = 0.5
_GAP = 1.3
"""The nearest other picture is at least this many times as far as that longest step."""
_LARGEST_SHARE = 1 / 3
"""Of a class. A larger island is a variant of the product or a day's light, rather than a part."""
_FEWEST_PARTS = 5
"""A guess that leaves a class fewer is dropped, as training and comparing take this many."""
_MOST_AT_ONCE = 5000
"""Pictures. Their distances take about 300 MB; more are compared in batches, in order of name."""
_NAMES_SHOWN = 4


class Look(NamedTuple):
    """Two ways to know a part again, each a vector of length 1 or less."""

    marks: Array
    """Where its fine marks lie, which another exposure does not change."""
    tones: Array
    """How much there is of each grey and slope, which turning the part hardly changes."""


def look_of(pixels: Pixels) -> Look:
    """Sum up a picture for `number_parts`."""
    grey = resize(to_grey(pixels), (_TONES_SIDE_PX, _TONES_SIDE_PX)).astype(np.float32)
    return Look(_unit(_marks(grey)), _unit(_tones(grey)))


def number_parts(
    paths: Sequence[Path], looks: Sequence[Look], classes: Array, group: str | None
) -> tuple[Array, str | None]:
    """Give each picture the number of its part, and a note if any of that is a guess.

    The pattern `group` has the last word: looks count only without one.
    """
    originals = [original_name(path) or path for path in paths]
    named = link(group_names(paths, group), list(zip(classes, originals, strict=True)))
    if group is not None:
        return named, None
    parts = _join_look_alikes(looks, classes, named)
    return parts, _note(paths, parts) if parts.max() < named.max() else None


def _note(paths: Sequence[Path], parts: Array) -> str:
    sizes = np.bincount(parts)
    largest = [path.name for path in compress(paths, parts == sizes.argmax())]
    unnamed = len(largest) - _NAMES_SHOWN
    names = ", ".join(largest[:_NAMES_SHOWN]) + (f" and {unnamed} more" if unnamed > 0 else "")
    return (
        f"Grouped by their look: {sizes[sizes > 1].sum()} pictures seem to show only "
        f"{counted(int((sizes > 1).sum()), 'part')}, so each part's pictures were held out "
        f"together. The largest group is {names}. If that is wrong, name the parts with "
        "`group`"
    )


def _join_look_alikes(looks: Sequence[Look], classes: Array, known: Array) -> Array:
    """Join the `known` part numbers of pictures of one class that seem to show one part."""
    parts = known.copy()
    for number in np.unique(classes):
        members = np.flatnonzero(classes == number)
        for batch in np.array_split(members, math.ceil(len(members) / _MOST_AT_ONCE)):
            if len(batch) <= _FEWEST_PARTS:
                continue
            by_marks = _islands(np.array([looks[i].marks for i in batch.tolist()]), _MARKS_REACH)
            by_tones = _islands(np.array([looks[i].tones for i in batch.tolist()]), _TONES_REACH)
            joined = link(known[batch].tolist(), by_marks.tolist(), by_tones.tolist())
            if len(set(joined)) >= _FEWEST_PARTS:
                parts[batch] = joined + parts.max() + 1
    return link(known.tolist(), parts.tolist())


def _marks(grey: Array) -> Array:
    small = cv2.resize(grey, (_MARKS_SIDE_PX, _MARKS_SIDE_PX), interpolation=cv2.INTER_AREA)
    # The mixed derivative is blind to level and upright edges, which all parts in a jig share.
    marks = cv2.Sobel(small, -1, 1, 1)
    contrast = np.sqrt(cv2.GaussianBlur(marks**2, (0, 0), _MARKS_CONTRAST_SIGMA_PX))
    return marks / (contrast + _FAINTEST_MARK)


def _tones(grey: Array) -> Array:
    grey = grey * (_MEAN_GREY / max(float(grey.mean()), 1))
    slope = np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    slope_bin = np.log2((slope + 1) / _GENTLEST_SLOPE).clip(0, _SLOPE_BINS - 1).astype(int)
    grey_bin = (grey * (_GREY_BINS / 256)).clip(0, _GREY_BINS - 1).astype(int)
    bins = (grey_bin * _SLOPE_BINS + slope_bin).ravel()
    return np.sqrt(np.bincount(bins, minlength=_GREY_BINS * _SLOPE_BINS))


def _unit(values: Array) -> Array:
    return (values.ravel() / (np.linalg.norm(values) or 1)).astype(np.float16)


def _islands(vectors: Array, reach: float) -> Array:
    """Give each vector a number, which those of one island share."""
    from scipy.cluster.hierarchy import linkage, to_tree
    from scipy.spatial.distance import squareform

    centred = vectors - vectors.mean(axis=0, dtype=np.float32)
    distances = np.sqrt(squareform(squared_distances(centred, centred), checks=False))
    longest_step = reach * float(np.median(distances))

    # In this tree a cluster's `dist` is its longest step, and its parent's is the gap around it.
    numbers = np.arange(len(vectors))
    clusters = [(to_tree(linkage(distances, "single")), 0.0)]
    while clusters:
        cluster, gap = clusters.pop()
        if cluster.is_leaf():
            continue
        is_tight = cluster.dist < min(longest_step, gap / _GAP)
        if is_tight and cluster.count <= _LARGEST_SHARE * len(vectors):
            numbers[cluster.pre_order()] = cluster.id
        else:
            clusters += [(cluster.left, cluster.dist), (cluster.right, cluster.dist)]
    return numbers
