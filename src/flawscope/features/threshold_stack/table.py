"""The descriptors of many pictures, for export."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import PictureError
from flawscope.core.progress import Progress, track
from flawscope.core.threads import parallel_map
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
    names, unreadable = descriptor.names(), []
    images: list[str] = []
    features = np.empty((len(paths), len(names)))

    def describe(path: Path) -> tuple[str, Array | str]:
        try:
            return str(path), descriptor(read_picture(path, bit_depth=bit_depth).pixels)
        except PictureError as error:
            return str(path), str(error)

    for image, row in track(parallel_map(describe, paths), len(paths), "Describing", progress):
        if isinstance(row, str):
            unreadable.append(row)
        else:
            features[len(images)] = row
            images.append(image)
    return FeatureTable(images, names, features[: len(images)], unreadable)
