import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import save, write_welds
from hypothesis import given
from hypothesis import strategies as st

import flawscope
from flawscope import FlawscopeError, parts
from flawscope.core.curves import Rate
from flawscope.core.inspector import ThresholdChart
from flawscope.core.progress import silent
from flawscope.core.retraining import Lesson
from flawscope.core.settings import Options
from flawscope.demo.parts import generate_weld
from flawscope.parts.deciding.fitness import Evidence, conclude, fitness_in_training
from flawscope.parts.deciding.thresholds import Thresholds
from flawscope.parts.recipe import PartRecipe
from flawscope.parts.training import look_alikes
from flawscope.parts.training.cross_validation import folds_for
from flawscope.parts.training.look_alikes import look_of, number_parts
from flawscope.parts.training.training_set import prepare, read_training_split

STORED = Path(__file__).with_name("stored") / "1"
GOOD_SCORES = np.linspace(0, 1, 200)


def limits(defective, escapes=None, parts=None):
    count = len(defective) if parts is None else parts
    return Thresholds(GOOD_SCORES, np.array(defective), 200, escapes=escapes, defective_parts=count)


@given(st.integers(0, 999), st.sampled_from([0.05, 0.1, 0.2]), st.integers(19, 80))
def test_fresh_defective_parts_escape_no_more_than_asked(seed, rate, count):
    rng = np.random.default_rng(seed)
    # For uniform scores, the share at or below a threshold is the threshold.
    escaping = np.mean([limits(rng.random(count), rate).review_above for _ in range(200)])
    assert rate / 2.5 < escaping < rate * 1.25


@given(st.lists(st.floats(-2, 3), min_size=1, max_size=60), st.floats(0.001, 0.5))
def test_a_limit_on_escapes_only_ever_holds_more_back(defective, rate):
    free, limited = limits(defective), limits(defective, rate)
    assert limited.review_above <= free.review_above <= limited.fail_above == free.fail_above
    assert limited.escaped.value <= rate


def test_many_pictures_of_few_parts_get_the_safest_threshold_and_a_warning():
    few = limits(np.linspace(0.5, 2, 60), 0.05, parts=10)
    assert few.escaped.hits == 0
    assert "10 defective parts can back an escape rate of 9.1%" in few.describe()["warning"]
    assert "5% needs 19" in few.describe()["warning"]


def test_escapes_need_defective_pictures_and_a_share(cli, tmp_path):
    data = write_welds(tmp_path / "data", 8, size=(48, 32))
    train = ("parts", "train", data, "--method", "spec", "--out", tmp_path / "m.flaw")
    assert "--escapes is set by pictures of defective parts" in cli(*train, "--escapes", "5%").err
    assert "--escapes is a share above 0" in cli(*train, "--escapes", "5").err
    assert not (tmp_path / "m.flaw").exists()
    with pytest.raises(FlawscopeError, match="takes 19 distinct defective parts"):
        parts.train(data, method="spec").with_rates(escapes=0.05)


def test_escapes_are_kept_until_they_are_lifted(cli, tmp_path):
    data, file = write_welds(tmp_path / "data", 20, 4, size=(48, 32)), tmp_path / "m.flaw"
    trained = cli("parts", "train", data, "--method", "spec", "--escapes", "10%", "--out", file)
    assert "at most 10%, which takes 9 distinct defective parts" in trained.out
    cli("parts", "threshold", file, "--review", "2%")
    model = flawscope.load(file)
    model.retrain(Lesson([], [], tmp_path / "new.flaw"), silent)
    assert flawscope.load(tmp_path / "new.flaw").thresholds.escapes == model.recipe.escapes == 0.1
    cli("parts", "threshold", file, "--escapes", "none")
    assert flawscope.load(file).recipe.escapes is flawscope.load(file).thresholds.escapes is None


def test_a_stored_model_takes_a_limit_on_escapes():
    model = flawscope.load(STORED / "sfd.flaw").with_rates(escapes=0.01)
    assert model.thresholds.review_above < model.thresholds.defective.min()


@pytest.mark.parametrize(
    ("review_above", "fail_above", "escapes"),
    [(None, 0.9, 0.05), (0.05, 0.99, 0.05), (0.3, 0.99, None), (0.8, 0.9, None)],
)
def test_thresholds_land_where_the_page_puts_them(weld_model, review_above, fail_above, escapes):
    before = limits(np.linspace(0.1, 3, 19), 0.05)
    wanted = ThresholdChart(review_above or before.review_above, fail_above)
    model = replace(flawscope.load(weld_model), thresholds=before)
    moved = model.with_thresholds(wanted, Options())
    assert moved.thresholds.review_above == pytest.approx(wanted.review_above, abs=0.002)
    assert moved.thresholds.fail_above == pytest.approx(fail_above, abs=0.002)
    assert moved.recipe.escapes == moved.thresholds.escapes == escapes


@pytest.mark.parametrize(
    ("escaped", "failed", "held_back", "good", "defective", "conclusion", "said"),
    [
        (0, 1, 5, 100, 20, "fit for use", "could still be up to 16%"),
        (0, 0, 97, 100, 20, "not fit for use", "97 of 100 good pictures (97%) did not pass"),
        (0, 0, 29, 30, 0, "not fit for use", "29 of 30 good"),
        (8, 1, 5, 100, 20, "not fit for use", "8 of 20 defective pictures (40%) passed"),
        (0, 12, 15, 100, 20, "not fit for use", "failed, where 1% was asked for"),
        (2, 1, 5, 100, 20, "not yet known", "with 15 more defective parts"),
        (0, 1, 5, 100, 0, "not yet known", "Collect 19 defective parts"),
        (0, 1, 5, 100, 15, "not yet known", "Collect 4 more defective parts"),
        (0, 0, 1, 40, 20, "not yet known", "Collect 59 more good parts"),
        (0, 0, 0, 0, 20, "not yet known", "Collect 99 more good parts"),
    ],
)
def test_conclusions(escaped, failed, held_back, good, defective, conclusion, said):
    evidence = Evidence(
        escapes=Rate(escaped, defective),
        false_rejects=Rate(failed, good),
        held_back=Rate(held_back, good),
        good_parts=good,
        defective_parts=defective,
    )
    fitness = conclude(evidence, limits([]))
    assert fitness.conclusion == conclusion
    assert said in " ".join(fitness.why + fitness.next_steps)


def test_no_escapes_at_the_price_of_reviewing_nearly_everything_is_a_failure():
    costly = limits(np.linspace(0.03, 3, 19), 0.05)
    assert (costly.escaped.hits, costly.held_back.value) == (0, 0.97)
    assert fitness_in_training(costly).conclusion == "not fit for use"


def test_an_evaluation_leads_with_the_same_conclusion(cli, welds, weld_model, tmp_path):
    model = flawscope.load(weld_model)
    all_in_review = Thresholds(np.array([-99.0, 999.0]), np.zeros(0), 2, review=0.9)
    replace(model, thresholds=all_in_review).save(tmp_path / "m.flaw")
    ran = cli("parts", "evaluate", welds, "--model", tmp_path / "m.flaw", "--out", tmp_path / "out")
    measures = json.loads((tmp_path / "out" / "evaluation.json").read_text())
    assert measures["escapes"]["hits"] == measures["false_rejects"]["hits"] == 0
    assert measures["conclusion"] == "not fit for use"
    assert "not fit for use" in ran.out.splitlines()[1]
    assert "Not fit for use" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_flaw_that_is_only_called_defective_is_not_named_wrongly(welds, weld_model, tmp_path):
    shutil.copytree(welds / "val" / "good", tmp_path / "good")
    shutil.copytree(welds / "val" / "pore", tmp_path / "defective")
    shutil.copytree(welds / "val" / "crack", tmp_path / "crack")
    assert parts.evaluate(flawscope.load(weld_model), tmp_path).rates["named_rightly"].total == 4


def test_good_pictures_that_are_not_judged_count_as_held_back(weld_model, tmp_path):
    write_welds(tmp_path, 3, seed=2000)
    for level in range(9):
        save(np.full((128, 192), level, np.uint8), tmp_path / "good" / f"dark{level}.png")
    fitness = parts.evaluate(flawscope.load(weld_model), tmp_path).fitness
    assert fitness.conclusion == "not fit for use"
    assert "of 12 good pictures" in fitness.why[0]


def test_training_ends_in_a_report_that_spares_other_files(cli, tmp_path):
    data = write_welds(tmp_path / "data", 30, size=(48, 32))
    save(255 - generate_weld(77, size=(48, 32))[0], data / "good" / "a&b.png")
    (tmp_path / "m.html").write_text("mine")
    trained = cli("parts", "train", data, "--method", "sfd", "--out", tmp_path / "m.flaw")
    report = tmp_path / "m (2).html"
    assert "not yet known" in trained.out.splitlines()[1]
    assert trained.out.endswith(f"Report: {report}\n")
    page = report.read_text(encoding="utf-8")
    order = ["Not yet known", "Collect 19 defective", "95% interval", "Scores", "look wrong"]
    assert sorted(order, key=page.index) == order
    assert 'alt="good/a&amp;b.png"' in page and "a&b" not in page

    cli("parts", "threshold", tmp_path / "m.flaw", "--false-reject", "50%")
    assert "Not fit for use" in report.read_text(encoding="utf-8")
    assert sorted(tmp_path.glob("*.html")) == [report, tmp_path / "m.html"]
    assert (tmp_path / "m.html").read_text() == "mine"


def test_a_model_that_only_names_classes_has_a_report_and_no_conclusion(tmp_path):
    model = parts.train(write_welds(tmp_path / "data", 0, 4, size=(48, 32)), method="spec")
    page = flawscope.write_training_report(model, tmp_path / "r.html").read_text(encoding="utf-8")
    assert "named rightly" in page
    assert "conclusion" not in model.describe() and "for use" not in page


def guessed(pictures):
    paths = [Path(f"{number}.png") for number in range(len(pictures))]
    return number_parts(paths, [*map(look_of, pictures)], np.zeros(len(pictures)), None)


def exposed(pixels, rng):
    noisy = pixels * rng.uniform(0.8, 1.1) + rng.normal(0, 1.5, pixels.shape)
    return noisy.clip(0, 255).astype(np.uint8)


def textured(rng):
    grain = cv2.GaussianBlur(rng.normal(0, 1, (96, 96)), (0, 0), rng.uniform(1, 6))
    return 120 + grain / grain.std() * rng.uniform(5, 40)


def test_exposures_of_one_part_are_held_out_together_whatever_their_names(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.arange(60) // 4)
    for number, part in enumerate(truth):
        save(exposed(generate_weld(part)[0], rng), tmp_path / "good" / f"{number:02}.png")
    samples = read_training_split(tmp_path, PartRecipe())
    ready = prepare(samples, PartRecipe(), silent)
    folds = folds_for(ready.labels, 5, grouped=ready.grouped)
    assert len(set(ready.labels.groups)) == len(set(zip(truth, folds, strict=True))) == 15
    assert set(np.bincount(folds, minlength=5)) <= {8, 12, 16}  # two runs, of one or two parts
    assert "60 pictures seem to show only 15 parts" in ready.notes[0]
    assert len(set(prepare(samples, PartRecipe(group=".*"), silent).labels.groups)) == 60


def test_turned_pictures_of_one_part_are_grouped():
    rng = np.random.default_rng(0)
    surfaces = [textured(rng) for _ in range(10)]
    groups, _ = guessed([exposed(np.rot90(one, k), rng) for one in surfaces for k in range(4)])
    by_part = groups.reshape(10, 4)
    assert (by_part == by_part[:, :1]).all() and len(set(groups)) >= 8


@pytest.mark.parametrize("count", [6, 20, 120])
def test_distinct_parts_in_one_still_pose_stay_apart(count):
    rng = np.random.default_rng(0)
    welds = [generate_weld(seed)[0] for seed in range(count)]
    machined = [exposed(welds[0], rng) for _ in range(count)]
    for pictures in (welds, machined):
        assert len(set(guessed(pictures)[0])) >= 0.95 * count


@pytest.mark.parametrize("variants", [2, 3, 4])
def test_a_guess_never_leaves_too_few_parts_to_train_on(variants):
    rng = np.random.default_rng(0)
    groups, note = guessed([exposed(generate_weld(i % variants)[0], rng) for i in range(36)])
    assert (len(set(groups)), note) == (36, None)


def test_a_large_set_is_compared_in_batches(monkeypatch):
    monkeypatch.setattr(look_alikes, "_MOST_AT_ONCE", 20)
    rng = np.random.default_rng(0)
    groups, _ = guessed([exposed(generate_weld(i // 2)[0], rng) for i in range(60)])
    assert groups.tolist() == [i // 2 for i in range(60)]


def test_an_evaluation_counts_parts_and_not_pictures(weld_model, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(24):
        pixels = exposed(generate_weld(3000 + number % 6, "pore")[0], rng)
        save(pixels, tmp_path / "pore" / f"{number}.png")
    write_welds(tmp_path, 2, seed=4000)
    fitness = parts.evaluate(flawscope.load(weld_model), tmp_path).fitness
    assert "Collect 13 more defective parts" in " ".join(fitness.next_steps)


@pytest.mark.parametrize("method", ["sfd", "sfd-paper", "sgf", "spec"])
def test_reasons_hold_no_names_of_features_and_no_numbers(method):
    model = flawscope.load(STORED / f"{method}.flaw").with_rates(0.5, 0.49)
    reasons = model.inspect(STORED / "part.png").reasons
    assert reasons and all(re.fullmatch(r"[a-z ]+", reason) for reason in reasons)
