import json
import os
import shutil
import zipfile

import httpx
import numpy as np
import pytest
from helpers import logged, needs_program, png, save, wait_for
from playwright.sync_api import expect, sync_playwright

import flawscope
from flawscope.demo.parts import generate_weld

expect.set_options(timeout=20_000)


@pytest.fixture
def page():
    program = needs_program("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(
            viewport={"width": 1280, "height": 860}
        )
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


def snap(page, name):
    if folder := os.environ.get("FLAWSCOPE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def test_correct_export_retrain_and_switch(page, serve, tmp_path, weld_model):
    model = shutil.copy(weld_model, tmp_path)
    address, _ = serve("--model", model, "--token", "secret")
    page.goto(address)
    page.fill("#token", "secret")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text("No results yet")
    picture = {
        "name": "<img src=x>.png",
        "mimeType": "image/png",
        "buffer": png(generate_weld(900, "pore")[0]),
    }
    page.set_input_files("#files", picture)
    expect(page.locator("#title")).to_have_text("<img src=x>: fail")
    expect(page.locator("#stage img")).to_be_visible()
    snap(page, "part")
    page.keyboard.press("2")
    expect(page.locator("#list")).to_contain_text("✓")

    page.click("text=Thresholds and training")
    expect(page.locator("#effect")).to_contain_text("Of 40 good parts, 0 would fail")
    page.locator("#fail-line input").fill("0.5")
    page.click("#save-thresholds")
    expect(page.locator("#effect")).to_contain_text("Saved")
    old = flawscope.load(model)
    assert old.thresholds.fail_above == pytest.approx(0.5, abs=0.01)
    with page.expect_download() as download:
        page.click("#export")
    [name] = zipfile.ZipFile(download.value.path()).namelist()
    assert name.split("/")[1] == "crack"

    page.click("#retrain")
    expect(page.locator("#comparison")).to_contain_text("Escapes", timeout=120_000)
    snap(page, "retrained")
    page.click("#switch")
    expect(page.locator("#progress")).to_contain_text("The new model is served")
    headers = {"Authorization": "Bearer secret"}
    httpx.post(
        f"{address}inspect/welds", content=picture["buffer"], headers=headers, trust_env=False
    )
    assert (
        logged(tmp_path / "flawscope-log")[-1]["model_hash"]
        == flawscope.load(model).digest
        != old.digest
    )
    assert flawscope.load(next(tmp_path.glob("welds-until-*"))).digest == old.digest


def test_what_was_not_judged_can_be_cleared(page, serve, tmp_path, weld_model, board):
    address, _ = serve("--model", weld_model, "--rules", "appearance")
    for model, pixels in (("welds", board.pixels), ("timber", board.pixels)):
        httpx.post(f"{address}inspect/{model}?part_id=A", content=png(pixels), trust_env=False)
    page.goto(address)
    expect(page.locator("#title")).to_have_text("A: not judged")
    page.click("[data-tab=review]")
    for model, cause in (("welds", "too far in size"), ("timber", "no scale")):
        page.select_option("#model", model)
        expect(page.locator("#details")).to_contain_text(cause)
        expect(page.locator("#stage > *")).to_be_visible()
        snap(page, f"not-judged-{model}")
        page.click("#confirm")
        expect(page.locator("#title")).to_have_text("Nothing waits for review")


def test_labelling_a_folder_of_boards(page, serve, tmp_path, board):
    for i in range(2):
        save(board.pixels[i:], tmp_path / "scans" / f"{i}.png")
    (tmp_path / "scans" / "Thumbs.db").write_text("x")
    page.goto(serve("--mm-per-px", 0.5, "--rules", "appearance")[0])
    expect(page.locator("#title")).to_have_text("No results yet")
    page.click("[data-tab=review]")
    page.set_input_files("#folder", tmp_path / "scans")
    expect(page.locator("#list li")).to_have_count(2)
    expect(page.locator("#stage rect")).to_have_count(3)

    for key in ("ArrowRight", "Delete"):
        page.keyboard.press(key)
    area = page.locator("#stage svg").bounding_box()
    page.mouse.move(area["x"] + 0.5 * area["width"], area["y"] + 0.1 * area["height"])
    page.mouse.down()
    page.mouse.move(area["x"] + 0.6 * area["width"], area["y"] + 0.3 * area["height"])
    page.mouse.up()
    page.keyboard.press("1")
    snap(page, "board")
    page.keyboard.press("Enter")
    expect(page.locator("#list li")).to_have_count(1)
    page.keyboard.press("c")
    expect(page.locator("#title")).to_have_text("Nothing waits for review")

    rows = wait_for(
        lambda: logged(tmp_path / "flawscope-log", "SELECT * FROM corrections ORDER BY time")
    )
    edited, cleared = (json.loads(row["correction"])["defects"] for row in rows)
    assert (len(edited), edited[-1]["kind"], cleared) == (3, "crack", [])
    assert edited[-1]["box"] == pytest.approx([168, 80, 201.6, 240], abs=2)


def test_several_boards_fill_an_order_which_can_be_started_anew(page, serve, tmp_path, board):
    (tmp_path / "p.csv").write_text("name,length_mm,price,quantity\n<b>rail,80,5,3")
    page.goto(serve("--mm-per-px", 0.5, "--products", "p.csv")[0])
    expect(page.locator("#order")).to_contain_text("<b>rail0 of 3")
    page.set_input_files("#files", save(np.hstack([board.pixels] * 2), tmp_path / "two.png"))
    expect(page.locator("#list li span")).to_have_text(["two#2", "two#1"])
    expect(page.locator("#details")).to_contain_text("Board 2 of 2")
    expect(page.locator("#stage rect")).to_have_count(3)
    expect(page.locator("#order")).to_contain_text("3 of 3")
    snap(page, "order")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#new-order")
    expect(page.locator("#order")).to_contain_text("0 of 3")
