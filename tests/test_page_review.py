"""Review, in a browser: only what was chosen and seen is saved, and all can be changed."""

import zipfile

import numpy as np
import pytest
from browsing import answer, button, check_look, press, shows
from helpers import logged, png, save, submit, wait_for, waiting
from playwright.sync_api import expect

from flawscope.boards.options import BoardOptions
from flawscope.demo.boards import Flaw, generate_board
from flawscope.station.corrections import decide
from flawscope.station.log.history import Selection
from flawscope.station.log.rows import Correction

GRADED = BoardOptions().changed(mm_per_px=0.5, rules="appearance")


def open_review(page, hosted, name):
    page.goto(f"{hosted.address}#/review")
    is_shown(page, name)


def is_shown(page, name):
    expect(page.locator(".desk h2")).to_have_text(name)
    expect(button(page, "Set aside", exact=True)).to_be_enabled()


@pytest.fixture
def parts(host, own_welds, page):
    hosted = host(own_welds)
    entries = [hosted.add_weld(seed, "pore", review=True) for seed in (900, 901, 902)]
    open_review(page, hosted, "w900")
    return hosted, entries


@pytest.fixture
def boards(host, board):
    hosted = host("timber", options=GRADED)
    return hosted, [hosted.add_board(board.pixels[n:], f"b{n}.png", review=True) for n in (0, 1)]


def labels(hosted, entries):
    return [decided.in_words if (decided := hosted.decision(one)) else None for one in entries]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def on_stage(page, x, y):
    area = page.locator(".stage").bounding_box()
    return area["x"] + x * area["width"], area["y"] + y * area["height"]


def box_on_screen(page, number):
    return page.locator(".box .line").nth(number - 1).bounding_box()


def test_enter_presses_only_what_has_the_focus(page, parts):
    hosted, entries = parts
    check_look(page, "review-part")
    page.keyboard.press("Enter")  # on the picture, where nothing has been chosen
    button(page, "Zoom in").press("Enter")
    button(page, "Good", exact=True).press("Enter")
    is_shown(page, "w901")
    assert labels(hosted, entries) == ["good", None, None]

    page.get_by_role("link", name="Live").press("Enter")
    expect(page.locator(".tile")).to_contain_text("Fail")
    page.keyboard.press("1")
    page.get_by_role("link", name="Review").click()
    is_shown(page, "w901")
    assert labels(hosted, entries) == ["good", None, None]


def test_choosing_a_row_while_the_first_loads_leaves_the_queue_working(page, host, own_welds):
    hosted, held = host(own_welds), []
    entries = [hosted.add_weld(seed, "pore", review=True) for seed in (900, 901, 902)]
    page.route(f"**/{entries[0].id}/view", lambda route: held.append(route))
    page.goto(f"{hosted.address}#/review")
    page.locator(".queue .entry").nth(1).click()
    is_shown(page, "w901")
    held[0].continue_()
    hosted.add_weld(903, "pore", review=True)
    expect(page.locator(".queue .entry")).to_have_count(4)


def test_a_double_click_or_a_held_key_labels_one_part(page, parts):
    hosted, entries = parts
    button(page, "Good", exact=True).dblclick(delay=120)
    is_shown(page, "w901")
    assert labels(hosted, entries) == ["good", None, None]

    button(page, "Pore").focus()
    page.keyboard.down("Enter")
    is_shown(page, "w902")
    button(page, "Pore").focus()
    for key in ("Enter", "Enter"):  # these come as repeats
        page.keyboard.down(key)
    page.keyboard.up("Enter")
    page.wait_for_timeout(200)
    assert labels(hosted, entries) == ["good", "pore", None]

    press(page, "Take it back")
    expect(page.locator(".desk h2")).to_have_text("w901")
    page.keyboard.down("2")  # too soon to have seen it
    is_shown(page, "w901")
    page.keyboard.down("2")
    page.wait_for_timeout(200)
    assert labels(hosted, entries) == ["good", None, None]


def test_a_new_kind_labels_nothing_is_spelled_once_and_is_remembered(page, parts):
    hosted, entries = parts
    press(page, "Another kind")
    page.keyboard.type("bu1")
    page.get_by_role("dialog").get_by_role("heading").click()
    hosted.add_weld(903, "pore", review=True)
    expect(page.locator(".queue .entry")).to_have_count(4)
    check_look(page, "review-new-kind")
    answer(page, "Cancel")
    for typed in ("Burr", "burr ", "crack/chip"):
        press(page, "Another kind")
        page.get_by_label("Its name").fill(typed)
        answer(page, "Add it")
    press(page, "Another kind")
    page.get_by_label("Its name").fill("///")
    answer(page, "Add it")
    shows(page, "A name needs a letter or a digit")
    page.reload()
    kinds = ["1Good", "2Crack", "3Pore", "4Spatter", "5Burr", "6Crack chip"]
    expect(page.locator(".choices button")).to_have_text(kinds)
    assert labels(hosted, entries) == [None] * 3


def test_a_decision_is_found_again_changed_and_exported_as_the_latest(page, parts):
    hosted, (first, *_) = parts
    press(page, "Good", exact=True)
    is_shown(page, "w901")
    again = hosted.add_weld(900, "pore", review=True)
    page.goto(f"{hosted.address}#/review?model=welds&id={again.id}")
    shows(page, "Decided: good")
    press(page, "Crack")
    shows(page, "w900 is saved as: crack")
    press(page, "Decided")
    expect(page.locator(".queue .entry .decision")).to_have_text(["Crack"])
    is_shown(page, "w900")
    press(page, "Pore")
    shows(page, "Decided: pore")
    assert labels(hosted, [first, again]) == ["pore", "pore"]

    page.get_by_role("link", name="Models").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as a data set").click()
    [name] = zipfile.ZipFile(download.value.path()).namelist()
    assert name.startswith("train/pore/w900")


def test_two_operators_overwrite_nothing_unseen(page, new_page, parts):
    hosted, entries = parts
    other = new_page()
    open_review(other, hosted, "w900")
    other.get_by_label("Your name").fill("Night shift")
    press(other, "Pore")
    shows(page, "Night shift has just decided this one: pore")
    press(page, "Good", exact=True)
    answer(page, "Keep theirs")
    is_shown(page, "w901")
    is_shown(other, "w901")
    press(other, "Crack")
    is_shown(other, "w902")
    press(page, "Good", exact=True)
    answer(page, "Replace it with mine")
    is_shown(page, "w902")
    assert labels(hosted, entries) == ["pore", "good", None]
    assert hosted.decision(entries[0]).by == "Night shift"


def test_a_long_queue_says_so_keeps_its_rows_and_is_not_buried(page, host, own_welds):
    hosted = host(own_welds)
    page.goto(f"{hosted.address}#/review")
    shows(page, "Nothing waits for review")
    check_look(page, "review-empty")
    hosted.add_weld(900, "pore", review=True)
    is_shown(page, "w900")
    for number in range(119):
        submit(hosted.station, "welds", png(np.full((8, 8 + number), 9, "u1")), f"{number}.png")
    expect(page.locator(".queue .entry")).to_have_count(1)
    press(page, "Not judged")
    shows(page, "50 of 119 are shown")
    check_look(page, "review-not-judged")
    page.locator(".queue .entry").nth(3).hover()
    page.mouse.down()
    submit(hosted.station, "welds", png(np.zeros((9, 9), "u1")))
    shows(page, "50 of 120 are shown")
    page.mouse.up()
    is_shown(page, "3")
    press(page, "Show more")
    shows(page, "100 of 120 are shown")
    press(page, "Set all aside")
    answer(page, "Set them aside")
    shows(page, "Nothing waits that could not be judged")
    assert len(waiting(hosted.station.log, "welds")) == 1


def test_boxes_are_resized_moved_drawn_and_undone(page, boards):
    hosted, (entry, _) = boards
    open_review(page, hosted, "b0")
    found = [defect.box for defect in entry.result.defects]
    first, second = box_on_screen(page, 1), box_on_screen(page, 2)
    edge = first["x"] + first["width"] - 1, first["y"] + first["height"] / 2
    drag(page, edge, (edge[0] + 30, edge[1]))
    middle = second["x"] + second["width"] / 2, second["y"] + second["height"] / 2
    drag(page, middle, (middle[0] + 20, middle[1]))
    drag(page, on_stage(page, 0.85, 0.45), on_stage(page, 0.85, 0.55))  # it has no width
    expect(page.locator(".box")).to_have_count(3)

    press(page.locator(".pens"), "Resin")
    drag(page, on_stage(page, 0.85, 0.45), on_stage(page, 0.88, 0.5))
    press(page.locator(".pens"), "Hole")
    drag(page, on_stage(page, 0.3, 0.4), on_stage(page, 0.33, 0.44))
    drag(page, on_stage(page, 0.6, 0.4), on_stage(page, 0.63, 0.44))
    press(page.locator(".pens"), "Wane")  # after the box, this time
    page.keyboard.press("Delete")
    expect(page.locator(".box")).to_have_count(5)
    page.keyboard.press("Control+z")
    page.keyboard.press("h")
    expect(page.locator(".box").first).to_be_hidden()
    page.keyboard.press("h")
    shows(page, "With these boxes:")
    check_look(page, "review-board")
    page.locator(".stage").press("Enter")
    is_shown(page, "b1")

    saved = hosted.decision(entry).correction.defects
    assert [one.kind for one in saved] == [one.kind for one in entry.result.defects] + [
        "resin",
        "hole",
        "wane",
    ]
    grown, moved = (np.subtract(saved[n].box, found[n]) for n in (0, 1))
    assert grown[:3] == pytest.approx([0, 0, 0], abs=0.1) and grown[3] > 20
    assert moved[[0, 2]] == pytest.approx([0, 0], abs=0.1) and moved[1] > 10
    assert moved[1] == pytest.approx(moved[3], abs=0.2) and saved[2].box == found[2]


def test_edits_are_not_dropped_without_a_word_and_change_the_grade(page, boards):
    hosted, (entry, _) = boards
    open_review(page, hosted, "b0")
    press(page, "Remove all")
    for leave in (button(page, "Skip"), page.get_by_role("link", name="History")):
        leave.click()
        answer(page, "Keep editing")
        expect(button(page, "Save as clear wood")).to_be_visible()
    assert "#/review" in page.url and hosted.decision(entry) is None
    press(page, "Skip")
    answer(page, "Save them")
    is_shown(page, "b1")

    best = f"grade {GRADED.rules.grades[0]}"
    assert entry.result.headline != best == hosted.decision(entry).result.headline
    page.goto(f"{hosted.address}#/history?model=timber&id={entry.id}")
    shows(page, f"a person decided: {best}, clear")
    expect(page.locator(".detail .badge")).to_contain_text(entry.result.grade)


def test_a_full_length_board_is_not_confirmed_unseen(page, host):
    made = generate_board([Flaw("dead_knot", 3300, 70, 30, 34)], length_mm=4000)
    hosted = host("timber", options=GRADED)
    entry = hosted.add_board(made.pixels, "long.png", review=True)
    open_review(page, hosted, "long")
    press(page, "Save 1 defect")
    shows(page, "of its length has been in view")
    answer(page, "Cancel")
    strip = page.locator(".overview").bounding_box()
    page.mouse.move(strip["x"] + 15, strip["y"] + 25)
    page.mouse.down()
    page.mouse.move(strip["x"] + strip["width"] - 15, strip["y"] + 25, steps=30)
    page.mouse.up()
    press(page, "Save 1 defect")
    shows(page, "long is saved")
    assert hosted.decision(entry).result.grade == entry.result.grade


def test_a_box_is_drawn_by_keys_and_needs_a_kind(page, boards):
    hosted, (entry, _) = boards
    open_review(page, hosted, "b0")
    for key in ("n", "ArrowRight", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    shows(page, "Choose the kind of box 4 first")
    assert hosted.decision(entry) is None
    page.keyboard.press("1")
    page.keyboard.press("Enter")
    is_shown(page, "b1")
    assert hosted.decision(entry).correction.kinds[3] == hosted.station.model("timber").kinds[0]


def test_a_finger_draws_and_two_fingers_zoom(new_page, boards):
    hosted, (entry, _) = boards
    page = new_page(has_touch=True)
    page.set_viewport_size({"width": 768, "height": 1024})
    open_review(page, hosted, "b0")
    screen = page.context.new_cdp_session(page)

    def swipe(*fingers):
        for kind, step in (("touchStart", 0), ("touchMove", 1), ("touchMove", 2)):
            points = [dict(zip("xy", on_stage(page, *one[step]), strict=True)) for one in fingers]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe([(0.85, 0.4), (0.87, 0.5), (0.9, 0.6)])
    expect(page.locator(".box")).to_have_count(4)
    before = box_on_screen(page, 4)["width"]
    swipe([(0.3, 0.2), (0.25, 0.2), (0.2, 0.2)], [(0.4, 0.2), (0.45, 0.2), (0.5, 0.2)])
    wait_for(lambda: box_on_screen(page, 4)["width"] > 2 * before, 5)
    button(page.locator(".pens"), "Resin").tap()
    button(page, "Save 4 defects").tap()
    is_shown(page, "b1")
    assert hosted.decision(entry).correction.kinds[3] == "resin"


def test_a_folder_is_labelled_apart_from_the_line_and_keeps_its_boxes(page, host, board, tmp_path):
    for number in range(2):
        save(board.pixels[number:], tmp_path / "scans" / f"{number}.png")
    (tmp_path / "scans" / "Thumbs.db").write_text("x")
    (tmp_path / "scans" / "cut.png").write_bytes(png(board.pixels)[:999])
    hosted = host("timber", options=GRADED, mqtt="mqtt://127.0.0.1:1")
    page.goto(f"{hosted.address}#/review")
    page.get_by_label("Add a folder…").set_input_files(tmp_path / "scans")
    shows(page, "2 added, 1 refused, 1 other file left out")
    is_shown(page, "0")
    press(page, "Remove box 1")
    press(page, "Save 2 defects")
    is_shown(page, "1")

    page.get_by_label("Add a folder…").set_input_files(tmp_path / "scans")
    shows(page, "1 decided already (see Decided), 1 waiting already")
    press(page, "Decided")
    is_shown(page, "0")
    expect(page.locator(".box")).to_have_count(2)
    page.keyboard.press("Enter")
    expect(page.locator(".saved")).to_contain_text("2 defects")
    log = hosted.station.log
    assert len(logged(log.folder)) == 2 and not log.unsent_count("serve")
    assert not log.history.totals(Selection()) and not log.history.briefs(Selection(), 9)


@pytest.mark.parametrize("command", ["boards", "parts"])
def test_the_export_can_be_evaluated_and_says_what_was_used(
    page, host, own_welds, board, cli, tmp_path, command
):
    hosted = host(own_welds)
    for number in range(5):
        if command == "parts":
            entry, said = hosted.add_weld(900 + number), Correction(label="good")
        else:
            entry = hosted.add_board(board.pixels[number:], f"{number}.png")
            said = Correction(
                defects=[{"kind": d.kind, "box": d.box} for d in entry.result.defects]
            )
        decide(hosted.station, entry, said)
    page.goto(f"{hosted.address}#/models?model={entry.model}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as a data set").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    ran = cli(command, "evaluate", file, *(["--model", own_welds] * (command == "parts")))
    assert ran.status == 0 and "--split all" in ran.out + ran.err
