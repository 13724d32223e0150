"""`sfd-paper` and `bow-paper` do what their papers say, each checked against a plain reference."""

import numpy as np
import pytest
from helpers import save, write_welds, write_yolo_set
from sklearn.svm import OneClassSVM

import flawscope
from flawscope import boards, parts
from flawscope.boards.detectors.bow.published import describe_regions
from flawscope.boards.recipe import BoardRecipe
from flawscope.boards.training import bow_paper, training_set
from flawscope.core.progress import silent
from flawscope.demo.parts import generate_weld
from flawscope.features import CorrelationSelector, StatisticalFourier
from flawscope.features.visual_words.surf import interest_points
from flawscope.parts.methods import sfd_paper
from flawscope.parts.training.train import learn
from flawscope.parts.training.training_set import read_training_split

SIZE = (48, 32)
NU, SCALED_GAMMA = 0.2, 0.5


@pytest.fixture
def fixed_svm(monkeypatch):
    monkeypatch.setattr(sfd_paper, "_tune", lambda *_: (NU, SCALED_GAMMA))


@pytest.fixture(scope="module")
def small_welds(tmp_path_factory):
    return write_welds(tmp_path_factory.mktemp("welds"), 40, 3, size=SIZE)


def test_a_verdict_is_the_one_class_svms_own_decision(small_welds, fixed_svm, tmp_path):
    files = sorted(small_welds.glob("*/*.png"))
    is_bad = np.array([file.parent.name != "good" for file in files])
    fresh = [generate_weld(i, "pore" if i % 4 == 0 else None, SIZE)[0] for i in range(500, 560)]
    fourier = StatisticalFourier(levels=256, samples=64, sigma=1)
    known, unknown = (fourier.transform(some).astype(np.float32) for some in (files, fresh))
    columns = CorrelationSelector(tau=0.2, limit=200).fit(known, is_bad).selected_
    known, unknown = (x[:, columns] / known[:, columns].std(axis=0) for x in (known, unknown))
    svm = OneClassSVM(nu=NU, gamma=SCALED_GAMMA / len(columns)).fit(known[~is_bad])
    wanted = np.where(svm.predict(unknown) > 0, "pass", "fail").tolist()

    parts.train(small_welds, method="sfd-paper").save(tmp_path / "m.flaw")
    model = flawscope.load(tmp_path / "m.flaw")
    assert [model.inspect(pixels).verdict for pixels in fresh] == wanted
    assert 10 < wanted.count("fail") < 50
    assert "SVM's own boundary" in model.describe()["asked_false_rejects"]


def test_rates_that_are_asked_for_replace_the_boundary_for_good(
    cli, small_welds, fixed_svm, tmp_path
):
    def trained(*options):
        out = tmp_path / "m.flaw"
        cli("parts", "train", small_welds, "--method", "sfd-paper", "--out", out, *options)
        return flawscope.load(out)

    def retrained(model):
        return learn(read_training_split(small_welds, model.recipe), model.recipe, None, silent)

    own, asked = trained(), trained("--false-reject", "1%")
    assert retrained(own).thresholds.by_hand == own.thresholds.by_hand is not None
    for model in (asked, retrained(own.with_rates(0.01))):
        assert model.thresholds.fail_above == model.thresholds.good.max()
        assert model.describe()["asked_false_rejects"] == "1%, and 4% more in review"


def test_the_boundary_stays_if_no_rate_is_given_and_the_dark_is_not_judged(
    cli, small_welds, fixed_svm, tmp_path
):
    model = parts.train(small_welds, method="sfd-paper")
    model.save(tmp_path / "m.flaw")
    assert "fail above" in cli("parts", "threshold", tmp_path / "m.flaw").out.lower()
    assert flawscope.load(tmp_path / "m.flaw").thresholds.by_hand == model.thresholds.by_hand
    assert model.inspect(generate_weld(500, None, SIZE)[0] // 2).outcome == "not_judged"


def test_colour_pictures_are_described_in_grey(fixed_svm, tmp_path):
    for seed, flaw in enumerate([None] * 8 + ["pore"] * 3):
        tinted = generate_weld(seed, flaw, SIZE)[0][..., None] * (1, 0.8, 0.6)
        save(tinted.astype(np.uint8), tmp_path / (flaw or "good") / f"{seed}.png")
    [method] = parts.train(tmp_path, method="sfd-paper").ensemble.methods
    assert len(method.names) == 48 * 64 + 16


KNOT = np.array([[125, 118, 175, 172]])


def test_surf_sees_nothing_outside_a_region(board):
    x0, y0, x1, y1 = KNOT[0]
    alone = np.zeros_like(board.pixels)
    alone[y0:y1, x0:x1] = board.pixels[y0:y1, x0:x1]
    [on_the_board], [cut_out] = (describe_regions(p, KNOT) for p in (board.pixels, alone))
    assert len(on_the_board) > 0
    np.testing.assert_array_equal(on_the_board, cut_out)


def test_surf_describes_interest_points_of_each_channel_and_nothing_else():
    y, x = np.mgrid[:40, :40]
    flat = np.full((40, 40), 200, np.uint8)

    def spot(sigma):
        return (200 - 150 * np.exp(-((y - 14) ** 2 + (x - 25) ** 2) / 2 / sigma**2)).astype("u1")

    assert interest_points(spot(3))[0, :2] == pytest.approx((14, 25), abs=1.5)

    def count(*channels):
        return len(describe_regions(np.dstack(channels), np.array([[0, 0, 40, 40]]))[0])

    assert count(flat, flat, flat) == 0
    assert count(*[spot(1.5)] * 3) == 3 * count(flat, spot(1.5), flat) > 0


@pytest.fixture(scope="module")
def planks(tmp_path_factory):
    return write_yolo_set(tmp_path_factory.mktemp("planks"), 10)


def test_knots_are_named_by_the_svms_own_decision_from_25_words(planks):
    model = boards.train(planks, method="bow-paper", mm_per_px=0.6)
    assert (model.threshold, len(model.detector.learned.words)) == (0.5, 25)
    assert model.summary.held_out_recall


def test_100_knots_and_100_false_candidates_are_drawn_from_all_the_pictures(planks, monkeypatch):
    recipe = BoardRecipe(method="bow-paper", mm_per_px=(0.6, 0.6))
    specimens, _ = training_set.read_training_split(planks, recipe)
    ready = training_set.prepare(specimens, recipe, progress=silent)
    corner, described = (0, 0, 5, 5), []

    def describe(pixels, boxes):
        described.append(tuple(boxes[0]))
        return [np.random.default_rng(len(described)).random((2, 64))]

    monkeypatch.setattr(bow_paper, "_PICTURES_FOR_THE_STRETCH", 2)
    monkeypatch.setattr(bow_paper, "find_candidates", lambda *_, **__: np.array([corner], float))
    monkeypatch.setattr(bow_paper, "describe_regions", describe)
    bow_paper.train_published(ready.examples * 20, ready.kinds, words=None, progress=silent)
    assert (len(described), described.count(corner)) == (200, 100)
