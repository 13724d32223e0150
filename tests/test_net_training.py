import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from helpers import write_yolo_set
from short_training import MINUTES, counted_steps

import flawscope
from flawscope import FlawscopeError, boards
from flawscope.boards.recipe import BoardRecipe
from flawscope.boards.training import training_set
from flawscope.boards.training.base_review import review_base
from flawscope.core.progress import silent
from flawscope.core.results import BoardResult, Defect
from flawscope.io.labels.marks import Labelled, Mark

pytestmark = pytest.mark.usefixtures("one_thread")

torch = pytest.importorskip("torch", reason="needs the train extra")
# pytest listens to loggers that do not propagate, and then PyTorch records all that it traces.
logging.getLogger("torch.__trace").propagate = True

CALIBRATION_BATCHES = "flawscope.boards.training.net.export._CALIBRATION_BATCHES"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rename = {"dead_knot": "Black knot", "crack": "split"}
    root = tmp_path_factory.mktemp("boards")
    return write_yolo_set(root, 20, rename=rename, splits=("train", "val"))


def test_fine_tuning_on_other_kinds(cli, data, tmp_path, monkeypatch):
    monkeypatch.setattr(CALIBRATION_BATCHES, 10)
    out = tmp_path / "mine.flaw"
    ran = cli("boards", "train", data, "--out", out, "--mm-per-px", 0.6, "--minutes", 0.1)
    assert ran.status == 0
    assert set(tmp_path.iterdir()) == {out, out.with_suffix(".html")}
    model = flawscope.load(out)
    assert set(model.kinds) == {"black_knot", "split", *flawscope.load().kinds}
    assert model.summary.pictures + model.summary.held_out_pictures == 20
    assert boards.evaluate(model, data, mm_per_px=0.6).measures["knots"]["f1"] > 0.85


class Resumed(NamedTuple):
    model: boards.BoardInspector
    steps_before: int
    steps_after: int
    other_settings: str
    """What came of giving the checkpoint to another training."""


@pytest.fixture(scope="module")
def from_scratch(data, tmp_path_factory):
    """One training, interrupted once."""
    folder, stages = tmp_path_factory.mktemp("checkpoints"), []
    options = {"from_scratch": True, "minutes": MINUTES, "mm_per_px": 0.6, "checkpoints": folder}

    def interrupt(stage, done):
        if (folder / "finder.pt").exists():
            raise KeyboardInterrupt

    with counted_steps(240), pytest.MonkeyPatch.context() as patch:
        patch.setattr(CALIBRATION_BATCHES, 16)
        with pytest.raises(KeyboardInterrupt):
            boards.train(data, **options, progress=interrupt)
        steps_before = torch.load(folder / "finder.pt")[1]
        with pytest.raises(FlawscopeError) as refused:
            boards.train(data, **options | {"mm_per_px": 0.3})
        model = boards.train(data, **options, progress=lambda stage, _: stages.append(stage))
    return Resumed(model, steps_before, stages.count("Training the finder"), str(refused.value))


def test_a_network_learns_knots_from_scratch(from_scratch, data):
    assert from_scratch.model.summary.credit is None  # nothing came from the shipped model
    knots = boards.evaluate(from_scratch.model, data, mm_per_px=0.6).measures["knots"]
    assert knots["f1"] > 0.9


def test_training_resumes(from_scratch):
    model, steps_before, steps_after, other_settings = from_scratch
    assert "other data or settings" in other_settings
    assert model.summary.steps["finder"] == steps_before + steps_after
    assert steps_before > 0


@pytest.mark.parametrize("name", ["finder", "checker"])
def test_the_exported_networks_equal_pytorch(timber, board, name):
    from flawscope.boards.training.net.export import export
    from flawscope.boards.training.net.network import Checker, Finder
    from flawscope.core.onnx import Session

    forms = timber.detector.forms
    network = (Finder(forms) if name == "finder" else Checker(len(forms))).eval()
    weights = timber.detector.weights
    network.load_state_dict(
        {k: torch.from_numpy(weights[f"{name}.{k}"]) for k in network.state_dict()}
    )
    x = (board.pixels[None, 116:164, 84:132] * (0.6, 0.72, 1.1)).astype(np.uint8)
    expected = (
        network(torch.from_numpy(x / np.float32(128) - 1).permute(0, 3, 1, 2)).detach().numpy()
    )
    graph = export(network)
    np.testing.assert_allclose(Session(graph)(x), expected, atol=2e-3)
    assert b"network.py" not in graph  # a shared model must not tell where it was trained
    assert np.abs(Session(timber.detector.graphs[name])(x) - expected).mean() < 0.2


def test_too_few_labels(tmp_path):
    with pytest.raises(FlawscopeError, match="label at least 10"):
        boards.train(write_yolo_set(tmp_path, 2))


def test_detail_is_kept_only_while_there_is_room(data, monkeypatch):
    def sizes():
        recipe = BoardRecipe(mm_per_px=(0.3, 0.3))
        specimens, _ = training_set.read_training_split(data, recipe)
        read = training_set.prepare(specimens, recipe, progress=silent)
        return [example.pixels.nbytes for example in read.examples]

    whole = sizes()
    monkeypatch.setattr(training_set, "_MOST_DETAIL_BYTES", 5 * whole[0])
    some = sizes()
    assert some[0] == whole[0] and some[-1] < whole[-1] / 4


def review(labels, findings, kinds=("dead_knot", "crack")):
    """One picture for each pair of a label's kind and a finding's; either may be None."""
    box, judged = (0, 0, 9, 9), []
    for label, finding in zip(labels, findings, strict=True):
        defects = [Defect(finding, box, 0.9)] if finding else []
        known = ["dead_knot", "crack"]
        result = BoardResult(image="a", outcome="found", size=(9, 9), defects=defects, kinds=known)
        judged.append((Labelled(Path("a"), [Mark(label, box)] if label else []), result))
    return review_base(judged, kinds)


def test_only_mistakes_beyond_chance_let_the_base_move():
    knots = ["dead_knot"] * 30
    assert review(knots, knots[:25] + [None] * 5).surprises == 0
    assert review(knots, knots[:10] + [None] * 20).surprises > 5
    assert review(knots, ["crack"] * 30).surprises > 5
    assert review(knots + [None] * 20, knots + ["dead_knot"] * 20).surprises > 5
    assert review(knots + [None] * 20, knots + ["crack"] * 20).surprises == 0  # none is labelled


def test_a_new_kind_is_a_new_name_or_a_new_sight():
    kinds = ("dead_knot", "crack", "burr")
    assert review(["burr"] * 9, ["dead_knot"] * 9, kinds) == (0, {"burr": "dead_knot"}, False)
    assert review(["burr"] * 9, [None] * 8 + ["crack"], kinds) == (0, {}, True)


def test_kinds_that_nobody_labelled_are_not_taught_as_clear_wood(timber, tmp_path):
    data = write_yolo_set(tmp_path, 10)
    names = (data / "classes.txt").read_text().split()
    for file in data.glob("labels/*/*.txt"):
        rows = file.read_text().splitlines()
        file.write_text("\n".join(r for r in rows if names[int(r.split()[0])] != "live_knot"))
    recipe = BoardRecipe(mm_per_px=(0.6, 0.6))
    specimens, _ = training_set.read_training_split(data, recipe)

    def live_knots(specimens):
        read = training_set.prepare(specimens, recipe, base=timber, progress=silent)
        return sum((e.kinds == read.kinds.index("live_knot")).sum() for e in read.examples)

    assert live_knots(specimens) > 0
    assert live_knots([one._replace(is_correction=True) for one in specimens]) == 0
