"""The knot paper's experiments on any data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from flawscope.boards.detectors.bow.detector import BowDetector
from flawscope.boards.detectors.bow.published import PaperDetector
from flawscope.boards.evaluation.matching import LOOSE, Counts, Judged, Matching, match
from flawscope.boards.evaluation.specimens import Specimen, inspect_specimens, read_specimens
from flawscope.boards.geometry.board import find_boards
from flawscope.boards.geometry.face import Face
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.boards.recipe import BoardRecipe
from flawscope.boards.rig import Corrected
from flawscope.boards.training.train import learn, require_extras
from flawscope.boards.training.training_set import TrainingSet, prepare, read_training_split
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress, silent, track
from flawscope.core.results import BoardResult, is_knot
from flawscope.core.threads import parallel_map
from flawscope.io.folders import find_pictures
from flawscope.io.images import read_picture
from flawscope.io.labels.dataset import NoLabels
from flawscope.io.labels.marks import Labelled

SIZES = {"bow-paper": (10, 15, 25, 35, 50), "bow": (10, 15, 25, 35, 50, 200)}
"""The dictionaries that are tried, in words: round the paper's 25 and 35, and `bow`'s own."""
HELD_OUT = "held out of training"


class TestSet(NamedTuple):
    """Boards that no dictionary was made from."""

    name: str
    specimens: list[Specimen]
    scale: Scale | None
    labelled: bool

    @classmethod
    def read(cls, data: Path, scale: Scale | None) -> Self:
        """Read the `val` split, or else pictures with no labels, which are only shown."""
        options = BoardOptions(mm_per_px=scale)
        try:
            return cls(data.name, read_specimens(data, "val", options)[0], scale, True)
        except NoLabels:
            pictures = [Labelled(path, [], has_label_file=False) for path in find_pictures([data])]
            return cls(data.name, [Specimen(one, options) for one in pictures], scale, False)


@dataclass(frozen=True)
class Trial:
    """The chosen dictionary on one test set."""

    test: TestSet
    judged: list[Judged]
    matching: Matching
    proposed: Array
    """For each labelled knot, whether it became a candidate."""


class TableRow(NamedTuple):
    """A row of the paper's Table 1, with where the missed knots were lost."""

    method: str
    words: int
    data: str
    knots: int
    recall: float | None
    precision: float | None
    fn_rate: float
    became_candidates: float
    lost_as_candidates: int
    lost_to_classifier: int


@dataclass(frozen=True)
class Experiment:
    """One method: each dictionary size on each set, and the size chosen without test boards."""

    model: BoardInspector
    words: int
    by_size: dict[str, dict[int, Counts]]
    trials: list[Trial]

    def table(self) -> list[TableRow]:
        """Give a row for each test set that has labelled knots."""
        return [self._row(trial) for trial in self.trials if trial.matching.labels.kinds]

    def _row(self, trial: Trial) -> TableRow:
        counts = trial.matching.counts(self.model.threshold)
        missed = trial.matching.missed(self.model.threshold)
        return TableRow(
            method=self.model.detector.method,
            words=self.words,
            data=trial.test.name,
            knots=counts.recall.total,
            recall=counts.recall.value,
            precision=counts.precision.value,
            fn_rate=float(missed.mean()),
            became_candidates=float(trial.proposed.mean()),
            lost_as_candidates=int((missed & ~trial.proposed).sum()),
            lost_to_classifier=int((missed & trial.proposed).sum()),
        )


def run_experiments(
    data: Path,
    others: Sequence[tuple[Path, Scale | None]],
    *,
    methods: Sequence[str],
    sizes: Sequence[int] | None,
    scale: Scale | None,
    group: str | None,
    progress: Progress,
) -> list[Experiment]:
    """Train on the `train` split of `data`; test on its `val` split and, unchanged, on `others`."""
    if not set(methods) <= SIZES.keys():
        raise FlawscopeError("`method` must be bow or bow-paper")
    shared = BoardRecipe(method="bow", mm_per_px=scale, group=group)
    recipes = {
        method: [replace(shared, method=method, words=n) for n in sorted(sizes or SIZES[method])]
        for method in methods
    }
    for method in methods:
        require_extras(method)

    specimens, unreadable = read_training_split(data, shared)
    own_test = TestSet.read(data, scale)
    if {one.path for one in specimens} & {one.path for one in own_test.specimens}:
        raise FlawscopeError(
            f"{data} needs a 'train' and a 'val' split, so that no test board is learned from"
        )
    boards = prepare(specimens, shared, unreadable=unreadable, progress=progress)
    tests = [own_test, *(TestSet.read(*other) for other in others)]
    held_out = TestSet(HELD_OUT, boards.held_out, scale, True)
    return [_experiment(boards, recipes[method], held_out, tests, progress) for method in methods]


def _experiment(
    boards: TrainingSet,
    recipes: list[BoardRecipe],
    held_out: TestSet,
    tests: list[TestSet],
    progress: Progress,
) -> Experiment:
    """Try one method at each size of dictionary."""
    labelled = [test for test in (held_out, *tests) if test.labelled]
    by_size: dict[str, dict[int, Counts]] = {test.name: {} for test in labelled}
    models = {}
    for recipe in track(recipes, len(recipes), recipes[0].method, progress):
        assert recipe.words
        models[recipe.words] = model = learn(boards, recipe)
        for test in labelled:
            judged, _ = inspect_specimens(model, test.specimens, silent)
            by_size[test.name][recipe.words] = match(judged, is_knot, LOOSE).counts(model.threshold)
    words = max(models, key=lambda size: by_size[HELD_OUT][size].f1)
    return Experiment(models[words], words, by_size, [_trial(models[words], t) for t in tests])


def _trial(model: BoardInspector, test: TestSet) -> Trial:
    judged, _ = inspect_specimens(model, test.specimens, silent)
    proposed = parallel_map(partial(became_candidates, model), judged)
    every = np.concatenate([np.zeros(0, bool), *proposed])
    return Trial(test, judged, match(judged, is_knot, LOOSE), every)


def became_candidates(model: BoardInspector, judged: Judged) -> Array:
    """Say for each labelled knot of a picture whether the classifier was shown it."""
    labelled, result = judged
    face = face_behind(model, result)
    assert isinstance(model.detector, BowDetector | PaperDetector)
    boxes = face.boxes_in_picture(model.detector.candidates(face)) if face else np.zeros((0, 4))
    knots = np.array([mark.box for mark in labelled.marks if is_knot(mark.kind)]).reshape(-1, 4)
    return box_ops.iou(knots, boxes).max(axis=1, initial=0) >= LOOSE


def face_behind(model: BoardInspector, result: BoardResult) -> Face | None:
    """Make again the working image on which a result was found, if there was a board."""
    picture = read_picture(result.image, bit_depth=result.bit_depth)
    boards = find_boards(Corrected(picture, result.mm_per_px, view=None))
    return model.straighten(picture, boards[0]) if boards else None
