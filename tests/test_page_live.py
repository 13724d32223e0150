"""Live and History in a browser, and what every screen shares."""

import csv
import re
import socket
import zipfile

import numpy as np
import pytest
from browsing import answer, as_file, button, check_look, press, shows, weld
from helpers import png
from playwright.sync_api import expect

from flawscope.boards.options import BoardOptions
from flawscope.demo.boards import Flaw, generate_board
from flawscope.station.health import Health
from flawscope.station.outputs.plc.settings import PlcSettings
from flawscope.station.sources.settings import ReplaySettings


@pytest.fixture
def cutting(tmp_path):
    (tmp_path / "p.csv").write_text(
        "name,length_mm,price,quantity\n<b>rail,600,5,30\nslat,80,0.5,3"
    )
    return BoardOptions().changed(mm_per_px=0.5, rules="appearance", products=tmp_path / "p.csv")


def test_live_always_shows_the_newest_and_never_a_stale_pass(page, host, own_welds):
    hosted = host(own_welds)
    page.goto(hosted.address)
    shows(page, "No result yet")
    check_look(page, "live-empty")
    page.get_by_label("Inspect pictures…").set_input_files(as_file("<img src=x>.png", weld(1003)))
    expect(page.locator(".tile.accepted")).to_contain_text("Pass<img src=x>")
    page.locator(".stage").click()
    hosted.add_weld(900, "pore")
    expect(page.locator(".tile.rejected")).to_contain_text("Failw900")
    expect(page.locator(".why .flaw")).to_contain_text("Pore")
    expect(page.locator(".totals li")).to_have_text(["✓Pass150.0%", "✕Fail150.0%"])
    check_look(page, "live-part")
    hosted.add_weld(1003)
    expect(page.locator(".tile.accepted")).to_be_visible()
    expect(page.locator(".held-back")).to_contain_text("w900")

    hosted.stop()
    shows(page, "No connection to the station since")
    expect(page.locator(".tile")).to_have_text("No connection")
    check_look(page, "live-lost")
    hosted.start()
    expect(page.locator(".tile.accepted")).to_be_visible()
    expect(page.locator("#alarms")).to_be_empty()


def test_live_tells_the_state_of_the_source_the_plc_and_the_broker(page, host, own_welds, welds):
    source = ReplaySettings(replay=welds / "val" / "good", trigger="plc")
    hosted = host(own_welds, source=source, plc=PlcSettings(modbus=0), mqtt="mqtt://127.0.0.1:1")
    page.goto(hosted.address)
    states = ["✓Recording working", "?PLC not connected", "?MQTT not connected"]
    expect(page.locator(".links li")).to_have_text(states)
    port = int(hosted.line.plc.urls["modbus"].rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)):
        shows(page, "PLC working")
        hosted.add_weld(1003)
        expect(page.locator(".tile.accepted")).to_be_visible()
        hosted.station.sources.append(lambda: Health(["usb:0 is lost; check its cable"]))
        shows(page, "Recording fault")
        expect(page.locator(".tile.stale")).to_contain_text("The last result was")
        check_look(page, "live-fault")


def test_a_full_length_board_before_and_after_a_restart(page, host, cutting):
    flaws = [Flaw("dead_knot", 500, 40, 9, 10), Flaw("live_knot", 1700, 95, 18, 20)]
    made = generate_board([*flaws, Flaw("dead_knot", 3300, 70, 30, 34)], length_mm=4000)
    hosted = host("timber", options=cutting)
    entry = hosted.add_board(made.pixels, "long.png")
    page.goto(hosted.address)
    expect(page.locator(".tile")).to_contain_text(entry.result.grade)
    deciding = page.locator(".lists tr", has_text="★ Decides")
    expect(deciding).to_contain_text(re.compile(r"3 Dead knot(329|330)\d mm3\d . \d\d mm"))
    expect(page.locator(".overview .piece")).to_have_count(len(entry.result.pieces))
    expect(page.locator(".overview")).to_contain_text("3500")
    knot = page.locator(".stage .line.deciding")
    expect(knot).to_be_in_viewport()
    check_look(page, "live-board")

    overview = page.locator(".overview").bounding_box()
    page.mouse.click(overview["x"] + 0.125 * overview["width"], overview["y"] + 30)
    expect(knot).not_to_be_in_viewport()
    expect(page.locator(".stage .mark").first).to_be_in_viewport()
    press(page, "3 Dead knot")
    expect(knot).to_be_in_viewport()

    for kept, says in ((True, "Hide marks"), (False, "was not kept, so it is drawn")):
        hosted.stop()
        hosted.start()
        hosted.station.log.pictures.expire("serve", 1 if kept else 0)
        other = page.context.browser.new_page()  # which has not cached the picture
        other.goto(hosted.address)
        shows(other, says)
        expect(other.locator(".stage .mark")).to_have_count(3)
        expect(other.locator(".stage img")).to_have_count(1 if kept else 0)
        other.close()


def test_round_knots_are_round_whatever_the_pixels(page, host):
    made = generate_board([Flaw("dead_knot", 90, 70, 24, 24)], length_mm=200, mm_per_px=(0.3, 0.7))
    hosted = host("timber", options=BoardOptions(mm_per_px=(0.3, 0.7)))
    hosted.add_board(made.pixels)
    page.goto(hosted.address)
    knot = page.locator(".stage .mark .line").bounding_box()
    assert knot["width"] / knot["height"] == pytest.approx(1, abs=0.2)


def test_several_boards_fill_an_order_which_can_be_started_anew(page, host, cutting, board):
    page.goto(host("timber", options=cutting).address)
    shows(page, "<b>rail0 of 30")
    pair = as_file("two.png", png(np.hstack([board.pixels] * 2)))
    page.get_by_label("Inspect pictures…").set_input_files(pair)
    expect(page.locator("ol .entry .name")).to_have_text(["two#2", "two#1"])
    shows(page, "slat3 of 3")
    press(page, "Start a new order")
    answer(page, "Start a new order")
    shows(page, "slat0 of 3")


def test_history_finds_counts_and_exports(page, host, own_welds):
    hosted = host(own_welds)
    page.goto(f"{hosted.address}#/history")
    shows(page, "No result fits this search")
    check_look(page, "history-empty")
    failed = hosted.add_weld(900, "pore", part_id="=Lot_7")
    for number in range(60):
        hosted.add_weld(1003, part_id=f"Lot{number}")
    press(page, "There are newer results")
    shows(page, "The newest 50 are shown")
    shows(page, "61 inspected at any time")
    press(page, "Show more")
    shows(page, "61 results in all")
    check_look(page, "history-list")
    page.get_by_label("Name").fill("lot_")
    expect(page.locator(".rows .name")).to_have_text(["=Lot_7"])
    page.get_by_label("Name").fill("")
    page.get_by_label("When").select_option("yesterday")
    shows(page, "No result fits this search")
    page.get_by_label("When").select_option("shift")
    page.get_by_role("combobox", name="Result").select_option("*")
    press(page, "=Lot_7")
    page.reload()
    expect(page.locator(".rows .name")).to_have_text(["=Lot_7"])
    expect(page.locator(".detail")).to_contain_text(f"welds, version {failed.model_hash}")
    check_look(page, "history-result")

    with page.expect_download() as download:
        page.get_by_role("link", name="Spreadsheet").click()
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["part_id"], row["outcome"], row["flaw"]) == ("'=Lot_7", "fail", "Pore")
    with page.expect_download() as download:
        page.get_by_role("link", name="Zip with pictures").click()
    assert zipfile.ZipFile(download.value.path()).read(f"pictures/{failed.id}.png") == weld(
        900, "pore"
    )
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Report to sign").click()
    shows(opened.value, failed.model_hash)


def test_signing_in_and_a_reload_that_keeps_the_model_and_the_screen(page, host, own_welds, board):
    hosted = host(own_welds, token="sécret")
    entry = hosted.add_board(board.pixels)
    page.goto(hosted.address)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    shows(page, "That is not the token")
    check_look(page, "signing-in")
    assert page.request.get(f"{hosted.address}results/{entry.id}/picture").status == 401
    page.get_by_label("Token").fill("sécret")
    page.keyboard.press("Enter")
    page.get_by_label("Model").select_option("timber")
    expect(page.locator(".stage img")).to_have_count(1)
    page.get_by_role("link", name="Models").click()
    shows(page, "timber: the version in use")
    page.reload()
    shows(page, "timber: the version in use")
    press(page, "Sign out")
    expect(button(page, "Sign in")).to_be_visible()
