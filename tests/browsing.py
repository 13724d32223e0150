"""What the tests in a browser share. FLAWSCOPE_SCREENSHOTS names a folder for what they see."""

import os
import sys
from pathlib import Path

import pytest

AXE = Path(sys.prefix, "axe/node_modules/axe-core/axe.min.js")
SCREENS = {"tablet": (768, 1024), "laptop": (1366, 768), "wall": (1920, 1080)}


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
