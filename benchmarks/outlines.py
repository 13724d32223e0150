"""How well the outlines of defects follow the publisher's masks."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import timber
import yaml
from PIL import Image
from sheets import GREEN, RED, captioned, corners, draw_outline, save_failures, save_sheet
from shots import Shot, diameter_mm
from timing import Setting, say
from trials import SAME_PLACE, Trial, filled, inspected, mask_iou, overlaps, share

from flawscope.boards import BoardInspector
from flawscope.core.arrays import Array, Pixels
from flawscope.core.results import Defect, Outline, is_knot
from flawscope.io.labels.marks import Mark

_KNOTTY_FRAMES, _CRACKED_FRAMES = 800, 150
_LONG_CRACK_MM, _BESIDE_CRACK_MM = 100, 3
_TILE = 260


@dataclass(frozen=True)
class _Masks:
    """The publisher's masks, in which a pixel is its class's number plus one."""

    setting: Setting
    values: dict[str, int]

    def of(self, shot: Shot, mark: Mark) -> Array:
        """Which pixels belong to one label."""
        file = self.setting.data / "wood-masks" / self.setting.split / f"{shot.name}.png"
        x0, y0, x1, y1 = map(round, mark.box)
        mask = np.zeros(shot.size[::-1], bool)
        mask[y0:y1, x0:x1] = np.asarray(Image.open(file))[y0:y1, x0:x1] == self.values[mark.kind]
        return mask


@dataclass(frozen=True)
class _Knot:
    """A knot that was found where one is labelled."""

    shot: Shot
    mark: Mark
    found: Defect
    iou: float


def all_checks(setting: Setting) -> None:
    """Knots' rims, and long cracks' lengths."""
    names = yaml.safe_load((setting.data / "wood" / "data.yaml").read_text())["names"]
    masks = _Masks(setting, {kind: number + 1 for number, kind in names.items()})
    model = setting.timber_model()
    _knots(setting, model, masks)
    _cracks(setting, model, masks)


def _knots(setting: Setting, model: BoardInspector, masks: _Masks) -> None:
    shots = timber.shots(setting, setting.count(_KNOTTY_FRAMES), _knot_marks, whole=False)
    knots = [knot for trial in inspected(model, shots) for knot in _found_knots(trial, masks)]
    large = [knot for knot in knots if diameter_mm(knot.mark.box, timber.SCALE) >= 10]
    for name, some in (("knots' outlines against the masks", knots), ("  from 10 mm", large)):
        median = np.median([knot.iou for knot in some]) if some else np.nan
        say(name, f"median IoU {median:.3f}, of {len(some)} found")
    say("  with no outline, so taken as an ellipse", share(not k.found.outline for k in knots))
    worst = sorted(knots, key=lambda knot: knot.iou)
    for name, some in (("any", knots), ("large", large), ("worst", worst)):
        save_sheet(setting, f"knot outlines, {name}", (_close_up(knot, masks) for knot in some))


def _knot_marks(marks: list[Mark]) -> list[Mark]:
    return [mark for mark in marks if is_knot(mark.kind)]


def _found_knots(trial: Trial, masks: _Masks) -> Iterator[_Knot]:
    shot = trial.shot
    for mark in _knot_marks(shot.marks):
        ious = overlaps(mark.box, [knot.box for knot in trial.knots])
        if ious.max(initial=0) >= SAME_PLACE:
            found = trial.knots[ious.argmax()]
            iou = mask_iou(filled(_rim(found), shot.size), masks.of(shot, mark))
            yield _Knot(shot, mark, found, iou)


def _rim(knot: Defect) -> Outline:
    """Its outline, or else the ellipse in its box."""
    x0, y0, x1, y1 = knot.box
    return knot.outline or [
        (x0 + (x1 - x0) * (1 + np.cos(angle)) / 2, y0 + (y1 - y0) * (1 + np.sin(angle)) / 2)
        for angle in np.linspace(0, 2 * np.pi, 32, endpoint=False)
    ]


def _close_up(knot: _Knot, masks: _Masks) -> Pixels:
    """The knot enlarged, with its mask in green and its outline in red."""
    shot, box = knot.shot, np.reshape(knot.mark.box, (2, 2))
    side_mm = 1.5 * max((box[1] - box[0]) * shot.scale) + 6
    zoom = np.array(shot.scale) * _TILE / side_mm
    shift = _TILE / 2 - box.mean(axis=0) * zoom
    # OpenCV counts from the middle of the first pixel, and outlines from its corner.
    enlarge = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])
    pixels = cv2.warpAffine(shot.pixels, enlarge, (_TILE, _TILE), flags=cv2.INTER_CUBIC)
    mask = cv2.warpAffine(np.float32(masks.of(shot, knot.mark)), enlarge, (_TILE, _TILE))
    rims, _ = cv2.findContours(np.uint8(mask > 0.5), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(pixels, rims, -1, GREEN)
    draw_outline(pixels, _rim(knot.found) * zoom + shift, RED)
    size = diameter_mm(knot.mark.box, shot.scale)
    return captioned(pixels, f"{shot.name}: {knot.mark.kind} of {size:.0f} mm, IoU {knot.iou:.2f}")


def _cracks(setting: Setting, model: BoardInspector, masks: _Masks) -> None:
    shots = timber.shots(setting, setting.count(_CRACKED_FRAMES), _long_cracks, whole=False)
    covered, short = [], []
    for trial in inspected(model, shots):
        own = [
            _rows_covered(trial, masks.of(trial.shot, m)) for m in _long_cracks(trial.shot.marks)
        ]
        covered += own
        if any(rows.mean() < 0.9 for rows in own):
            short.append(trial)
    say(
        f"length covered, of cracks over {_LONG_CRACK_MM} mm",
        f"{np.concatenate(covered).mean():.1%}, of {len(covered)} cracks",
    )
    say("  missed altogether", share(not rows.any() for rows in covered))
    save_failures(setting, "long cracks cut short", short)


def _long_cracks(marks: list[Mark]) -> list[Mark]:
    cracks = [mark for mark in marks if mark.kind == "crack"]
    return [m for m in cracks if (m.box[3] - m.box[1]) * timber.SCALE[1] > _LONG_CRACK_MM]


def _rows_covered(trial: Trial, crack: Array) -> Array:
    """For each row of a crack's mask, whether a crack was found on it or just beside it."""
    found = np.zeros(crack.shape, np.uint8)
    for defect in trial.defects:
        if defect.kind == "crack":
            # Rim and all, since a hairline's outline may hold no whole pixel.
            cv2.fillPoly(found, [np.int32(defect.outline or corners(defect.box))], 1)
    reach = round(_BESIDE_CRACK_MM / trial.shot.scale[0])
    near = cv2.dilate(found, np.ones((1, 2 * reach + 1), np.uint8)) > 0
    return (near & crack).any(axis=1)[crack.any(axis=1)]
