"""What the tests in a browser share. FLAWSCOPE_SCREENSHOTS names a folder for what they see."""

import os
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import png, submit
from playwright.sync_api import expect

from flawscope.demo.parts import generate_weld
from flawscope.station.choices import with_choices
from flawscope.station.line import Line
from flawscope.station.settings import PageSettings, StationSettings
from flawscope.station.station import Station
from flawscope.web.server import Server

AXE = Path(__file__).parents[1] / "node_modules/axe-core/axe.min.js"
SCREENS = {"tablet": (768, 1024), "laptop": (1366, 768), "wall": (1920, 1080)}


class Hosted:
    """A station with its page, which can be stopped and started again at the same address."""

    def __init__(self, log, *models, token=None, **settings):
        self._settings = {"log": log, "models": models} | settings
        self._page = PageSettings(port=0, token=token)

    def __enter__(self):
        self._stack, page = ExitStack(), self._page
        settings = with_choices(StationSettings(page=page, **self._settings))
        self.station = self._stack.enter_context(Station(settings))
        server = self._stack.enter_context(Server(page))
        self.line = self._stack.enter_context(Line(self.station, lambda result: None))
        self.address = server.address
        self._page = PageSettings(port=int(self.address.split(":")[-1][:-1]), token=page.token)
        self.line.start()
        until = {"until": self.line.stop}
        thread = threading.Thread(target=server.serve, args=[self.station], kwargs=until)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(self.line.stop.set)
        return self

    def __exit__(self, *_):
        self._stack.close()

    start, stop = __enter__, __exit__

    def add_weld(self, seed, flaw=None, **notes):
        return submit(self.station, "welds", weld(seed, flaw), f"w{seed}.png", **notes)

    def add_board(self, pixels, name="b.png", **notes):
        return submit(self.station, "timber", png(pixels), name, **notes)

    def decision(self, entry):
        return self.station.log.entry(entry.id).decision


def weld(seed, flaw=None):
    return png(generate_weld(seed, flaw)[0])


def as_file(name, data):
    return {"name": name, "mimeType": "image/png", "buffer": data}


def button(page, name, **options):
    return page.get_by_role("button", name=name, **options)


def press(page, name, **options):
    button(page, name, **options).click()


def answer(page, name):
    """Presses a button of the open question."""
    press(page.get_by_role("dialog"), name, exact=True)


def shows(page, text):
    expect(page.locator("body")).to_contain_text(text)


def check_look(page, name):
    """Nothing may need scrolling sideways on any screen, and axe-core must find nothing serious."""
    size = page.viewport_size
    for screen, (width, height) in SCREENS.items():
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        if folder := os.environ.get("FLAWSCOPE_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{screen}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, (name, screen)
    page.set_viewport_size(size)
    assert serious_findings(page) == [], name


def serious_findings(page):
    if not AXE.exists():
        if os.environ.get("CI"):
            pytest.fail("axe-core is not installed")
        return []
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text(encoding="utf-8") + ";0")
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
    return [
        (violation["id"], [(node["html"], node["failureSummary"]) for node in violation["nodes"]])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
