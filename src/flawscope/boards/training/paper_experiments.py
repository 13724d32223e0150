"""The knot paper's experiments on any data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flawscope.boards.detectors.bow.detector import BowDetector
from flawscope.boards.detectors.bow.published import PaperDetector
from flawscope.boards.evaluation.evaluate import judge
from flawscope.boards.evaluation.matching import LOOSE, Counts, Judged, Matching, match
from flawscope.boards.geometry.board import survey
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.training.train import check_method, choose_threshold, train_words
from flawscope.boards.training.training_set import read_training_set
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import is_knot
from flawscope.core.threads import parallel_map
from flawscope.io.folders import find_pictures
from flawscope.io.images import read_picture
from flawscope.io.labels.dataset import NoLabels, read_dataset
from flawscope.io.labels.marks import Labelled

SIZES = (10, 15, 25, 35, 50, 200)
HELD_OUT = "held out of training"


class TestSet(NamedTuple):
    """Boards that no dictionary was made from."""

    name: str
    pictures: list[Labelled]
    scale: Scale | None
    labelled: bool

    @classmethod
    def read(cls, data: Path, scale: Scale | None) -> "TestSet":
        """The `val` split, or pictures with no labels, which are only shown."""
        try:
            return cls(data.name, read_dataset(data, "val").pictures, scale, True)
        except NoLabels:
            return cls(
                data.name, [Labelled(p, [], False) for p in find_pictures([data])], scale, False
            )


@dataclass(frozen=True)
class Outcome:
    """The chosen dictionary on one test set."""

    test: TestSet
    judged: list[Judged]
    matching: Matching
    proposed: Array
    """For each labelled knot, whether it became a candidate."""


@dataclass(frozen=True)
class Experiment:
    """One method: each dictionary size on each set, and the size chosen without test boards."""

    model: BoardInspector
    words: int
    by_size: dict[str, dict[int, Counts]]
    outcomes: list[Outcome]

    def table(self) -> list[dict[str, Any]]:
        """The paper's Table 1, with where the missed knots were lost."""
        rows = []
        for outcome in self.outcomes:
            counts = outcome.matching.counts(self.model.threshold)
            missed = outcome.matching.missed(self.model.threshold)
            rows += (
                [
                    {
                        "method": self.model.detector.method,
                        "words": self.words,
                        "data": outcome.test.name,
                        "knots": counts.recall.total,
                        "recall": counts.recall.value,
                        "precision": counts.precision.value,
                        "fn_rate": float(missed.mean()),
                        "became_candidates": float(outcome.proposed.mean()),
                        "lost_as_candidates": int((missed & ~outcome.proposed).sum()),
                        "lost_to_classifier": int((missed & outcome.proposed).sum()),
                    }
                ]
                if len(missed)
                else []
            )
        return rows


def run_experiments(
    data: Path,
    others: Sequence[tuple[Path, Scale | None]],
    *,
    methods: Sequence[str],
    sizes: Sequence[int],
    scale: Scale | None,
    group: str | None,
    progress: Progress,
) -> list[Experiment]:
    """Train on the `train` split of `data`; test on its `val` split and, unchanged, on `others`."""
    if not set(methods) <= {"bow", "bow-paper"} or not all(2 <= size <= 2000 for size in sizes):
        raise FlawscopeError("`method` must be bow or bow-paper, and `words` from 2 to 2000")
    for method in methods:
        check_method(method)
    boards = read_training_set(
        data, scale=scale, length_axis=None, group=group, bit_depth=None, progress=progress
    )
    tests = [TestSet(HELD_OUT, boards.held_out, scale, True), TestSet.read(data, scale)]
    learned = {item.path for item in read_dataset(data, "train").pictures}
    if any(item.path in learned for item in tests[1].pictures):
        raise FlawscopeError(
            f"{data} needs a 'train' and a 'val' split, so that no test board is learned from"
        )
    tests += [TestSet.read(*other) for other in others]

    experiments = []
    for method in methods:
        runs = {}
        by_size: dict[str, dict[int, Counts]] = {test.name: {} for test in tests if test.labelled}
        for size in track(sorted(sizes), len(sizes), method, progress):
            model = BoardInspector(train_words(method, boards, size, silent), 0.5, boards.bit_depth)
            choose_threshold(model, boards, silent, mm_per_px=scale)
            runs[size] = (
                model,
                [judge(model, t.pictures, silent, mm_per_px=t.scale)[0] for t in tests],
            )
            for test, judged in zip(tests, runs[size][1], strict=True):
                if test.labelled:
                    by_size[test.name][size] = match(judged, is_knot, LOOSE).counts(model.threshold)
        words = max(by_size[HELD_OUT].items(), key=lambda entry: entry[1].f1)[0]
        model, results = runs[words]
        outcomes = [_outcome(model, *pair) for pair in zip(tests[1:], results[1:], strict=True)]
        experiments.append(Experiment(model, words, by_size, outcomes))
    return experiments


def _outcome(model: BoardInspector, test: TestSet, judged: list[Judged]) -> Outcome:
    proposed = parallel_map(partial(_proposed, model, test.scale), (item for item, _ in judged))
    return Outcome(test, judged, match(judged, is_knot, LOOSE), np.concatenate([[], *proposed]) > 0)


def _proposed(model: BoardInspector, scale: Scale | None, item: Labelled) -> Array:
    picture = read_picture(item.path, bit_depth=model.bit_depth)
    face = model.face(survey(picture, scale=scale, board_width=None, length_axis=None))
    assert isinstance(model.detector, BowDetector | PaperDetector)
    boxes = face.boxes_in_picture(model.detector.candidates(face)) if face else np.zeros((0, 4))
    knots = np.array([mark.box for mark in item.marks if is_knot(mark.kind)]).reshape(-1, 4)
    return geometry.iou(knots, boxes).max(axis=1, initial=0) >= LOOSE
