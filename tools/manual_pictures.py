"""Make the manual's pictures and screenshots, from generated boards and welds alone.

    python tools/manual_pictures.py [figures] [boards] [parts]

The screenshots are taken while the two first-day guides are followed in Chromium, on a real
station. That takes the `test` extra, and the backbone of `parts train`. The two SVG drawings in
docs/pictures are edited as text.
"""

import io
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import Locator, Page, expect, sync_playwright

import flawscope
from flawscope import parts
from flawscope.core.arrays import Pixels
from flawscope.core.results import Result
from flawscope.demo.boards import Flaw, generate_board, random_flaws
from flawscope.demo.files import BOARD_MM_PER_PX, write_products, write_welds
from flawscope.demo.parts import FLAWS, generate_weld
from flawscope.report.overlay import overlay
from flawscope.report.rig_sheet import PNG_PX_PER_MM, write_sheet

DOCS = Path(__file__).parents[1] / "docs"
PICTURES = DOCS / "pictures"
SCREEN = {"width": 1280, "height": 800}
PATIENCE_MS = 600_000
GAP_PX, CAPTION_PX = 16, 54
GREEN, GREY = (0, 110, 55), (70, 70, 70)
KNOTS = (
    Flaw("dead_knot", 90, 45, 20, 23),
    Flaw("live_knot", 270, 92, 26, 30),
    Flaw("dead_knot", 450, 60, 14, 16),
)
STATION = '[source]\nfolder = "incoming"\n\n[page]\nport = 0\n'
WITHOUT_THE_SCRATCH_FOLDER = """temporary => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const scratch = new RegExp(`${temporary}/[^/]+/`, "g");
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replace(scratch, "");
}"""


def board(flaws=KNOTS, *, seed: int = 0, belt_mm: float = 60) -> Pixels:
    """A board of 560 by 140 mm that lies from left to right, with belt all round it."""
    made = generate_board(flaws, length_mm=560, margin_mm=(belt_mm, 40), seed=seed)
    return cv2.transpose(made.pixels)


def sheet_on_a_board(folder: Path) -> Pixels:
    write_sheet(folder / "sheet.png", "a4")
    printed = np.rot90(np.array(Image.open(folder / "sheet.png").convert("RGB")))
    shrink = 1 / (PNG_PX_PER_MM * BOARD_MM_PER_PX)
    paper = cv2.resize(printed, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    pixels = board()
    top, left = (np.subtract(pixels.shape, paper.shape) // 2)[:2]
    pixels[top : top + paper.shape[0], left : left + paper.shape[1]] = 25 + 0.8 * paper
    return pixels


def lit(pixels: Pixels, gain) -> Pixels:
    return (pixels * np.float32(gain)).clip(0, 255).astype(np.uint8)


def with_glare(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    y, x = np.indices((height, width))
    spot = np.exp(-(((x - 0.48 * width) / 170) ** 2) - ((y - 0.55 * height) / 110) ** 2)
    return lit(pixels + 330 * spot[..., None], 1)


def with_shadow(pixels: Pixels) -> Pixels:
    along = np.linspace(0, 1, pixels.shape[1])[None, :, None]
    return lit(pixels, 1 - 0.86 * np.exp(-(((along - 0.72) / 0.13) ** 4)))


def blurred(pixels: Pixels, sigma_px: float) -> Pixels:
    return cv2.GaussianBlur(pixels, (0, 0), sigma_px)


def fitted(pixels: Pixels, width: int) -> Image.Image:
    size = (width, round(width * pixels.shape[0] / pixels.shape[1]))
    return Image.fromarray(pixels).convert("RGB").resize(size, Image.Resampling.LANCZOS)


def save_side_by_side(name: str, cases: list[tuple[str, Pixels, Result]], width: int) -> None:
    """Three pictures to a row, each with its title and with what Flawscope really made of it."""
    font = ImageFont.truetype(findfont("DejaVu Sans"), 17)
    tiles = [fitted(pixels, width) for _, pixels, _ in cases]
    height = max(tile.height for tile in tiles)
    step_x, step_y = width + GAP_PX, height + CAPTION_PX + GAP_PX
    sheet = Image.new("RGB", (3 * step_x + GAP_PX, len(cases) // 3 * step_y + GAP_PX), "white")
    draw = ImageDraw.Draw(sheet)
    for index, (tile, (title, _, result)) in enumerate(zip(tiles, cases, strict=True)):
        x, y = GAP_PX + index % 3 * step_x, GAP_PX + index // 3 * step_y
        sheet.paste(tile, (x, y))
        colour = GREY if result.outcome == "not_judged" else GREEN
        draw.text((x, y + height + 6), title, "black", font)
        draw.text((x, y + height + 29), f"Result: {result.headline}", colour, font)
        print(f"{title}: {result.headline}. {result.why_not_judged or ''}")
    sheet.save(PICTURES / f"{name}.webp", quality=80)


def figures(folder: Path) -> None:
    """Good and bad pictures of both jobs, the sheet, and the README's picture."""
    timber = flawscope.load()
    welds = parts.train(write_welds(folder / "welds"))

    def graded(pixels: Pixels) -> Result:
        return timber.inspect(pixels, mm_per_px=BOARD_MM_PER_PX, rules="appearance")

    good = board()
    boards = {
        "Good: even light, and belt all round": good,
        "Glare: the lamp is mirrored": with_glare(good),
        "A deep shadow": with_shadow(good),
        "Too dark": lit(good, 0.08),
        "Out of focus": blurred(good, 6),
        "One edge is out of view": board(belt_mm=260)[560:1080],
    }
    cases = [(title, pixels, graded(pixels)) for title, pixels in boards.items()]
    save_side_by_side("boards-good-and-bad", cases, width=380)

    sound = generate_weld(500)[0]
    pictures = {
        "Good: sharp, and lit as in training": sound,
        "Too bright": lit(sound, 2),
        "Out of focus": blurred(sound, 3),
    }
    cases = [(title, pixels, welds.inspect(pixels)) for title, pixels in pictures.items()]
    save_side_by_side("parts-good-and-bad", cases, width=380)

    fitted(sheet_on_a_board(folder), 760).save(PICTURES / "sheet.webp", quality=80)

    close, pore = board(belt_mm=20), generate_weld(501, "pore")[0]
    left = Image.fromarray(overlay(close, graded(close), font_size=0.6)[:, 40:780])
    right = fitted(overlay(pore, welds.inspect(pore)), left.height * 3 // 2)
    both = Image.new("RGB", (left.width + GAP_PX + right.width, left.height), "white")
    both.paste(left)
    both.paste(right, (left.width + GAP_PX, 0))
    both.save(DOCS / "result.jpg", quality=88, subsampling=0)


@contextmanager
def station(folder: Path, settings: str = STATION) -> Iterator[Page]:
    """Run a station in `folder`, and give its page."""
    (folder / "incoming").mkdir(exist_ok=True)
    (folder / "station.toml").write_text(settings)
    command = [sys.executable, "-m", "flawscope", "run", "station.toml"]
    with (
        subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process,
        sync_playwright() as playwright,
    ):
        try:
            address = process.stderr.readline().split(" at ")[1].strip()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport=SCREEN)
            page.goto(address)
            yield page
        finally:
            process.terminate()


def shoot(what: Page | Locator, name: str) -> None:
    page = what if isinstance(what, Page) else what.page
    page.mouse.move(0, 0)
    page.wait_for_timeout(2500)  # for the pictures, and for each list's next refresh
    page.evaluate(WITHOUT_THE_SCRATCH_FOLDER, tempfile.gettempdir())
    shown = page.locator("body").inner_text()
    assert tempfile.gettempdir() not in shown, f"{name} would show a path of this PC"
    Image.open(io.BytesIO(what.screenshot())).save(PICTURES / f"{name}.webp", quality=80)


def press(page: Page | Locator, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).click(timeout=PATIENCE_MS)


def follow(page: Page, name: str) -> None:
    page.get_by_role("link", name=re.compile(f"^{name}")).first.click()


def wait_for(page: Page | Locator, text: str) -> None:
    expect(page.get_by_text(text).first).to_be_visible(timeout=PATIENCE_MS)


def card(page: Page, title: str) -> Locator:
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def saved(folder: Path, name: str, pixels: Pixels) -> Path:
    path = folder / f"{name}.png"
    Image.fromarray(pixels).save(path, compress_level=1)
    return path


def add(page: Page, shelf: str, files: list[Path]) -> None:
    region = page.get_by_role("region", name=shelf, exact=True)
    region.get_by_label("Add pictures…").set_input_files(files)
    wait_for(region, f"{len(files)} picture")


def send_down_the_line(page: Page, folder: Path, files: list[Path]) -> None:
    """Live must be open. The last file is sent by itself, so that Live ends on it."""
    for some in (files[:-1], files[-1:]):
        for file in some:
            shutil.copy(file, folder / "incoming")
        wait_for(page, f"{files.index(some[-1]) + 1} in all")


def boards(folder: Path) -> None:
    """Follow docs/first-day-boards.md."""
    shift = [
        saved(folder, f"board-{seed}", board(random_flaws(seed, seed % 4, 560), seed=seed))
        for seed in range(101, 119)
    ]
    shift.insert(9, saved(folder, "board-119", with_glare(board())))
    shift.append(saved(folder, "board-120", board()))
    write_products(folder / "products.csv")
    with station(folder) as page:
        follow(page, "Set-up")
        wait_for(page, "Set up for boards")
        page.set_viewport_size(SCREEN | {"height": 420})
        shoot(page, "set-up")
        page.set_viewport_size(SCREEN)
        follow(page, "Set up for boards")
        add(page, "Boards", shift[:5])
        add(page, "Calibration sheet", [saved(folder, "sheet", sheet_on_a_board(folder))])
        press(page, "Check the rig")
        press(page, "Use this rig")
        wait_for(page, "This rig is in use")
        shoot(card(page, "3. Check the rig"), "set-up-rig")
        page.get_by_label("Rules").select_option("appearance")
        press(page, "Use these rules")
        wait_for(page, "The grades, from the best to the worst")
        follow(page, "Go to Live")
        send_down_the_line(page, folder, shift)
        shoot(page, "live-boards")
        follow(page, "Review")
        shoot(page, "review-boards")
        follow(page, "History")
        page.get_by_text("board-119").first.click()
        shoot(page, "history")
        page.get_by_label("When").select_option(label="This shift")
        expect(page.get_by_text("at any time")).to_be_hidden()
        with page.expect_popup() as opened:
            follow(page, "Report to sign")
        opened.value.set_viewport_size({"width": 1000, "height": 860})
        shoot(opened.value, "report")


def welds(folder: Path) -> None:
    """Follow docs/first-day-parts.md."""

    def take(seeds: range, flaws: tuple[str | None, ...]) -> list[Path]:
        return [
            saved(folder, f"weld-{seed}", generate_weld(seed, flaws[seed % len(flaws)])[0])
            for seed in seeds
        ]

    with station(folder) as page:
        follow(page, "Set-up")
        page.get_by_label("Name of the new model").fill("welds")
        press(page, "Begin")
        add(page, "Good parts", take(range(120), (None,)))
        add(page, "Defective parts", take(range(200, 224), FLAWS))
        shoot(card(page, "2. Collect pictures"), "set-up-pictures")
        press(page, "Train")
        wait_for(page, "What to do next")
        shoot(card(page, "4. Read the conclusion"), "set-up-conclusion")
        press(page, "Put it on the line")
        press(page.get_by_role("dialog"), "Use it")
        follow(page, "Go to Live")
        shift = take(range(1000, 1060), (None,) * 29 + ("crack",))
        send_down_the_line(page, folder, shift + take(range(1060, 1061), ("pore",)))
        shoot(page, "live-parts")
        follow(page, "History")
        page.get_by_text("weld-1049").first.click()
        follow(page, "Correct it in Review")
        shoot(page, "review-parts")
        follow(page, "Models")
        shoot(page, "models")


if __name__ == "__main__":
    steps = {"figures": figures, "boards": boards, "parts": welds}
    for step in sys.argv[1:] or steps:
        with tempfile.TemporaryDirectory() as scratch:
            steps[step](Path(scratch))
