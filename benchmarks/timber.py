"""Longer boards and smaller training sets, made from the sawmill's frames."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from sampling import folder_of, sample

from flawscope.core.arrays import Pixels
from flawscope.io.images import read_picture
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.labels.marks import Labelled, Mark

SCALE = (0.275, 0.686)
SCALE_TEXT = "0.275,0.686"
RUN_GROUP = r"^(\d+)\d{5}\."
BOARD_SCALE = (0.258, 0.888)

Frame = tuple[Pixels, list[Mark]]


def whole_frames(wood: Path) -> list[Frame]:
    """The `val` frames of the usual size that show no end of a board."""

    def read(item: Labelled) -> Frame:
        return read_picture(item.path).pixels, item.marks

    frames = map(read, read_dataset(wood, "val").pictures)
    return [
        (pixels, marks)
        for pixels, marks in frames
        if pixels.shape == (224, 612, 3) and np.median(pixels[:, 100:500, 0], axis=1).min() > 70
    ]


def end_to_end(frames: Sequence[Frame]) -> Frame:
    """One board of these frames, with their labels."""
    marks = [
        Mark(kind, (x0, y0 + 224 * i, x1, y1 + 224 * i))
        for i, (_, own) in enumerate(frames)
        for kind, (x0, y0, x1, y1) in own
    ]
    return np.concatenate([pixels for pixels, _ in frames]), marks


def four_metre_board(wood: Path) -> Pixels:
    """650x4500 at `BOARD_SCALE`, with as many knots as real boards have."""
    frames = whole_frames(wood)
    drawn = np.random.default_rng(0).choice(len(frames), 26, replace=False)
    return cv2.resize(end_to_end([frames[i] for i in drawn])[0], (650, 4500))


def some_frames(scratch: Path, wood: Path, count: int) -> Path:
    """A data set of so many training frames."""
    images = sample(wood / "images" / "train", count)
    labels = [wood / "labels" / "train" / f"{image.stem}.txt" for image in images]
    root = folder_of(scratch, {"images": images, "labels": labels})
    shutil.copyfile(wood / "data.yaml", root / "data.yaml")
    return root
