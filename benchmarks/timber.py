"""Samples, longer boards and smaller training sets, made from the sawmill's frames."""

import random
import shutil
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from sampling import folder_of, sample
from shots import Shot
from timing import Setting

from flawscope.core.arrays import Pixels
from flawscope.io.images import read_picture
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.labels.marks import Labelled, Mark

SCALE = (0.275, 0.686)
SCALE_TEXT = "0.275,0.686"
RUN_GROUP = r"^(\d+)\d{5}\."
BOARD_SCALE = (0.258, 0.888)

Frame = tuple[Pixels, list[Mark]]


@cache
def labelled(data: Path, split: str) -> list[Labelled]:
    """The pictures of one split, with their labels."""
    return read_dataset(data, split).pictures


def read_shot(item: Labelled) -> Shot:
    """One of the sawmill's frames."""
    return Shot(item.path.stem, read_picture(item.path).pixels, SCALE, item.marks)


def shots(
    setting: Setting,
    count: int,
    wanted: Callable[[list[Mark]], object] = lambda marks: True,
    *,
    whole: bool = True,
) -> list[Shot]:
    """A seeded draw, from all runs, of up to `count` frames whose labels are `wanted`."""
    items = [item for item in labelled(setting.data / "wood", setting.split) if wanted(item.marks)]
    random.Random(0).shuffle(items)
    read = map(read_shot, items)
    return list(islice(filter(_is_whole, read) if whole else read, count))


def is_clear(marks: list[Mark]) -> bool:
    """Whether a frame has no label."""
    return not marks


def whole_frames(wood: Path) -> list[Frame]:
    """All the whole frames of `val`."""
    read = map(read_shot, labelled(wood, "val"))
    return [(shot.pixels, shot.marks) for shot in read if _is_whole(shot)]


def _is_whole(shot: Shot) -> bool:
    """Whether a frame is of the usual size and shows no end of a board."""
    return shot.size == (612, 224) and np.median(shot.pixels[:, 100:500, 0], axis=1).min() > 70


def stack(frames: Sequence[Shot]) -> Shot:
    """`end_to_end` for shots. The board is named after its first frame."""
    pixels, marks = end_to_end([(frame.pixels, frame.marks) for frame in frames])
    return Shot(frames[0].name, pixels, SCALE, marks)


def end_to_end(frames: Sequence[Frame]) -> Frame:
    """One board of these frames, with their labels."""
    marks = [
        Mark(kind, (x0, y0 + 224 * i, x1, y1 + 224 * i))
        for i, (_, own) in enumerate(frames)
        for kind, (x0, y0, x1, y1), _ in own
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
