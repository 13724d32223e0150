"""Models and Set-up in a browser."""

from contextlib import suppress

import psutil
import pytest
from browsing import answer, as_file, button, check_look, press, shows, weld
from helpers import latest, png, station_of, submit, wait_for, write_welds
from playwright.sync_api import expect

import flawscope
from flawscope.boards.options import BoardOptions
from flawscope.demo.boards import generate_board, random_flaws
from flawscope.demo.parts import generate_weld
from flawscope.station import drift
from flawscope.station.corrections import decide
from flawscope.station.log.rows import Correction
from flawscope.station.sources.settings import FolderSettings

LONG = {"timeout": 120_000}


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def test_thresholds_are_tried_on_production_saved_exactly_and_taken_back(page, host, own_welds):
    hosted, first = host(own_welds), flawscope.load(own_welds)
    scores = [hosted.add_weld(seed).result.score for seed in range(2000, 2060)]
    wanted = round(min(scores) - 0.05, 2)
    page.goto(f"{hosted.address}#/models")
    shows(page, "The last 60 parts")
    check_look(page, "models")
    page.get_by_label("Fail above", exact=True).fill(str(wanted))
    shows(page, "The threshold for review cannot lie above that for failing")
    expect(button(page, "Save the thresholds")).to_be_disabled()
    page.get_by_label("Review above", exact=True).fill(str(wanted))
    expect(row(page, "✕Fail").get_by_role("cell").nth(1)).to_have_text("60")
    check_look(page, "models-moved")
    press(page, "Save the thresholds")
    answer(page, "Save them all the same")
    shows(page, "The thresholds are saved")
    saved = flawscope.load(own_welds).thresholds
    assert (saved.review_above, saved.fail_above) == (wanted, wanted)
    assert hosted.add_weld(2000).result.outcome == "fail"

    press(page, "Go back to version")
    answer(page, "Go back")
    expect(row(page, "in use").last).to_contain_text("Went back")
    assert hosted.add_weld(2000).model_hash == first.digest


def test_a_high_timber_threshold_is_warned_of(page, host, board):
    options = BoardOptions().changed(mm_per_px=0.5, rules="clear")
    hosted = host("timber", options=options)
    assert hosted.add_board(board.pixels).result.rejected
    page.goto(f"{hosted.address}#/models")
    page.get_by_label("A defect from", exact=True).fill("1,5")
    shows(page, "The threshold must be above 0 and below 1")
    page.get_by_label("A defect from", exact=True).fill("0,99")
    expect(row(page, "Grade reject").get_by_role("cell")).to_have_text(["1", "0", "−1"])  # noqa: RUF001
    check_look(page, "models-timber")
    press(page, "Save the thresholds")
    expect(page.get_by_role("dialog")).to_contain_text("could then be sold as clear")
    page.keyboard.press("Enter")  # the safe answer has the focus
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert len(hosted.station.versions["timber"].history()) == 1


def test_a_drift_warning_lives_as_long_as_its_cause(page, host, own_welds):
    hosted = host(own_welds)

    def dim(station, gain):
        for seed in range(drift.WINDOW):
            submit(station, "welds", png((generate_weld(seed + 2000)[0] * gain).astype("u1")))

    page.goto(f"{hosted.address}#/models")
    warning = page.locator("#alarms .banner", has_text="Brightness has drifted")
    with station_of(hosted.station.log.folder, own_welds, name="watch") as watch:
        dim(watch, 0.7)
        expect(warning).to_be_visible()
    expect(warning).to_be_hidden()

    dim(hosted.station, 0.7)
    figure = warning.text_content()
    page.get_by_label("Fail above", exact=True).fill("5")
    press(page, "Save the thresholds")
    answer(page, "Save them")
    shows(page, "Thresholds moved to")
    expect(warning).to_have_text(figure)
    dim(hosted.station, 0.6)
    expect(warning).not_to_have_text(figure)
    expect(warning).to_be_visible()


def jobs_of(server):
    """On Windows, a process cannot be asked for its command while it is starting."""
    children = psutil.Process(server.pid).children()
    with suppress(psutil.AccessDenied):
        return [one for one in children if "spawn_main" in str(one.cmdline())]


def test_retraining_is_cancelled_outlasts_a_crash_and_is_compared(page, serve, own_welds, tmp_path):
    with station_of(tmp_path / "flawscope-log", own_welds) as station:
        decide(station, submit(station, "welds", weld(900, "pore")), Correction(label="pore"))
    old = flawscope.load(own_welds)
    address, server = serve("--model", own_welds)
    page.goto(f"{address}#/models")
    press(page, "Retrain", exact=True)
    press(page, "Cancel")
    shows(page, "Retraining was cancelled")

    press(page, "Retrain", exact=True)
    training = wait_for(lambda: jobs_of(server))
    server.kill()
    server.wait()
    wait_for(lambda: not training[0].is_running() or training[0].status() == "zombie", 30)
    serve("--model", own_welds, "--port", address.split(":")[-1][:-1])
    shows(page, "The station was stopped before this had finished")
    assert flawscope.load(own_welds).digest == old.digest

    press(page, "Retrain", exact=True)
    expect(row(page, "Defective parts that passed").first).to_contain_text("of 12", **LONG)
    check_look(page, "models-compared")
    press(page, "Switch to the new model")
    answer(page, "Switch")  # one correction makes no clear gain
    expect(row(page, "Retrained")).to_contain_text("In use")
    assert flawscope.load(own_welds).digest != old.digest


def test_from_nothing_to_a_model_on_the_line(page, host, tmp_path):
    (incoming := tmp_path / "incoming").mkdir()
    folder = write_welds(tmp_path / "sorted", 12, 2, flaws=["pore"], size=(96, 64))
    (folder / "good").rename(folder / "OK")
    hosted = host("timber", source=FolderSettings(incoming))
    page.goto(f"{hosted.address}#/set-up")
    shows(page, "Set up for boards")
    check_look(page, "set-up")
    page.get_by_label("Name of the new model").fill("My welds")
    press(page, "Begin")
    press(page, "Train")
    shows(page, "Add pictures of good parts first")
    check_look(page, "set-up-parts-empty")

    (incoming / "a.png").write_bytes(png(generate_weld(50, size=(96, 64))[0]))
    shows(page, "96 by 64 pixels")
    good = page.get_by_role("region", name="Good parts")
    press(good, "Take one now")
    expect(good).to_contain_text("1 picture")
    press(good, "Keep each new one")
    shows(page, "Every new picture is kept")
    for seed in range(51, 56):  # all at once
        (incoming / f"{seed}.png").write_bytes(png(generate_weld(seed, size=(96, 64))[0]))
    expect(good).to_contain_text("6 pictures")
    press(good, "Keep each new one")
    button(good, "Remove a_").dblclick(delay=150)
    expect(good).to_contain_text("5 pictures")
    page.get_by_label("Add a folder of sorted folders…").set_input_files(folder)
    shows(page, "12 pictures in “OK”: good parts")
    answer(page, "Add them")
    expect(good).to_contain_text("17 pictures")
    good.get_by_label("Find by name").fill("good/53_.png")
    expect(good).to_contain_text("1 of 17 pictures")
    expect(good.locator("img")).to_have_count(1)
    expect(button(good, "Remove all")).to_be_hidden()
    page.get_by_label("Method").select_option("sfd")
    press(page, "Train")
    expect(page.locator(".banner", has_text="Not yet known")).to_be_visible(**LONG)
    check_look(page, "set-up-parts-trained")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the full report").click()
    shows(opened.value, "my_welds")
    press(page, "Put it on the line")
    answer(page, "Use it")
    shows(page, "This model is in use")
    page.get_by_role("link", name="Live", exact=True).click()

    for name in ("b", "c"):  # the second after a restart
        (incoming / f"{name}.png").write_bytes(png(generate_weld(60, "pore", (96, 64))[0]))
        expect(page.locator(".tile b")).to_have_text(name)
        hosted.stop()
        hosted.start()
    assert [entry.part_id for entry in latest(hosted.station.log, "my_welds")] == ["c", "b"]


def test_a_rig_is_checked_and_then_grades_boards(page, host, board):
    hosted = host()
    assert hosted.add_board(board.pixels).result.outcome == "found"
    page.goto(f"{hosted.address}#/set-up?for=boards")
    shows(page, "In use now: no scale")
    made = [generate_board(random_flaws(seed, 2, 400), seed=seed) for seed in range(5)]
    files = [as_file(f"{n}.png", png(one.pixels)) for n, one in enumerate(made)]
    shelf = page.get_by_role("region", name="Boards", exact=True)
    shelf.get_by_label("Add pictures…").set_input_files(files)
    expect(shelf).to_contain_text("5 pictures")
    page.get_by_label("Or mm per pixel").fill("0.5")
    page.get_by_role("combobox", name="Camera").select_option("y")
    press(page, "Check the rig")
    button(page, "Use this rig").click(**LONG)
    shows(page, "In use now: a rig of 0.5 mm per pixel")
    page.get_by_label("Rules").select_option("appearance")
    press(page, "Use these rules")
    shows(page, "The grades, from the best to the worst, are 0, 1")
    check_look(page, "set-up-boards")
    hosted.stop()
    result = hosted.start().add_board(made[0].pixels[:600]).result
    assert result.outcome == "graded" and result.board.length_mm == pytest.approx(300, abs=3)
