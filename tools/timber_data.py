"""The sawmill's training frames as one data set, with the publisher's masks as YOLO polygons."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from flawscope.boards.recipe import BoardRecipe
from flawscope.boards.training.training_set import TrainingSet, prepare, read_training_split
from flawscope.core.arrays import Array
from flawscope.core.progress import silent

RECIPE = BoardRecipe(mm_per_px=(0.275, 0.686), group=r"^(\d+)\d{5}\.", from_scratch=True)
CREDIT = "Kodytek, Bodzas and Bilik 2021 (VSB-TUO), doi:10.5281/zenodo.4694695, CC BY 4.0"

_KINDS = [
    *("live_knot", "dead_knot", "cracked_knot", "crack", "resin", "pith", "quartzity"),
    *("missing_knot", "stain", "other"),
]
"""By the publisher's numbers. The last two are its blue stain and its overgrown knots."""
_IMAGES_BY_MASKS = {"train": "wood/images/train", "more": "wood-more/images"}


@contextmanager
def training_set(data: Path, every: int = 1) -> Iterator[TrainingSet]:
    """Give the frames ready to learn from. The held-out ones' files last as long as the context."""
    with tempfile.TemporaryDirectory() as folder:
        specimens, _ = read_training_split(_write_data_set(data, Path(folder)), RECIPE)
        yield prepare(specimens[::every], RECIPE, progress=silent)


def _write_data_set(data: Path, out: Path) -> Path:
    """Copy the frames of `data` that may be learned from, and write a label file beside each."""
    (out / "classes.txt").write_text("\n".join(_KINDS))
    for masks, images in _IMAGES_BY_MASKS.items():
        for image in (data / images).iterdir():
            mask = cv2.imread(str(data / "wood-masks" / masks / f"{image.stem}.png"), 0)
            shutil.copyfile(image, out / image.name)
            (out / f"{image.stem}.txt").write_text("".join(_label_lines(mask)))
    return out


def _label_lines(mask: Array) -> Iterator[str]:
    for value in np.unique(mask[mask > 0]):
        # Contours run through the centres of pixels. At twice the size, that is near their rims.
        doubled = (mask == value).repeat(2, axis=0).repeat(2, axis=1).view(np.uint8)
        for contour in cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            corners = (contour[:, 0] + 1) // 2 / mask.shape[::-1]
            yield f"{value - 1} {' '.join(f'{share:.5f}' for share in corners.ravel())}\n"
