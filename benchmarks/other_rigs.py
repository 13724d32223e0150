"""The timber model on cameras and wood that it never learned from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sheets import save_failures
from shots import Shot, diameter_mm
from timing import Setting, say
from trials import Trial, commonest, filled, inspected, mask_iou, matches, overlaps, share

from flawscope.boards import BoardInspector
from flawscope.core.boxes import intersections
from flawscope.core.results import Box, Defect, is_knot
from flawscope.io.images import read_picture
from flawscope.io.labels.marks import Mark

_WEBCAM_MM_PER_PX = {"top": 0.4, "under": 0.3}
_OULU_MM_PER_PX = 0.45
_RIGHT_OUTLINE = 0.9
_LEAST_MARKED_MM = 12


@dataclass(frozen=True)
class _Marked:
    """A webcam picture's trial, beside its marks."""

    trial: Trial
    right_outlines: list[bool]
    """For each of the trial's results."""
    unsure: list[Box]

    def found(self, *kinds: str) -> list[bool]:
        """For each mark of these kinds, whether a knot or a hole was found there."""
        boxes = [defect.box for defect in self.trial.defects if _is_knot_or_hole(defect)]
        return [matches(mark.box, boxes) for mark in self.trial.shot.marks if mark.kind in kinds]

    @property
    def unmarked(self) -> list[Defect]:
        """The findings that are large enough to have been marked, but were not."""
        shot = self.trial.shot
        return [
            defect
            for defect in self.trial.defects
            if diameter_mm(defect.box, shot.scale) >= _LEAST_MARKED_MM
            and not matches(defect.box, [mark.box for mark in shot.marks])
            and not matches(defect.box, self.unsure)
            and not _mostly_inside(defect.box, self.unsure)
        ]

    @property
    def graded_from_wrong_outline(self) -> bool:
        pairs = zip(self.trial.results, self.right_outlines, strict=True)
        return any(result.outcome == "graded" and not right for result, right in pairs)


def all_checks(setting: Setting) -> None:
    """Every picture of both sets."""
    model = setting.timber_model()
    _webcam(setting, model)
    _oulu(setting, model)


def _webcam(setting: Setting, model: BoardInspector) -> None:
    folder = setting.data / "wood-webcam"
    lines = (folder / "marks.jsonl").read_text().splitlines()
    pictures = [_inspect_marked(model, folder, json.loads(line)) for line in lines]
    for side in _WEBCAM_MM_PER_PX:
        own = (picture for picture in pictures if picture.trial.shot.name.startswith(side))
        say(f"webcam, outlines right, {side}", share(any(p.right_outlines) for p in own))
    for name, kinds in (("knots and holes", ("knot", "hole")), ("of them holes", ("hole",))):
        say(f"webcam, found, {name}", share(found for p in pictures for found in p.found(*kinds)))
    unmarked = [defect for picture in pictures for defect in picture.unmarked]
    say(
        f"webcam, false knots and holes of {_LEAST_MARKED_MM} mm or more",
        f"{sum(map(_is_knot_or_hole, unmarked))} in {len(pictures)} pictures",
    )
    others = (defect.kind for defect in unmarked if not _is_knot_or_hole(defect))
    say("  findings of other kinds, which have no marks", commonest(others))
    say("webcam, graded from a wrong outline", share(p.graded_from_wrong_outline for p in pictures))
    knotty = [picture.trial for picture in pictures if picture.trial.shot.marks]
    say("webcam, called clear with a marked knot or hole", share(t.called_clear for t in knotty))
    say("webcam, graded", share(picture.trial.graded for picture in pictures))

    failures = {
        "outline wrong": [p.trial for p in pictures if not any(p.right_outlines)],
        "knot or hole missed": [p.trial for p in pictures if not all(p.found("knot", "hole"))],
        "false findings": [p.trial for p in pictures if p.unmarked],
        "graded from a wrong outline": [p.trial for p in pictures if p.graded_from_wrong_outline],
        "called clear": [trial for trial in knotty if trial.called_clear],
        "not graded": [p.trial for p in pictures if not p.trial.graded],
    }
    for name, trials in failures.items():
        save_failures(setting, f"webcam, {name}", trials)


def _inspect_marked(model: BoardInspector, folder: Path, entry: dict[str, Any]) -> _Marked:
    side = entry["name"].split("_")[0]
    marks = [Mark(kind, tuple(box)) for kind in ("knot", "hole") for box in entry[f"{kind}s"]]
    shot = _read(folder / side / entry["name"], _WEBCAM_MM_PER_PX[side], marks)
    [trial] = inspected(model, [shot])
    board = filled(entry["board"], shot.size)
    right = [
        result.board is not None
        and mask_iou(filled(result.board.outline, shot.size), board) >= _RIGHT_OUTLINE
        for result in trial.results
    ]
    return _Marked(trial, right, entry["unsure"])


def _oulu(setting: Setting, model: BoardInspector) -> None:
    """The crops have a class each and no boxes, so a finding counts wherever it is."""

    def crops(name: str) -> list[Trial]:
        files = sorted((setting.data / "wood-oulu-crops" / name).iterdir())
        return inspected(model, (_read(file, _OULU_MM_PER_PX, []) for file in files))

    knots, strips, sound = crops("knot"), crops("strip"), crops("sound")
    say("Oulu, knots found as knots", share(trial.knots for trial in knots))
    say("Oulu, strips found as anything", share(trial.defects for trial in strips))
    say(
        "  as a crack or pith",
        share(any(d.kind in ("crack", "pith") for d in trial.defects) for trial in strips),
    )
    say("Oulu, false on sound wood", share(trial.defects for trial in sound))
    save_failures(setting, "Oulu, knot missed", (trial for trial in knots if not trial.knots))
    save_failures(setting, "Oulu, strip missed", (trial for trial in strips if not trial.defects))
    save_failures(setting, "Oulu, false on sound", (trial for trial in sound if trial.defects))


def _read(file: Path, mm_per_px: float, marks: list[Mark]) -> Shot:
    return Shot(file.stem, read_picture(file).pixels, (mm_per_px, mm_per_px), marks)


def _is_knot_or_hole(defect: Defect) -> bool:
    return is_knot(defect.kind) or defect.kind == "hole"


def _mostly_inside(box: Box, others: list[Box]) -> bool:
    x0, y0, x1, y1 = box
    return bool((overlaps(box, others, intersections) > (x1 - x0) * (y1 - y0) / 2).any())
