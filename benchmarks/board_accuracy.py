"""How well boards are inspected, graded and cut, on frames that no model learned from."""

import random
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import handling
import numpy as np
import timber
from PIL import Image
from sheets import save_failures
from shots import Shot
from timing import Setting, say
from trials import SAME_PLACE, Trial, commonest, inspected, overlaps, share

import flawscope
from flawscope import boards
from flawscope.boards import BoardInspector
from flawscope.boards.evaluation.agreement import compare
from flawscope.boards.evaluation.matching import LOOSE, USUAL, match
from flawscope.boards.evaluation.measures import BoardEvaluation, Figures
from flawscope.boards.face_result import face_result
from flawscope.boards.geometry.board import find_boards
from flawscope.boards.grading.decisions import Decisions
from flawscope.boards.grading.products import Product
from flawscope.boards.grading.rules import read_rules
from flawscope.boards.rig import Corrected
from flawscope.boards.training.paper_experiments import became_candidates
from flawscope.core.boxes import suppress
from flawscope.core.results import BoardResult, Defect, is_knot
from flawscope.io.atomic import write_file
from flawscope.io.images import picture_size, read_picture
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.labels.marks import Mark
from flawscope.io.labels.yolo import format_labels

_FRAMES, _PER_GRADE, _STACKS_TO_CUT = 850, 40, 50
_FRAMES_TO_GRADE, _FRAMES_TO_CUT = 7, 26
_FEWEST_LEADS = 5
"""A grade that fewer frames earn is left out, as its figure would tell only of those."""
_MARGIN_MM = 1.5
"""How far a label reaches beyond its defect, on each side."""
_HANDLINGS = {
    "after a half turn": handling.half_turn,
    "after a quarter turn": handling.quarter_turn,
    "turned 2 degrees": handling.two_degrees,
    "shifted a few pixels": handling.shifted,
    "dimmed to 70%": handling.dimmed,
}
_YOLO_EPOCHS = 24


def _brief(figures: Figures) -> str:
    shown = {
        key: figures[key]
        for key in ("precision", "recall", "f1", "ap50")
        if figures.get(key) is not None
    }
    return f"{figures['labels']} labels: " + ", ".join(
        f"{key} {value:.3f}" for key, value in shown.items()
    )


def detection(setting: Setting) -> None:
    """The timber model at its own threshold."""
    model, wood = setting.timber_model(), setting.data / "wood"
    measures = boards.evaluate(model, wood, mm_per_px=timber.SCALE).measures
    rows = {"knots": measures["knots"], "loose": measures["knots_loose"]}
    for name, figures in (rows | measures["by_size"] | measures["by_kind"]).items():
        say(f"net, {name}", _brief(figures))
    say("net, mAP50", f"{measures['map50']:.3f}")
    others = {
        "turned a quarter": (_turned(wood, setting.scratch / "turned"), timber.SCALE[::-1]),
        "no scale given": (wood, None),
        "recoloured": (setting.data / "wood-recoloured", timber.SCALE),
        "full frames": (setting.data / "wood-full", (0.06, 0.15)),
    }
    for name, (data, scale) in others.items():
        say(f"net, {name}", _brief(boards.evaluate(model, data, mm_per_px=scale).measures["knots"]))


def bag_of_words(setting: Setting) -> None:
    """`bow`, from all frames and from few."""
    for count in (4347, 200, 50):
        _learn_words(setting, "bow", count)


def knot_paper(setting: Setting) -> None:
    """`bow-paper`, which draws its 200 regions from all frames, and where it loses knots."""
    model, evaluation = _learn_words(setting, "bow-paper", 4347)
    proposed = np.concatenate([became_candidates(model, one) for one in evaluation.judged])
    missed = match(evaluation.judged, is_knot, LOOSE).missed(model.threshold)
    say("  knots that become candidates", f"{proposed.mean():.1%}")
    say("  lost before the classifier", int((missed & ~proposed).sum()))
    say("  lost to it", int((missed & proposed).sum()))


def _learn_words(
    setting: Setting, method: str, frames: int
) -> tuple[BoardInspector, BoardEvaluation]:
    wood = setting.data / "wood"
    data = timber.some_frames(setting.scratch, wood, frames)
    model = boards.train(data, method=method, mm_per_px=timber.SCALE, group=timber.RUN_GROUP)
    evaluation = boards.evaluate(model, wood, mm_per_px=timber.SCALE)
    say(f"{method} from {frames} frames, loose", _brief(evaluation.measures["knots_loose"]))
    say("  at IoU 0.3", _brief(evaluation.measures["knots"]))
    return model, evaluation


def yolo(setting: Setting) -> None:
    """YOLO26n, trained on the same frames with square pixels, at its best threshold on `val`."""
    wood, square = setting.data / "wood", setting.scratch / "square"
    shutil.copytree(wood, square)
    for file in square.glob("images/*/*"):
        image = Image.open(file)
        width = round(image.width * timber.SCALE[0] / timber.SCALE[1])
        image.resize((width, image.height)).save(file, quality=98)
    ran, judged = setting.peer("peer_yolo_training.py", square, _YOLO_EPOCHS), []
    for item in read_dataset(wood, "val").pictures:
        size = picture_size(item.path)
        found = [
            Defect(kind, tuple(np.multiply(box, size * 2)), score)
            for kind, box, score in ran["found"][item.path.stem]
        ]
        # One knot may be listed under several kinds, which would count against the peer.
        boxes, scores = np.array([d.box for d in found]), np.array([d.score for d in found])
        rivals = np.array(["knot" if is_knot(d.kind) else d.kind for d in found])
        kept = [found[i] for i in suppress(boxes, scores, overlap=0.5, groups=rivals)]
        judged.append(
            (item, BoardResult(image=item.path.name, outcome="found", size=size, defects=kept))
        )
    threshold = match(judged, is_knot, USUAL).best_threshold()
    measures = BoardEvaluation(judged, [], threshold, flawscope.load().detector.kinds).measures
    say(f"YOLO26n after {ran['minutes']:.0f} CPU minutes, knots", _brief(measures["knots"]))
    say("YOLO26n, mAP50", f"{measures['map50']:.3f}")


def _turned(wood: Path, root: Path) -> Path:
    items = read_dataset(wood, "val").pictures
    kinds = sorted({mark.kind for item in items for mark in item.marks})
    write_file(root / "classes.txt", "\n".join(kinds))
    for item in items:
        image = Image.open(item.path).transpose(Image.Transpose.ROTATE_90)
        image.save(root / f"{item.path.stem}.bmp")
        high = image.height
        marks = [
            Mark(kind, (y0, high - x1, y1, high - x0)) for kind, (x0, y0, x1, y1), _ in item.marks
        ]
        write_file(
            root / f"{item.path.stem}.txt", format_labels(marks, kinds, image.size), durable=False
        )
    return root


def decisions(setting: Setting) -> None:
    """Seeded stacks of frames: about 1 m to grade, and 4 m to cut."""
    model, frames = setting.timber_model(), timber.shots(setting, _FRAMES)
    grading = Decisions(read_rules("appearance"))

    def by_labels(shot: Shot, margin_mm: float = _MARGIN_MM) -> BoardResult:
        return grading.decide(_measured(shot, _labels(shot, model.kinds, margin_mm)))

    stacks = []
    leads = _by_grade(frames, by_labels, grading.rules.grades)
    for grade, own in leads.items():
        drawn = list(_stacks_of(grade, leads, by_labels, setting.count(_PER_GRADE)))
        say(f"grade {grade}, which {len(own)} frames earn alone", f"{len(drawn)} stacks")
        stacks += drawn
    trials = inspected(model, stacks, "appearance")
    say("graded", share(trial.grade for trial in trials))
    _repeatability(setting, model, [trial for trial in trials if trial.grade])
    as_labelled = [by_labels(stack, margin_mm=0) for stack in stacks]
    _agreement(setting, "the labels as they are", trials, as_labelled)
    trimmed = [by_labels(stack) for stack in stacks]
    _agreement(setting, "the labels less their margin", trials, trimmed)
    causes = (
        _cause(trial, truth, grading)
        for trial, truth in zip(trials, trimmed, strict=True)
        if trial.grade and trial.grade != truth.grade
    )
    say("  wrong grades are put right by the labels'", commonest(causes))
    _value(setting, model, frames)


def _measured(shot: Shot, defects: list[Defect]) -> BoardResult:
    """The result that inspecting would give, had it found these defects."""
    picture = read_picture(shot.pixels)
    [board] = find_boards(Corrected(picture, shot.scale, view=None))
    return face_result(picture, board, defects, min_score=0, kinds=[])


def _labels(shot: Shot, kinds: list[str], margin_mm: float) -> list[Defect]:
    """The labels of these kinds as findings. The margin takes at most two thirds of a side."""
    defects = []
    for label, box, _ in shot.marks:
        kind = "stain" if label == "blue_stain" else label
        if kind in kinds:
            low, high = np.reshape(box, (2, 2))
            margin = np.minimum(margin_mm / np.array(shot.scale), (high - low) / 3)
            defects.append(Defect(kind, (*(low + margin), *(high - margin)), 1))
    return defects


def _by_grade(
    frames: list[Shot], by_labels: Callable[[Shot], BoardResult], grades: list[str]
) -> dict[str, list[Shot]]:
    """The frames that earn each grade by themselves, best first."""
    earned = [(frame, by_labels(frame).grade) for frame in frames]
    return {grade: [frame for frame, own in earned if own == grade] for grade in grades}


def _stacks_of(
    grade: str, leads: dict[str, list[Shot]], by_labels: Callable[[Shot], BoardResult], count: int
) -> Iterator[Shot]:
    """Stacks of a grade: a frame that earns it, some that are no worse, and clear ones."""
    if len(leads[grade]) < _FEWEST_LEADS:
        return
    grades, rng = list(leads), random.Random(grade)
    no_worse = [frame for own in grades[: grades.index(grade) + 1] for frame in leads[own]]
    clear = [frame for frame in no_worse if not frame.marks]
    for _ in range(10 * count):
        frames = [rng.choice(leads[grade]), *rng.sample(no_worse, rng.randrange(_FRAMES_TO_GRADE))]
        frames += rng.sample(clear, _FRAMES_TO_GRADE - len(frames))
        rng.shuffle(frames)
        if by_labels(stack := timber.stack(frames)).grade == grade:
            yield stack
            if not (count := count - 1):
                return


def _repeatability(setting: Setting, model: BoardInspector, graded: list[Trial]) -> None:
    """A stack that is no longer graded has not kept its grade."""
    kept_by_handling = []
    for name, handle in _HANDLINGS.items():
        again = inspected(model, (handle(trial.shot) for trial in graded), "appearance")
        kept = [now.grade == before.grade for before, now in zip(graded, again, strict=True)]
        ungraded = sum(trial.grade is None for trial in again)
        say(f"keep their grade {name}", f"{share(kept)}, {ungraded} not graded")
        kept_by_handling.append(kept)
        changed = (pair for *pair, same in zip(graded, again, kept, strict=True) if not same)
        save_failures(setting, f"grade changed {name}", chain.from_iterable(changed))
    say("  in all", share(chain.from_iterable(kept_by_handling)))
    say("  stacks that keep it every time", share(np.all(kept_by_handling, axis=0)))


def _agreement(setting: Setting, name: str, trials: list[Trial], truths: list[BoardResult]) -> None:
    pairs = list(zip(trials, truths, strict=True))
    plain = [(t, truth) for t, truth in pairs if truth.grading and not truth.grading.borderline]
    say(f"on grade, by {name}", share(t.grade == truth.grade for t, truth in pairs))
    say("  of those that are not borderline", share(t.grade == truth.grade for t, truth in plain))
    wrong = [(trial, truth.grade) for trial, truth in plain if trial.grade != truth.grade]
    say("  their commonest errors", commonest(f"{grade} as {t.grade}:" for t, grade in wrong))
    titled = (
        replace(trial, shot=replace(trial.shot, name=f"labelled {grade}")) for trial, grade in wrong
    )
    save_failures(setting, f"off grade by {name}", titled)


def _cause(trial: Trial, truth: BoardResult, grading: Decisions) -> str:
    """What must be taken from the labels for the findings to give their grade."""
    for cause, keys in (
        ("kind", ["kind"]),
        ("size", ["box", "outline"]),
        ("kind and size", ["kind", "box", "outline"]),
    ):
        mended = [_mended(defect, truth.defects, keys) for defect in trial.defects]
        if grading.decide(_measured(trial.shot, mended)).grade == truth.grade:
            return cause
    return "missed or false defects"


def _mended(defect: Defect, labels: list[Defect], keys: list[str]) -> Defect:
    """The defect, with `keys` taken from the label that it matches."""
    ious = overlaps(defect.box, [label.box for label in labels])
    if ious.max(initial=0) < SAME_PLACE:
        return defect
    return replace(defect, **{key: getattr(labels[ious.argmax()], key) for key in keys})


def _value(setting: Setting, model: BoardInspector, frames: list[Shot]) -> None:
    """Clear pieces, which may touch no label as it is."""
    prices, rng, pairs = ((100, 1), (300, 4), (600, 10)), random.Random(0), []
    cutting = Decisions(None, [Product(str(length), length, price) for length, price in prices])
    for _ in range(setting.count(_STACKS_TO_CUT)):
        stack = timber.stack(rng.sample(frames, _FRAMES_TO_CUT))
        truth = _measured(stack, _labels(stack, model.kinds, margin_mm=0))
        pairs.append((truth, model.inspect(stack.pixels, mm_per_px=stack.scale)))
    measures = compare(cutting, pairs).measures()
    say(
        f"on value, {len(pairs)} stacks",
        f"{measures['on_value'] or 0:.1%}, {measures['undecided']} undecided",
    )
