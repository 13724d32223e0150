"""No figure flatters: nothing learned from is tested on, and intervals and tests hold."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import save, write_welds, write_yolo_set
from label_writers import write
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.stats import wilcoxon

import flawscope
from flawscope import FlawscopeError, boards, parts
from flawscope.boards.evaluation.measures import BoardEvaluation
from flawscope.boards.recipe import BoardRecipe
from flawscope.boards.training import training_set as board_training
from flawscope.core.curves import auroc_interval
from flawscope.core.progress import silent
from flawscope.core.results import BoardResult, Defect
from flawscope.demo.parts import generate_weld
from flawscope.io.labels.marks import Ignored, Labelled, Mark
from flawscope.parts.evaluation.comparison import Comparison, Trial
from flawscope.parts.recipe import PartRecipe
from flawscope.parts.training import training_set as part_training
from flawscope.parts.training.cross_validation import folds_for

pytestmark = pytest.mark.usefixtures("one_thread")

BOW = BoardRecipe(method="bow", mm_per_px=(0.6, 0.6))


def roboflow_copy(picture, folder, number):
    """Saves the picture a little darker, under the name that Roboflow would give it."""
    pixels = (np.asarray(Image.open(picture)) * (0.99 - number / 100)).astype(np.uint8)
    return save(pixels, folder / f"{picture.stem}_png.rf.{number:032x}.png", compress_level=1)


def as_roboflow_exports(data, copies):
    for picture in sorted(data.glob("images/train/*.png")):
        labels = data / "labels" / "train" / f"{picture.stem}.txt"
        for number in range(copies):
            copy = roboflow_copy(picture, picture.parent, number)
            shutil.copy(labels, labels.with_stem(copy.stem))
        picture.unlink()
        labels.unlink()
    return data


def test_parts_that_were_learned_from_are_named_and_left_out(cli, welds, weld_model, tmp_path):
    data = shutil.copytree(welds / "val", tmp_path / "data")
    Image.open(welds / "train" / "good" / "3.png").save(data / "good" / "renamed.bmp")
    ran = cli("parts", "evaluate", data, "--model", weld_model, "--out", tmp_path / "out")
    measures = json.loads((tmp_path / "out" / "evaluation.json").read_text())
    assert measures["seen_in_training"] == [str(data / "good" / "renamed.bmp")]
    assert (measures["pictures"], measures["false_rejects"]["total"]) == (32, 20)
    assert ran.status == 0 and "renamed.bmp" in ran.out

    ran = cli("parts", "evaluate", welds / "train", "--model", weld_model)
    assert ran.status == 2 and "trained on all 52" in ran.err and "AUROC" not in ran.out
    assert "seen" not in flawscope.load(weld_model).describe()


def test_a_model_without_digests_is_evaluated_on_everything(tmp_path):
    model = flawscope.load(Path(__file__).with_name("stored") / "1" / "sfd.flaw")
    measures = parts.evaluate(model, write_welds(tmp_path, 6, size=(64, 48))).measures
    assert (measures["pictures"], measures["seen_in_training"]) == (6, [])


def test_roboflows_copies_of_a_part_are_one_part(tmp_path):
    for picture in write_welds(tmp_path / "own", 13, size=(48, 32)).glob("good/*"):
        for number in range(3):
            roboflow_copy(picture, tmp_path / "set" / "train" / "good", number)
    samples = part_training.read_training_split(tmp_path / "set", PartRecipe())
    ready = part_training.prepare(samples, PartRecipe(), silent)
    folds = folds_for(ready.labels, 10, grouped=ready.grouped).reshape(13, 3)
    assert (folds == folds[:, :1]).all() and len(np.unique(folds)) == 10

    original, valid = tmp_path / "own" / "good" / "4.png", tmp_path / "set" / "valid"
    leaked = roboflow_copy(original, valid / "good", 7)
    save(generate_weld(90, size=(48, 32))[0], valid / "good" / "90_png.rf.0a.png")
    save(generate_weld(91, "pore", (48, 32))[0], valid / "pore" / leaked.name)
    evaluation = parts.evaluate(parts.train(tmp_path / "set", method="sfd"), tmp_path / "set")
    assert (evaluation.seen_in_training, len(evaluation.judged)) == ([str(leaked)], 2)


def test_boards_that_were_learned_from_are_named_and_left_out(cli, tmp_path):
    data = as_roboflow_exports(write_yolo_set(tmp_path / "set", 8, splits=("train", "val")), 2)
    specimens, _ = board_training.read_training_split(data, BOW)
    held_out = board_training.prepare(specimens, BOW, progress=silent).held_out
    assert len(held_out) == 2 * len({one.path.name.split("_")[0] for one in held_out})

    learned = next(one.path for one in specimens if one not in held_out)
    exact = Path(shutil.copy(held_out[0].path, data / "images" / "val" / "renamed.png"))
    altered = roboflow_copy(learned, data / "images" / "val", 7)
    shutil.make_archive(data, "zip", data)
    boards.train(tmp_path / "set.zip", method="bow", mm_per_px=0.6).save(tmp_path / "m.flaw")
    options = ("--model", tmp_path / "m.flaw", "--mm-per-px", 0.6)
    ran = cli("boards", "evaluate", tmp_path / "set.zip", *options, "--out", tmp_path / "out")
    measures = json.loads((tmp_path / "out" / "evaluation.json").read_text())
    assert {Path(name).name for name in measures["seen_in_training"]} == {exact.name, altered.name}
    assert measures["pictures"] == 8 and "renamed.png" in ran.out
    assert "trained on all 16" in cli("boards", "evaluate", data / "images" / "train", *options).err


def test_labelled_boards_are_not_taken_for_crops(tmp_path):
    write(tmp_path, dict.fromkeys(["knots/a.png", "clear/b.png", "knots_visualization/a.png"]))
    assert sorted(board_training.folders_of_crops(tmp_path)) == ["clear", "knot"]
    write(tmp_path, {"knots/a.txt": "0 0.2 0.3 0.2 0.4", "classes.txt": "knot"})
    assert board_training.folders_of_crops(tmp_path) == {}


@pytest.mark.parametrize("length_axis", ["x", "y"])
def test_an_ignored_region_is_learned_neither_as_wood_nor_as_a_defect(tmp_path, length_axis):
    recipe = replace(BOW, length_axis=length_axis)
    marks = [Mark("knot", (low, low, low + 8, low + 8)) for low in (10, 120, 150, 180)]
    crowd = Ignored("knot", (60, 60, 100, 100), is_crowd=True)
    specimens = []
    for seed in range(6):
        pixels = np.random.default_rng(seed).integers(150, 170, (240, 240), np.uint8)
        pixels[60:100, 60:100] = 0
        regions = [crowd._replace(box=(0, 0, 240, 240)) if seed == 5 else crowd]
        labelled = Labelled(save(pixels, tmp_path / f"{seed}.png"), marks, ignored=regions)
        specimens.append(board_training.Specimen(labelled, recipe.options))
    ready = board_training.prepare(specimens, recipe, progress=silent)
    assert len(ready.examples) == 4 and "5.png has crowd or difficult regions" in ready.notes[0]
    for example in ready.examples:
        assert example.pixels[..., :3].min() >= 150
        starts = example.boxes[:, 1] * 140 / len(example.pixels)
        assert starts == pytest.approx([20, 50, 80], abs=1)


def judged(marks, ignored, defects):
    result = BoardResult(image="a", outcome="found", size=(999, 999), defects=defects)
    return Labelled(Path("a"), marks, ignored=ignored), result


def test_ignored_regions_count_neither_way():
    ignored = [
        Ignored("dead_knot", (100, 0, 300, 200), is_crowd=True),
        Ignored("dead_knot", (400, 0, 440, 40), is_crowd=False),
        Ignored("dead_knot", (600, 0, 640, 40), is_crowd=False),  # not found, and not missed
        Ignored("crack", (700, 0, 900, 200), is_crowd=True),
    ]
    boxes = [(0, 0, 20, 20), (110, 10, 120, 20), (200, 10, 210, 20), (400, 0, 440, 40)]
    defects = [Defect("dead_knot", box, 0.9) for box in [*boxes, (710, 10, 720, 20)]]
    one = judged([Mark("dead_knot", boxes[0])], ignored, defects)
    measures = BoardEvaluation([one], [], 0.5, ["dead_knot"]).measures
    knots = measures["knots"]
    assert (knots["labels"], knots["recall"], knots["precision"]) == (1, 1, 0.5)
    assert measures["ignored_regions"] == 4


def random_picture(rng, kinds):
    """Boxes on a coarse grid and rounded scores, so that overlaps and scores tie."""

    def box(largest):
        corner = rng.integers(0, 12, 2) * 5
        return tuple(np.append(corner, corner + rng.integers(2, largest, 2) * 5).tolist())

    marks = [Mark(rng.choice(kinds), box(5)) for _ in range(rng.integers(25))]
    crowds = [Ignored(rng.choice(kinds), box(9), True) for _ in range(rng.integers(3))]
    found = [(rng.choice(kinds), box(5)) for _ in range(rng.choice([0, 30, 300]))]
    found += [(mark.kind, mark.box) for mark in marks[::2]]
    return judged(marks, crowds, [Defect(str(k), b, round(rng.random(), 2)) for k, b in found])


@pytest.mark.parametrize("seed", range(4))
def test_average_precision_is_that_of_pycocotools(seed):
    rng, kinds = np.random.default_rng(seed), ["crack", "resin"]
    pictures = [random_picture(rng, kinds) for _ in range(8)]

    def entry(picture, kind, box, **more):
        bbox = [*box[:2], box[2] - box[0], box[3] - box[1]]
        return {"image_id": picture, "category_id": kinds.index(kind), "bbox": bbox} | more

    labels, found = [], []
    for number, (labelled, result) in enumerate(pictures):
        for label in (*labelled.marks, *labelled.ignored):
            more = {"id": len(labels) + 1, "area": 1, "iscrowd": int(isinstance(label, Ignored))}
            labels.append(entry(number, label.kind, label.box, **more))
        found += [entry(number, d.kind, d.box, score=d.score) for d in result.defects]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(pictures))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": labels,
    }
    truth.createIndex()
    theirs = COCOeval(truth, truth.loadRes(found), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    wanted = theirs.eval["precision"][0, :, :, 0, -1].mean(axis=0)

    measures = BoardEvaluation(pictures, [], 0.5, kinds).measures
    assert [measures["by_kind"][kind]["ap50"] for kind in kinds] == pytest.approx(wanted, abs=1e-9)
    assert measures["map50"] == pytest.approx(wanted.mean())


def test_few_pictures_that_separate_perfectly_prove_little():
    assert auroc_interval(np.arange(3), np.arange(5, 7)) == pytest.approx((0.342, 1), abs=1e-3)
    assert auroc_interval(np.arange(500), np.arange(500, 1000))[0] == pytest.approx(0.992, abs=1e-3)


@pytest.mark.parametrize(("good", "bad"), [(3, 2), (20, 20), (200, 15)])
@pytest.mark.parametrize("invisible", [0.05, 0.2, 0.6])
def test_the_auroc_interval_holds_where_some_flaws_cannot_be_seen(good, bad, invisible):
    rng, truth, held = np.random.default_rng(0), 1 - invisible / 2, 0
    for _ in range(400):
        flawed = rng.random(bad) + (rng.random(bad) > invisible)
        low, high = auroc_interval(rng.random(good), flawed)
        held += low <= truth <= high
    assert held / 400 >= 0.93


def test_equal_gaps_between_methods_are_ties():
    counts = {"a": [1, 2, 6, 3, 2, 4, 1, 7, 3, 0], "b": [2, 3, 7, 2, 3, 3, 3, 8, 4, 1]}
    trials = [
        Trial(name, None, (np.arange(10) < np.array(wrong)[:, None]).ravel(), None)
        for name, wrong in counts.items()
    ]
    about = SimpleNamespace(labels=SimpleNamespace(has_good=True), notes=[])
    comparison = Comparison(about, np.arange(100) % 2, np.arange(100) // 10, trials)
    [test] = comparison.measures()["wilcoxon"]
    assert test["p"] == pytest.approx(wilcoxon(counts["a"], counts["b"]).pvalue)


def test_five_thousand_pictures_are_learned_in_bounded_memory_and_with_progress(tmp_path):
    rng, shown = np.random.default_rng(0), {}
    for number in range(5000):
        save(rng.integers(0, 256, (8, 8), np.uint8), tmp_path / "good" / f"{number}.bmp")
    model = parts.train(tmp_path, method="spec", progress=shown.__setitem__)
    assert (len(model.examples), len(model.thresholds.good)) == (1000, 5000)
    assert shown["Reading"] == shown["Describing"] == shown["Scoring the rest"] == 1


def test_nothing_is_left_to_grade_where_every_board_has_a_difficult_label(timber, board, tmp_path):
    save(board.pixels, tmp_path / "a.png")
    corners = "<xmin>21</xmin><ymin>21</ymin><xmax>60</xmax><ymax>60</ymax>"
    label = f"<name>dead_knot</name><difficult>1</difficult><bndbox>{corners}</bndbox>"
    write(tmp_path, {"a.xml": f"<annotation><object>{label}</object></annotation>"})
    with pytest.raises(FlawscopeError, match="no crowd or difficult region"):
        boards.evaluate(timber, tmp_path, mm_per_px=0.5, rules="clear")


def test_a_group_and_exact_copies_are_held_out_together(tmp_path):
    data = write_yolo_set(tmp_path, 15)
    for file in [*data.glob("*/train/0.*")]:
        shutil.copy(file, file.with_stem("14_again"))
    recipe = replace(BOW, group=r"(\d)\D*\.png")  # the last digit
    specimens, _ = board_training.read_training_split(data, recipe)
    for first in range(0, 16, 2):  # the order decides which groups are held out
        ready = board_training.prepare(
            specimens[first:] + specimens[:first], recipe, progress=silent
        )
        held_out = {one.path.stem for one in ready.held_out}
        for together in ({"0", "10", "14_again", "4", "14"}, {"1", "11"}, {"2", "12"}):
            assert together <= held_out or together.isdisjoint(held_out)
    assert any(note.startswith("Exact copies") and "14_again" in note for note in ready.notes)
