"""How well a part's flaws are outlined: real ones on tiles, and drawn ones of a known size."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from sampling import PART_GROUP, folder_of, sample
from timing import Setting, say

from flawscope import parts
from flawscope.core.arrays import Array, Pixels
from flawscope.core.boxes import iou
from flawscope.core.outlines import bounds
from flawscope.core.results import Region
from flawscope.io.images import read_picture, to_grey

SETS = ("tile", "casting", "screw", "photovoltaic")
KINDS = ("speck", "scratch", "stain")
LENGTHS_PX = (8, 12, 16, 24, 32, 48, 64)
_LEAST_IOU = 0.25
_TOLERANCE = 0.25
_TOO_SMALL = 0.6
"""Of the true length."""
_CONTRAST_GREY_LEVELS = (45, 110)


@dataclass(frozen=True)
class Drawn:
    """A good picture with a flaw drawn on it, and the flaw's rim at half its depth."""

    pixels: Pixels
    rim: Array
    kind: str


def draw_flaw(rng: np.random.Generator, pixels: Pixels, kind: str, length_px: int) -> Drawn:
    """Draw a dark or light flaw anywhere in the middle of the picture, across edges and all."""
    height, width = pixels.shape[:2]
    x, y = (rng.uniform(0.2, 0.8, 2) * (width, height)).astype(int).tolist()
    angle, shape = rng.uniform(0, 180), np.zeros((height, width), np.uint8)
    if kind == "scratch":
        headings = np.radians(angle) + np.cumsum(rng.normal(0, 0.25, 6))
        line = np.cumsum([(0, 0), *np.column_stack([np.cos(headings), np.sin(headings)])], axis=0)
        line = (line - line.mean(axis=0)) * length_px / len(headings) + (x, y)
        cv2.polylines(shape, [line.round().astype(np.int32)], False, 1, int(rng.integers(1, 3)))
    else:
        sides = (length_px - 1, (length_px - 1) * rng.uniform(0.6, 1))
        cv2.ellipse(shape, ((x, y), sides, angle), 1, cv2.FILLED)
    softness_px = length_px / 8 if kind == "stain" else 0.6
    depth = cv2.GaussianBlur(shape.astype(np.float32), (0, 0), softness_px)
    depth /= depth.max()

    contrast, under = rng.uniform(*_CONTRAST_GREY_LEVELS), pixels[shape > 0].mean()
    sign = rng.choice([sign for sign in (-1, 1) if 0 < under + sign * contrast < 255])
    flawed = np.clip(pixels + sign * contrast * depth, 0, 255).astype(np.uint8)
    corners = np.argwhere(depth >= 0.5)[:, None, ::-1] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    rim = cv2.convexHull(corners.reshape(-1, 2))[:, 0]
    return Drawn(flawed, rim, kind)


def draw_cracked_pore(rng: np.random.Generator, pixels: Pixels, length_px: int) -> Drawn:
    """Draw a strong pore on a long, faint crack: the flaw that is likeliest to be sized small."""
    crack = draw_flaw(rng, pixels, "scratch", length_px)
    change = crack.pixels.astype(np.float32) - pixels
    y, x = rng.choice(np.argwhere(np.abs(change) > 0.7 * np.abs(change).max())).tolist()
    faint = change * np.float32(rng.uniform(0.25, 0.5))
    cv2.circle(faint, (x, y), 4, 90 * float(np.sign(change[y, x])), cv2.FILLED)
    flawed = np.clip(pixels + cv2.GaussianBlur(faint, (0, 0), 0.5), 0, 255).astype(np.uint8)
    return Drawn(flawed, crack.rim, "cracked pore")


def drawn_flaws(files: list[Path], rounds: int) -> Iterator[Drawn]:
    """Every kind at every length, so many times over."""
    rng = np.random.default_rng(0)
    for _, length_px in product(range(rounds), LENGTHS_PX):
        pixels = to_grey(read_picture(files[rng.integers(len(files))]).pixels)
        for kind in KINDS:
            yield draw_flaw(rng, pixels, kind, length_px)
        yield draw_cracked_pore(rng, pixels, 60 + length_px)


def all_checks(setting: Setting) -> None:
    """From 100 good pictures of each set."""
    for name in SETS:
        data = setting.data / "parts" / name
        good = folder_of(setting.scratch, {"good": sample(data / "train" / "good", 100)})
        model = parts.train(good, group=None if name == "screw" else PART_GROUP)
        if (data / "masks").exists():
            real_flaws(model, data, setting.split)
        sizes(model, name, sorted((data / setting.split / "good").iterdir()), setting.count(6))


def real_flaws(model: parts.PartInspector, data: Path, split: str) -> None:
    """Whether the first region is where the mask is, in the defective pictures that are caught."""
    met = []
    for file in sorted((data / split / "defective").iterdir()):
        mask = to_grey(read_picture(data / "masks" / f"{file.stem}.png").pixels) > 127
        result = model.inspect(file)
        if result.verdict != "pass" and mask.any():
            x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
            first = np.array([region.box for region in result.regions[:1]]).reshape(-1, 4)
            met.append((iou(first, np.array([[x, y, x + width, y + height]])) >= _LEAST_IOU).any())
    say(f"{data.name}, first region meets the mask at IoU {_LEAST_IOU}", _share(met))


def sizes(model: parts.PartInspector, name: str, files: list[Path], rounds: int) -> None:
    """Of the drawn flaws that are caught, how many are sized well, and how many far too small."""
    right, too_small = defaultdict(list), defaultdict(list)
    for drawn in drawn_flaws(files, rounds):
        result = model.inspect(drawn.pixels)
        if result.outcome in ("pass", "not_judged"):
            continue
        found = [region for region in result.regions if _meets(region, drawn)]
        reported = [_sides(np.array(region.outline)) for region in found]
        true = _sides(drawn.rim)
        errors = [abs(sides.sum() / true.sum() - 1) for sides in reported]
        right[drawn.kind].append(len(found) == 1 and errors[0] <= _TOLERANCE)
        are_short = [sides.max() < _TOO_SMALL * true.max() for sides in reported]
        too_small[drawn.kind].append(0 < sum(are_short) == len(found))
    for kind in sorted(right):
        say(
            f"{name}, {kind}: sized within {_TOLERANCE:.0%}; far too short",
            f"{_share(right[kind])}; {_share(too_small[kind])}",
        )


def _meets(region: Region, drawn: Drawn) -> bool:
    return bool(iou(np.array([region.box]), bounds(drawn.rim[None])).any())


def _sides(outline: Array) -> Array:
    return np.array(cv2.minAreaRect(outline.astype(np.float32))[1])


def _share(truths: list[bool]) -> str:
    return f"{sum(truths)} of {len(truths)}"
