"""Exported features as a file."""

from pathlib import Path

import numpy as np

from flawscope.features.threshold_stack.table import FeatureTable
from flawscope.io.atomic import replacing
from flawscope.report.tables import write_csv


def write_features(table: FeatureTable, path: Path) -> None:
    """NumPy's `.npz` (`images`, `names`, `features`) if the name ends so, and otherwise CSV."""
    with replacing(path) as temporary:
        if path.suffix.lower() == ".npz":
            with temporary.open("wb") as file:
                np.savez(file, images=table.images, names=table.names, features=table.features)
            return
        rows = (
            [image, *row.tolist()] for image, row in zip(table.images, table.features, strict=True)
        )
        with temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as text:
            write_csv(text, ["image", *table.names], rows)
