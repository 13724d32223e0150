"""How well boards are inspected, graded and cut, on frames that no model learned from."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import timber
from PIL import Image
from timing import Setting, say

import flawscope
from flawscope import boards
from flawscope.boards.evaluation.agreement import compare
from flawscope.boards.evaluation.matching import USUAL, match
from flawscope.boards.evaluation.measures import BoardEvaluation, Figures
from flawscope.boards.face_result import face_result
from flawscope.boards.geometry.board import find_board
from flawscope.boards.grading.decisions import Decisions
from flawscope.boards.grading.products import Product
from flawscope.boards.grading.rules import read_rules
from flawscope.core.boxes import iou, suppress
from flawscope.core.pictures import Picture
from flawscope.core.results import BoardResult, Defect, is_knot
from flawscope.io.atomic import write_file
from flawscope.io.images import picture_size, read_picture
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.labels.marks import Mark
from flawscope.io.labels.yolo import format_labels

_PER_GRADE = 75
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
    """The shipped model at its own threshold."""
    model, wood = flawscope.load(), setting.data / "wood"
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
    """Both methods, and `bow` from few frames."""
    wood = setting.data / "wood"
    for method, count in (("bow-paper", 4347), ("bow", 4347), ("bow", 200), ("bow", 50)):
        data = timber.some_frames(setting.scratch, wood, count)
        model = boards.train(data, method=method, mm_per_px=timber.SCALE, group=timber.RUN_GROUP)
        measures = boards.evaluate(model, wood, mm_per_px=timber.SCALE).measures
        say(f"{method} from {count} frames, loose", _brief(measures["knots_loose"]))
        say("  at IoU 0.3", _brief(measures["knots"]))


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
            Mark(kind, (y0, high - x1, y1, high - x0)) for kind, (x0, y0, x1, y1) in item.marks
        ]
        write_file(
            root / f"{item.path.stem}.txt", format_labels(marks, kinds, image.size), durable=False
        )
    return root


def decisions(setting: Setting) -> None:
    """Seeded stacks of frames: about 1 m to grade, and 4 m to cut."""
    model, frames = flawscope.load(), timber.whole_frames(setting.data / "wood")
    rng = np.random.default_rng(0)

    def draw(count: int) -> tuple[Picture, BoardResult]:
        pixels, marks = timber.end_to_end(
            [frames[i] for i in rng.choice(len(frames), count, replace=False)]
        )
        picture = read_picture(pixels)
        labels = [Defect(*mark, 1) for mark in marks if mark.kind in model.kinds]
        return picture, _measured(picture, labels)

    grading = Decisions(read_rules("appearance").model_copy(update={"ignore_below_mm": 10}))

    def grade(result: BoardResult) -> str | None:
        return grading.decide(result).grade

    wanted, pairs, causes = Counter(dict.fromkeys("0123", _PER_GRADE)), [], Counter[str]()
    while wanted.total():
        picture, truth = draw(7)
        if not wanted[true_grade := str(grade(truth))]:
            continue
        wanted[true_grade] -= 1
        said = model.inspect(picture, mm_per_px=timber.SCALE)
        pairs.append((truth, said))
        if grade(said) != true_grade:
            mended = (
                cause
                for cause, keys in (
                    ("kind", ["kind"]),
                    ("size", ["box"]),
                    ("kind and size", ["kind", "box"]),
                )
                if grade(_measured(picture, _mended(said, truth, keys))) == true_grade
            )
            causes[next(mended, "a missed or false knot")] += 1
    measures = compare(grading, pairs).measures()
    say(
        f"on grade, {len(pairs)} stacks",
        f"{measures['on_grade']:.1%}, {measures['undecided']} undecided",
    )
    say("  confusion", measures["confusion"])
    say("  the rest are put right by the labels'", dict(causes))

    cutting = Decisions(
        None, [Product(str(n), n, price) for n, price in ((100, 1), (300, 4), (600, 10))]
    )
    stacks = (draw(26) for _ in range(100))
    pairs = [(truth, model.inspect(picture, mm_per_px=timber.SCALE)) for picture, truth in stacks]
    measures = compare(cutting, pairs).measures()
    say(
        f"on value, {len(pairs)} stacks",
        f"{measures['on_value']:.1%}, {measures['undecided']} undecided",
    )


def _measured(picture: Picture, defects: list[Defect]) -> BoardResult:
    board = find_board(picture, mm_per_px=timber.SCALE)
    assert board
    return face_result(picture, board, defects, min_score=0, kinds=[])


def _mended(said: BoardResult, truth: BoardResult, keys: list[str]) -> list[Defect]:
    """The knots found, with `keys` taken from the labels that they match."""
    labels = [label for label in truth.defects if is_knot(label.kind)]
    boxes, mended = np.array([label.box for label in labels]).reshape(-1, 4), []
    for defect in (defect for defect in said.defects if is_knot(defect.kind)):
        overlaps = iou(np.array([defect.box]), boxes)[0]
        match = labels[overlaps.argmax()] if overlaps.max(initial=0) >= 0.3 else defect
        mended.append(replace(defect, **{key: getattr(match, key) for key in keys}))
    return mended
