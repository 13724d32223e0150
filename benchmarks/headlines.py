"""Speed against the peers and baselines, in one run and on the same threads."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import timber
from PIL import Image
from sampling import PART_GROUP, sample, some_parts
from timing import HERE, Setting, medians_ms, say

import flawscope
from flawscope import boards, parts
from flawscope.boards.grading.products import Product
from flawscope.boards.options import BoardOptions
from flawscope.core.threads import parallel_map
from flawscope.features import StatisticalFourier

THREADS = (1, 2)


def board_speed(setting: Setting) -> None:
    """A 4 m board, against YOLO26n's forward pass at the working resolution."""
    wood = setting.data / "wood"
    board, file = timber.four_metre_board(wood), setting.scratch / "board.jpg"
    Image.fromarray(board).save(file, quality=92)
    few = timber.some_frames(setting.scratch, wood, 200)
    models = {"net": flawscope.load()}
    models |= {m: boards.train(few, method=m, mm_per_px=timber.SCALE) for m in ("bow", "bow-paper")}
    for threads in THREADS:
        flawscope.set_threads(threads)
        calls: dict[str, Callable[[], object]] = {
            name: partial(model.inspect, board, mm_per_px=timber.BOARD_SCALE)
            for name, model in models.items()
        }
        calls["net from JPEG"] = partial(models["net"].inspect, file, mm_per_px=timber.BOARD_SCALE)
        calls["JPEG decode"] = lambda: Image.open(file).load()
        with setting.peer_passes("YOLO26n", threads) as peer:
            calls |= peer
            ms = dict(zip(calls, medians_ms(*calls.values(), rounds=21), strict=True))
        for name, taken in ms.items():
            ratio = f", {ms['YOLO26n'] / taken:.1f}x YOLO26n" if peer and name in models else ""
            say(f"650x4500 board, {name}, {threads} threads", f"{taken:.1f} ms{ratio}")
        say("  net from JPEG over the decode", f"{ms['net from JPEG'] / ms['JPEG decode']:.1f}")
        say("  bow-paper over bow", f"{ms['bow-paper'] / ms['bow']:.1f}")


def second_thread(setting: Setting) -> None:
    """What it gains on one board, beside what it gains on work that divides perfectly."""
    board, model = timber.four_metre_board(setting.data / "wood"), flawscope.load()
    halves = [np.ascontiguousarray(board[None, :2912, :240])] * 2
    work = {
        "a 4 m board": partial(model.inspect, board, mm_per_px=timber.BOARD_SCALE),
        "two passes of the finder alone": lambda: [*parallel_map(model.detector.finder, halves)],
    }
    ms: dict[str, dict[int, list[float]]] = {name: {1: [], 2: []} for name in work}
    for _, threads, name in product(range(40), THREADS, work):
        flawscope.set_threads(threads)
        ms[name][threads] += medians_ms(work[name], rounds=3)
    for name, taken in ms.items():
        one, two = np.median(taken[1]), np.median(taken[2])
        say(f"{name}, one thread; two", f"{one:.1f}; {two:.1f} ms, {one / two:.2f}x")


def sfd_speed(setting: Setting) -> None:
    """Against the plain way, which the tests also use as their reference."""
    sys.path.append(str(HERE.parent / "tests"))
    from plain_sfd import plain_sfd

    def real(name: str, side: int) -> np.ndarray:
        grey = cv2.imread(str(sample(setting.data / "parts" / name / "val" / "good", 1)[0]), 0)
        return cv2.GaussianBlur(
            cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA), (0, 0), 1
        )

    def clouds(side: int) -> np.ndarray:
        smooth = cv2.GaussianBlur(np.random.default_rng(0).random((side, side)), (0, 0), side / 32)
        return cv2.normalize(smooth, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)

    describe = StatisticalFourier().transform
    pictures = {"solder": real("solder", 128), "casting": real("casting", 512)}
    flawscope.set_threads(1)
    for name, grey in [
        *pictures.items(),
        ("smoothed noise", clouds(128)),
        ("smoothed noise", clouds(512)),
    ]:
        fast, plain = medians_ms(partial(describe, [grey]), partial(plain_sfd, grey), rounds=3)
        say(
            f"SFD, {name}, {len(grey)} px",
            f"{fast:.1f} ms, {plain / fast:.0f}x the plain way ({plain:.0f} ms)",
        )
    taken = []
    for threads in THREADS:
        flawscope.set_threads(threads)
        taken += medians_ms(partial(describe, [pictures["casting"]] * 40), rounds=3)
    say("SFD, two threads over one", f"{taken[0] / taken[1]:.2f}x")


def part_speed(setting: Setting) -> None:
    """From file to verdict, against PatchCore with ResNet-18."""
    for name, defective in (("solder", 0), ("casting", 0), ("casting", 15), ("tile", 0)):
        data = setting.data / "parts" / name
        model = parts.train(some_parts(setting.scratch, data, 100, defective), group=PART_GROUP)
        paths: list[Path] = sorted((data / "val").glob("*/*"))
        for threads in THREADS:
            flawscope.set_threads(threads)
            with setting.peer_passes("PatchCore", threads) as peer:
                by_picture = [
                    medians_ms(partial(model.inspect, path), *peer.values(), rounds=3)
                    for path in paths[:: len(paths) // 30]
                ]
            ours, *theirs = np.median(by_picture, axis=0).tolist()
            against = "".join(f", {ms / ours:.1f}x PatchCore ({ms:.0f} ms)" for ms in theirs)
            say(
                f"auto on {name} with {defective} defective, {threads} threads",
                f"{ours:.1f} ms{against}",
            )


def decision_speed(setting: Setting) -> None:
    """Grading and planning a 6 m board with 50 products, 10 of them of ranged length."""
    frames = timber.whole_frames(setting.data / "wood")[:39]
    result = flawscope.load().inspect(timber.end_to_end(frames)[0], mm_per_px=timber.SCALE)
    rng, products = np.random.default_rng(0), []
    for i, length in enumerate(rng.integers(100, 3000, 50).tolist()):
        grade, longest = (None, "0", "1", "2", "3")[i % 5], length + 300 if i < 10 else None
        products.append(
            Product(str(i), length, length * rng.uniform(1, 2) / (2 + i % 5), grade, longest)
        )
    decisions = BoardOptions().changed(rules="appearance", products=products).decisions
    [taken] = medians_ms(partial(decisions.decide, result), rounds=50)
    say(f"grade and cut, {len(result.defects)} defects", f"{taken:.2f} ms")
