"""Every command with its start-up and peak memory, at the usual size and at ten times that."""

import shutil
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import timber
from PIL import Image
from sampling import PART_GROUP, sample, some_parts
from timing import Setting, command, medians_ms, say

import flawscope
from flawscope.batch.helper_processes import with_helpers
from flawscope.batch.run import run_batch
from flawscope.boards.options import BoardOptions
from flawscope.core.threads import parallel_map


def board_commands(setting: Setting) -> None:
    """Inspecting, deciding, evaluating and training."""
    scratch, wood = setting.scratch, setting.data / "wood"
    scale, out = ("--mm-per-px", timber.SCALE_TEXT), ("--out", scratch / "out")
    say("--help", command("--help", rounds=5))
    board = timber.four_metre_board(wood)
    for metres in (4, 40):
        Image.fromarray(np.tile(board, (metres // 4, 1, 1))).save(scratch / "board.jpg", quality=92)
        inspect = ("boards", "inspect", scratch / "board.jpg", "--mm-per-px", "0.258,0.888")
        say(f"boards inspect, one {metres} m board", command(*inspect, rounds=5))
        say("  with --out", command(*inspect, *out, rounds=3))
    (scratch / "p.csv").write_text("name,length_mm,price\nblock,40,1\nrail,100,4\n")
    for count in (1000, 10_000):
        folder = _repeated(scratch / f"frames{count}", sample(wood / "images" / "val", 885), count)
        report = scratch / f"report{count}"
        say(
            f"boards inspect --out, {count} frames",
            command("boards", "inspect", folder, *scale, "--out", report),
        )
        say("  its report", f"{(report / 'report.html').stat().st_size / 1e6:.1f} MB")
        if browser := shutil.which("chromium"):
            say("  opening it", f"{_seconds_to_open(report / 'report.html', browser):.2f} s")
        say(
            "  boards grade --out",
            command("boards", "grade", report, "--rules", "appearance", *out),
        )
        say(
            "  boards cut --out",
            command("boards", "cut", report, "--products", scratch / "p.csv", *out),
        )
    say("boards evaluate --out, 885 frames", command("boards", "evaluate", wood, *scale, *out))
    few = timber.some_frames(scratch, wood, 200)
    for name, data, method in (
        ("200", few, "bow"),
        ("4347", wood, "bow"),
        ("200", few, "bow-paper"),
    ):
        train = ("boards", "train", data, *scale, "--method", method, "--out", scratch / "m.flaw")
        say(f"boards train --method {method}, {name} frames", command(*train))
    train = ("boards", "train", few, *scale, "--minutes", 0.25, "--out", scratch / "m.flaw")
    say("boards train --minutes 0.25, 200 frames", command(*train))


def part_commands(setting: Setting) -> None:
    """Training each method, inspecting, evaluating, comparing and exporting."""
    scratch, casting = setting.scratch, setting.data / "parts" / "casting"
    model, group, out = scratch / "m.flaw", ("--group", PART_GROUP), ("--out", scratch / "parts")
    one = sample(casting / "val" / "defective", 1)[0]
    for method in ("sgf", "spec", "sfd-paper", "sfd", "patch", "auto"):
        counts = (100, 15) if method in ("patch", "auto") else (150, 50)
        train = (
            "parts",
            "train",
            some_parts(scratch, casting, *counts),
            *group,
            "--method",
            method,
        )
        say(
            f"parts train --method {method}, {sum(counts)} of 512 px",
            command(*train, "--out", model),
        )
        say("  its model", f"{model.stat().st_size / 1e6:.1f} MB")
        say(
            "  parts inspect, one picture",
            command("parts", "inspect", one, "--model", model, rounds=3),
        )
    say(
        "  parts inspect --out, 400 pictures",
        command("parts", "inspect", casting / "val", "--model", model, *out),
    )
    say(
        "  parts evaluate --out, 400 pictures",
        command("parts", "evaluate", casting, "--model", model, *out),
    )
    solder = some_parts(scratch, setting.data / "parts" / "solder", 100, 20)
    say("parts compare, 120 of 60 px", command("parts", "compare", solder, *group, *out))
    cv2.imwrite(
        str(scratch / "noise.png"),
        np.random.default_rng(0).integers(0, 256, (2048, 2048), np.uint8),
    )
    say(
        "parts features, noise of 2048 px",
        command("parts", "features", scratch / "noise.png", "--out", scratch / "f.csv"),
    )


def many_parts(setting: Setting) -> None:
    """Training on 5,000 pictures: the castings, shifted a little each time."""
    folder, good = (
        setting.scratch / "many" / "good",
        sample(setting.data / "parts/casting/train/good", 155),
    )
    folder.mkdir(parents=True)
    for i in range(5000):
        pixels = np.roll(cv2.imread(str(good[i % 155]), 0), divmod(i // 155, 6), (0, 1))
        cv2.imwrite(str(folder / f"{i}.jpg"), pixels)
    model = setting.scratch / "many.flaw"
    say("parts train, 5000 of 512 px", command("parts", "train", folder.parent, "--out", model))
    say("  its model", f"{model.stat().st_size / 1e6:.1f} MB")


def helper_processes(setting: Setting) -> None:
    """A batch of small frames on threads alone, and with the helper processes."""
    files = sample(setting.data / "wood" / "images" / "val", 885)
    paths = sorted(_repeated(setting.scratch / "frames", files, 5000).iterdir())
    batch = partial(run_batch, flawscope.load(), BoardOptions(mm_per_px=timber.SCALE), paths)
    calls = (partial(batch, executor=executor) for executor in (parallel_map, with_helpers))
    alone, helped = medians_ms(*calls, rounds=1)
    say("5000 frames, threads alone", f"{alone / 1000:.1f} s")
    say("  with helper processes", f"{helped / 1000:.1f} s, {alone / helped:.1f}x")


def _seconds_to_open(report: Path, browser: str) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate("document.body.offsetHeight")  # which waits for the layout
        return time.perf_counter() - started


def _repeated(folder: Path, files: list[Path], count: int) -> Path:
    folder.mkdir()
    for i in range(count):
        shutil.copyfile(files[i % len(files)], folder / f"{i}.jpg")
    return folder
