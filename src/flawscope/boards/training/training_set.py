"""A data set made ready for any method: the kinds to learn, and boards held out from learning."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flawscope.boards.training.examples import Example, make_example
from flawscope.core.arrays import Scale
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.folds import assign_folds, copies, group_numbers
from flawscope.core.progress import Progress, track
from flawscope.core.results import Axis
from flawscope.core.threads import parallel_map
from flawscope.io.images import bit_depth_of, read_picture
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.labels.marks import Labelled

MIN_DEFECTS = 10

_MOST_DETAIL_BYTES = 3e9


@dataclass(frozen=True)
class TrainingSet:
    """What a method learns from, and what the threshold is then chosen on."""

    kinds: list[str]
    examples: list[Example]
    held_out: list[Labelled]
    bit_depth: int | None
    fingerprint: str
    notes: list[str]


def read_training_set(
    data: Path,
    *,
    scale: Scale | None,
    length_axis: Axis | None,
    group: str | None,
    bit_depth: int | None,
    progress: Progress,
    detail: bool = False,
) -> TrainingSet:
    """Read the `train` split of `data`, and hold out whole groups of it.

    With `detail`, as many pictures as fit in 3 GB are kept finer than the working scale.
    """
    dataset = read_dataset(data, "train")
    counts = Counter(mark.kind for item in dataset.pictures for mark in item.marks)
    enough = max(3, min(25, counts.total() / 200))
    kinds = sorted(kind for kind, count in counts.items() if count >= enough)
    if sum(counts[kind] for kind in kinds) < MIN_DEFECTS:
        raise FlawscopeError(
            f"{data} has too few labelled defects to learn from: label at least {MIN_DEFECTS}, "
            f"and at least 3 of a kind (it has {counts.total()})"
        )
    bit_depth = bit_depth or bit_depth_of(item.path for item in dataset.pictures)

    def prepare(item: Labelled) -> tuple[Labelled, Example, bytes] | PictureError:
        try:
            picture = read_picture(item.path, bit_depth=bit_depth)
        except PictureError as error:
            return error
        example = make_example(picture, item.marks, kinds, scale=scale, length_axis=length_axis)
        return item, example, picture.digest()

    prepared = parallel_map(prepare, dataset.pictures)
    ready, unreadable, room = [], list(dataset.unreadable), _MOST_DETAIL_BYTES * detail
    for outcome in track(prepared, len(dataset.pictures), "Reading boards", progress):
        if isinstance(outcome, PictureError):
            unreadable.append(str(outcome))
            continue
        item, example, digest = outcome
        room -= example.pixels.nbytes
        ready.append((item, example if room > 0 else example.without_detail(), digest))
    if not ready:
        raise FlawscopeError(f"no picture in {data} could be read: {unreadable[0]}")
    items, examples, digests = zip(*ready, strict=True)

    paths = [item.path for item in items]
    has_defects = np.array([len(example.kinds) > 0 for example in examples])
    groups = group_numbers(paths, digests, group)
    folds = assign_folds(groups, has_defects, 10 if len(items) > 1000 else 5)
    if len(np.unique(folds[has_defects])) < 2:
        raise FlawscopeError(
            "all the labelled defects are on one board or in one `group`; label at least two, "
            "so that the threshold can be chosen on boards that were not learned from"
        )
    held = folds == folds[has_defects].min()

    notes = [f"Left out: {reason}" for reason in unreadable]
    notes += [f"Too rare to learn: {k} (labels: {n})" for k, n in counts.items() if k not in kinds]
    notes += [f"Exact copies: {', '.join(names)}" for names in copies(paths, digests)]
    if unlabelled := sum(not item.has_label_file for item in items):
        notes.append(f"{unlabelled} pictures have no label file and were taken as clear wood")
    labels = [(example.boxes.round(2).tolist(), example.kinds.tolist()) for example in examples]
    fingerprint = hashlib.sha256(repr((digests, labels, kinds, scale, held.tolist())).encode())
    return TrainingSet(
        kinds,
        [example for example, out in zip(examples, held, strict=True) if not out],
        [item for item, out in zip(items, held, strict=True) if out],
        bit_depth,
        fingerprint.hexdigest(),
        notes,
    )
