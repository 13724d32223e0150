"""Whether parts are judged as well on a running line as in one still minute."""

import time
from pathlib import Path

import cv2
import numpy as np
from sampling import PART_GROUP, some_parts
from timing import Setting, say
from trials import share

from flawscope import parts
from flawscope.core.arrays import Array, Pixels
from flawscope.core.curves import auroc
from flawscope.core.results import PartResult
from flawscope.io.images import read_picture

SETS = ("solder", "casting", "tile", "screw", "photovoltaic")


def jostled(pixels: Pixels, seed: int) -> Pixels:
    """Light within 15%, a shift within 3% and a turn within 4 degrees."""
    rng = np.random.default_rng(seed)
    height, width = pixels.shape[:2]
    move = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-4, 4), 1)
    move[:, 2] += rng.uniform(-0.03, 0.03, 2) * (width, height)
    moved = cv2.warpAffine(pixels, move, (width, height), borderMode=cv2.BORDER_REFLECT_101)
    return cv2.convertScaleAbs(moved, alpha=rng.uniform(0.85, 1.15))


def still_and_jostled(setting: Setting, method: str = "auto") -> None:
    """From 100 good pictures as they are, on `val` as it is and jostled."""
    for name in SETS:
        data = setting.data / "parts" / name
        few = some_parts(setting.scratch, data, 100, 0)
        started = time.perf_counter()
        model = parts.train(few, method=method, group=PART_GROUP if name != "screw" else None)
        say(f"{name}, training", f"{time.perf_counter() - started:.1f} s")
        report(model, *(sorted((data / "val" / kind).iterdir()) for kind in ("good", "defective")))


def thorough(setting: Setting) -> None:
    """The same with the method `thorough`."""
    still_and_jostled(setting, "thorough")


def report(model: parts.PartInspector, good: list[Path], defective: list[Path]) -> None:
    """A picture that is not judged does not pass, so it counts as the worst in the AUROC."""
    pictures = [read_picture(path).pixels for path in good + defective]
    for how in ("still", "jostled"):
        shown = (
            pictures
            if how == "still"
            else map(jostled, pictures, range(len(pictures)), strict=True)
        )
        results = [model.inspect(pixels) for pixels in shown]
        of_good, of_defective = results[: len(good)], results[len(good) :]
        say(f"  {how}, AUROC", f"{auroc(_scores(of_good), _scores(of_defective)):.3f}")
        for kind, some, outcomes in (
            ("good", of_good, ("fail", "not_judged", "review")),
            ("defective", of_defective, ("pass", "not_judged")),
        ):
            shares = (f"{o} {share(one.outcome == o for one in some)}" for o in outcomes)
            say(f"    {kind}", "; ".join(shares))


def _scores(results: list[PartResult]) -> Array:
    return np.array([1e9 if result.score is None else result.score for result in results])
