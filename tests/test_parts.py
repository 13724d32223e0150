import csv
import json
import re
import shutil
from itertools import product

import numpy as np
import pytest
from helpers import png, save, write_welds
from hypothesis import given
from hypothesis import strategies as st

import flawscope
from flawscope import FlawscopeError, PictureError, parts
from flawscope.core.curves import auroc
from flawscope.demo.parts import FLAWS, generate_weld
from flawscope.io.parts_data import read_mask, read_parts
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.parts.training import learners
from flawscope.parts.training.jostling import moved, relit


@pytest.mark.parametrize("method", ["sfd", "sfd-paper", "sgf", "spec", "patch", "auto"])
def test_the_contract_of_every_method(method, welds, tmp_path, request):
    backbone = request.getfixturevalue("backbone") if method in ("patch", "auto") else None
    model = parts.train(welds, method=method, backbone=backbone)
    assert ("patch, with sfd" in (model.summary.chosen or "")) == (method == "auto")
    model.save(tmp_path / "m.flaw")
    evaluation = parts.evaluate(flawscope.load(tmp_path / "m.flaw"), welds)
    assert evaluation.measures["auroc"] > (0.8 if method == "sfd-paper" else 0.85)
    for sample, result in evaluation.judged[::7]:
        assert model.inspect(sample.path) == result
    for level in (0, 128, 255):
        with pytest.raises(PictureError, match="blank"):
            model.inspect(np.full((128, 192), level, np.uint8))
    dark = np.random.default_rng(0).integers(0, 9, (128, 192), np.uint8)
    with pytest.raises(PictureError, match="blank"):
        model.inspect(dark)
    with pytest.raises(PictureError, match="size or shape"):
        model.inspect(generate_weld(0, size=(500, 128))[0])


def test_a_verdict_is_explained_and_the_class_named(weld_model):
    model = flawscope.load(weld_model)
    result = model.inspect(generate_weld(500, "spatter")[0])
    assert (result.verdict, result.label) == ("fail", "spatter")
    told = [
        re.fullmatch(r"the (\w+) of the (dark|bright)(?:est)? areas is unusual", r)
        for r in result.reasons
    ]
    assert len({match.groups() for match in told}) == len(told) > 0
    assert result.nearest_good.startswith("train/good/")


def test_a_transparent_border_and_deep_pixels_change_nothing(weld_model):
    model, pixels = flawscope.load(weld_model), generate_weld(501)[0]
    framed = np.pad(np.dstack([pixels, np.full_like(pixels, 255)]), ((9, 9), (9, 9), (0, 0)))
    twelve_bit = np.round(pixels * (4095 / 255)).astype(np.uint16)
    scores = [model.inspect(source, bit_depth=12).score for source in (pixels, framed, twelve_bit)]
    assert len(set(scores)) == 1


def test_the_model_keeps_the_bit_depth(tmp_path):
    for i in range(8):
        save(generate_weld(i)[0].astype(np.uint16) * 16, tmp_path / "OK" / f"{i}.png")
    model = parts.train(tmp_path, method="sfd")
    assert model.bit_depth == 12
    assert "too dark" in model.inspect(generate_weld(99)[0].astype(np.uint16) * 8).why_not_judged


@given(st.integers(0, 999), st.sampled_from([0.02, 0.05, 0.2]))
def test_thresholds_give_the_rate_asked_for(seed, rate):
    rng = np.random.default_rng(seed)
    # For uniform scores, the share above a threshold is one less the threshold.
    limits = [Thresholds(rng.random(120), np.zeros(0), 120, rate) for _ in range(150)]
    assert np.mean([1 - limit.fail_above for limit in limits]) == pytest.approx(rate, rel=0.2)
    assert np.mean([1 - limit.review_above for limit in limits]) == pytest.approx(
        rate + 0.04, rel=0.2
    )
    assert limits[0].verdict(float("nan")) == "fail"


def test_good_pictures_alone_keep_the_rate(tmp_path):
    data = write_welds(tmp_path, 150, size=(48, 32))
    model = parts.train(data, method="sfd", false_reject=0.1)
    fresh = [generate_weld(i, size=(48, 32))[0] for i in range(1000, 1400)]
    rng = np.random.default_rng(0)
    on_a_line = [relit(moved(pixels, None, rng, is_aligned=False)[0], rng) for pixels in fresh]
    still, moving = (
        [model.inspect(pixels).verdict for pixels in pictures].count("fail") / 400
        for pictures in (fresh, on_a_line)
    )
    assert 0.04 < (still + moving) / 2 < 0.16 and still <= moving
    assert model.with_rates(0.001).describe()["warning"].startswith("150 good parts can back")
    with pytest.raises(FlawscopeError, match="`method` sfd learns from good ones alone"):
        parts.train(data, method="sfd-paper")


@pytest.mark.parametrize("method", ["sfd", "sfd-paper"])
def test_random_labels_give_chance(tmp_path, method):
    rng = np.random.default_rng(0)
    for i in range(160):
        save(
            rng.integers(0, 256, (16, 16), np.uint8), tmp_path / ("good", "bad")[i % 2] / f"{i}.png"
        )
    assert parts.train(tmp_path, method=method).summary.held_out_auroc == pytest.approx(
        0.5, abs=0.15
    )


def test_training_reports_copies_and_wrong_pictures(tmp_path):
    data = write_welds(tmp_path, 40)
    shutil.copy(data / "good" / "0.png", data / "good" / "again.png")
    save(generate_weld(77)[0].T[:128].repeat(2, axis=1)[:, :192].copy(), data / "good" / "odd.png")
    (data / "good" / "cut.png").write_bytes(png(generate_weld(1)[0])[:900])
    notes = "\n".join(parts.train(data, method="sfd").summary.notes)
    assert all(
        said in notes for said in ("again.png", "looks wrong: good/odd.png", "cut.png is cut off")
    )


def test_pictures_past_the_limit_still_set_the_thresholds(tmp_path, monkeypatch):
    monkeypatch.setattr(learners, "_MOST_PICTURES", 40)
    model = parts.train(write_welds(tmp_path, 40, 4, size=(48, 32)), method="sfd")
    assert (len(model.examples), len(model.thresholds.good)) == (28, 40)


def test_a_region_of_interest(tmp_path):
    model = parts.train(write_welds(tmp_path, 12), method="sfd", roi="0,0,96,128")
    pixels = generate_weld(500)[0]
    spoiled = np.hstack([pixels[:, :96], 255 - pixels[:, 96:]])
    assert model.inspect(spoiled).score == model.inspect(pixels).score
    with pytest.raises(PictureError, match="`roi`"):
        model.inspect(pixels[:100])


def test_classes_without_a_good_one(tmp_path):
    model = parts.train(write_welds(tmp_path, 0, 15), method="sfd")
    results = [model.inspect(generate_weld(500 + i, flaw)[0]) for i, flaw in enumerate(FLAWS * 4)]
    assert {result.verdict for result in results} == {None}
    assert np.mean([r.label == flaw for r, flaw in zip(results, FLAWS * 4, strict=True)]) > 0.7


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_layouts(tmp_path):
    touch(
        tmp_path / "mvtec",
        "train/good/0.png",
        "test/good/0.png",
        "test/cut/0.png",
        "ground_truth/cut/0_mask.png",
    )
    flawed, good = read_parts(tmp_path / "mvtec", "val")
    assert (flawed.label, flawed.mask.name, good.label, good.mask) == (
        "cut",
        "0_mask.png",
        "good",
        None,
    )
    touch(tmp_path / "de", "IO/0.png", "NIO/0.png", "masks/0.png")
    with pytest.raises(FlawscopeError, match="`good`"):
        read_parts(tmp_path / "de", "train")
    assert [s.label for s in read_parts(tmp_path / "de", "train", good="io")] == ["good", "NIO"]


def test_masks_however_saved(tmp_path):
    mask = generate_weld(0, "pore")[1]
    soft = np.where(mask, 200, np.roll(mask, 1, axis=0) * 60)
    for values, depth in product((mask * 1, mask * 255, soft), ("u1", "u2")):
        assert np.array_equal(read_mask(save(values.astype(depth), tmp_path / "m.png")), mask)


def test_auroc_counts_ties_as_half():
    assert auroc(np.array([1, 2]), np.array([2, 3])) == 3.5 / 4


def test_the_commands(cli, welds, tmp_path):
    model, out = tmp_path / "m.flaw", tmp_path / "out"
    trained = cli("parts", "train", welds, "--method", "sgf", "--out", model)
    assert "Held out escapes" in trained.out
    strict = cli("parts", "inspect", welds / "val", "--model", model, "--jsonl", "--out", out).lines
    assert cli("parts", "threshold", model, "--false-reject", "50%").status == 0
    loose = cli("parts", "inspect", welds / "val", "--model", model, "--jsonl").lines
    assert [r["score"] for r in strict] == [r["score"] for r in loose]
    assert sum(r["verdict"] == "fail" for r in loose) > sum(r["verdict"] == "fail" for r in strict)
    assert len(list(out.glob("overlays/*/*.jpg"))) == 32
    assert "False rejects" in cli("parts", "evaluate", welds, "--model", model, "--out", out).out
    assert json.loads((out / "evaluation.json").read_text())["escapes"]["total"] == 12
    (tmp_path / "empty.png").touch()
    none = cli("parts", "inspect", tmp_path / "empty.png", "--model", model, "--out", out)
    assert "knots" not in none.out and "empty" in (out / "parts.csv").read_text(encoding="utf-8")
    assert "model for parts" in cli("boards", "inspect", welds, "--model", model).err


def test_exported_features(cli, welds, tmp_path):
    assert cli("parts", "features", welds / "val" / "pore", "--out", tmp_path / "f.csv").status == 0
    assert cli("parts", "features", welds / "val" / "pore", "--out", tmp_path / "f.npz").status == 0
    with (tmp_path / "f.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert (len(header), len(rows)) == (3089, 4)
    assert np.array_equal(
        np.array(rows)[:, 1:].astype(float), np.load(tmp_path / "f.npz")["features"]
    )


def test_compare(cli, tmp_path, monkeypatch):
    data = write_welds(tmp_path / "data", 20, 10, flaws=["pore"], size=(64, 48))
    ran = cli("parts", "compare", data, "--method", "sgf", "--method", "spec", "--out", tmp_path)
    measures = json.loads((tmp_path / "comparison.json").read_text())
    assert measures["always_good_error"] == pytest.approx(1 / 3)
    assert all(trial["error"] < 0.25 for trial in measures["trials"])
    assert "Wilcoxon" in ran.out
    monkeypatch.setattr("flawscope.parts.evaluation.comparison.PAPER_LEVELS", (16,))
    assert [t.name for t in parts.compare(data, paper=True).trials] == [
        f"{name} at 16 levels" for name in ("sfd", "sgf", "spec")
    ]
