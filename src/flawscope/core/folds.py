"""Splitting pictures so that no part or run lies on both sides."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from flawscope.core.arrays import Array


def link(*keys: Sequence[Hashable]) -> Array:
    """Give each item a group number, shared by items that agree in any one of `keys`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(keys[0])
    edges = []
    for values in keys:
        first_with: dict[Hashable, int] = {}
        for item, value in enumerate(values):
            edges.append((item, first_with.setdefault(value, item)))
    graph = coo_array((np.ones(len(edges)), tuple(np.array(edges).T)), shape=(count, count))
    _, groups = connected_components(graph, directed=False)
    return groups


def copies(paths: Sequence[Path], digests: Sequence[Hashable]) -> list[list[str]]:
    """List the sets of pictures that are exactly alike."""
    alike: dict[Hashable, list[str]] = {}
    for path, digest in zip(paths, digests, strict=True):
        alike.setdefault(digest, []).append(str(path))
    return [names for names in alike.values() if len(names) > 1]


def assign_folds(groups: Array, labels: Array, count: int, *, seed: int = 0) -> Array:
    """Give each item a fold. Whole groups go, at random, where their rarest label is scarcest."""
    _, groups = np.unique(groups, return_inverse=True)
    _, labels = np.unique(labels, return_inverse=True)
    group_count = int(groups.max()) + 1
    label_count = int(labels.max()) + 1

    # The share of each label's items that lies in each group, and so far in each fold.
    group_shares = np.zeros((group_count, label_count))
    np.add.at(group_shares, (groups, labels), 1)
    group_shares /= group_shares.sum(axis=0)
    fold_shares = np.zeros((min(count, group_count), label_count))

    fold_of_group = np.zeros(group_count, int)
    for group in np.random.default_rng(seed).permutation(group_count):
        overlap = fold_shares @ group_shares[group]
        fullness = fold_shares.sum(axis=1)
        fold = np.lexsort((fullness, overlap))[0]  # the least overlap; of those, the emptiest
        fold_of_group[group] = fold
        fold_shares[fold] += group_shares[group]
    return fold_of_group[groups]
