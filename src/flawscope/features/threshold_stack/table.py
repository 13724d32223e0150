"""The descriptors of many pictures, for export."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.failures import attempt_each
from flawscope.core.pictures import Renamed
from flawscope.core.progress import Progress
from flawscope.features.threshold_stack.descriptors import Descriptor
from flawscope.io.images import read_picture


class FeatureTable(NamedTuple):
    """A row for each picture that could be read, and why the others could not."""

    images: list[str]
    names: list[str]
    features: Array
    unreadable: list[str]


def describe_files(
    paths: Sequence[Path], descriptor: Descriptor, *, bit_depth: int | None, progress: Progress
) -> FeatureTable:
    """Describe each file."""
    names = descriptor.names()
    features = np.empty((len(paths), len(names)))
    rows = iter(features)

    def describe(file: Renamed) -> tuple[str, Array]:
        return file.name, descriptor(read_picture(file, bit_depth=bit_depth).pixels)

    def into_the_table(described: tuple[str, Array]) -> tuple[str, Array]:
        row = next(rows)
        row[:] = described[1]
        return described[0], row

    files = [Renamed(str(path), path) for path in paths]
    done, unreadable = attempt_each(describe, files, "Describing", progress, keep=into_the_table)
    return FeatureTable([name for name, _ in done], names, features[: len(done)], unreadable)
