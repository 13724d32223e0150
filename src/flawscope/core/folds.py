"""Splitting pictures so that no part or run lies on both sides."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError


def captures(paths: Sequence[Path], pattern: str, *, option: str) -> list[str]:
    """The first capture of `pattern` (or all that it matches) in each file name."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise FlawscopeError(f"{option} {pattern} is not a regular expression: {error}") from error
    names = []
    for path in paths:
        match = compiled.search(path.name)
        name = match and match.group(min(compiled.groups, 1))
        if name is None:
            raise FlawscopeError(f"{option} {pattern} does not match the name of {path}")
        names.append(name)
    return names


def link(*keys: Sequence[Hashable]) -> Array:
    """A group number for each item, shared by items that agree in any one of `keys`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(keys[0])
    first: dict[tuple[int, Hashable], int] = {}
    pairs = [
        (i, first.setdefault((k, x), i)) for k, xs in enumerate(keys) for i, x in enumerate(xs)
    ]
    graph = coo_array((np.ones(len(pairs)), tuple(np.array(pairs).T)), shape=(count, count))
    groups: Array = connected_components(graph, directed=False)[1]
    return groups


def group_numbers(paths: Sequence[Path], digests: Sequence[Hashable], pattern: str | None) -> Array:
    """Groups that keep together exact copies, and the pictures that `group` names alike."""
    return link(digests, *([captures(paths, pattern, option="`group`")] if pattern else []))


def copies(paths: Sequence[Path], digests: Sequence[Hashable]) -> list[list[str]]:
    """The sets of pictures that are exactly alike."""
    alike: dict[Hashable, list[str]] = {}
    for path, digest in zip(paths, digests, strict=True):
        alike.setdefault(digest, []).append(str(path))
    return [names for names in alike.values() if len(names) > 1]


def assign_folds(groups: Array, labels: Array, count: int, *, seed: int = 0) -> Array:
    """A fold for each item. Whole groups go, at random, where their rarest label is scarcest."""
    groups = np.unique(groups, return_inverse=True)[1]
    labels = np.unique(labels, return_inverse=True)[1]
    holds = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(holds, (groups, labels), 1)
    holds /= holds.sum(axis=0)
    filled = np.zeros((min(count, len(holds)), holds.shape[1]))
    fold_of = np.zeros(len(holds), int)
    for group in np.random.default_rng(seed).permutation(len(holds)):
        fold_of[group] = np.lexsort((filled.sum(axis=1), filled @ holds[group]))[0]
        filled[fold_of[group]] += holds[group]
    return fold_of[groups]
