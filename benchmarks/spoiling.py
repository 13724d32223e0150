"""Whether a poor picture or a marked board is ever passed as clear, or refused without need."""

import re
from collections import Counter
from functools import partial

import markings
import millimetres
import spoilers
import timber
from sheets import save_failures
from shots import Alteration, Shot, altered, diameter_mm
from timing import Setting, say
from trials import Trial, inspected, matches, share

from flawscope.boards import BoardInspector
from flawscope.core.results import Box, is_knot
from flawscope.io.labels.marks import Mark

_FRAMES, _CLEAR_FRAMES, _FRAMES_TO_JUDGE = 70, 70, 200
_LEAST_KNOT_MM = 10
_SAW_MARKS = partial(markings.saw_marks, contrast=0.2)

SPOILINGS: dict[str, Alteration] = {
    "raw Bayer": spoilers.raw_bayer,
    "out of focus by 3 mm": partial(spoilers.out_of_focus, disc_mm=3),
    "out of focus by 12 mm": partial(spoilers.out_of_focus, disc_mm=12),
    "one side out of focus by 12 mm": partial(spoilers.one_side_blurred, disc_mm=12),
    "half in shadow, 40% as bright": partial(spoilers.half_in_shadow, light=0.4),
    "half in deep shadow, 12% as bright": partial(spoilers.half_in_shadow, light=0.12),
    "saw marks of 20% contrast": _SAW_MARKS,
    "saw marks of 40% contrast": partial(markings.saw_marks, contrast=0.4),
    "moving 6 mm along": partial(spoilers.motion, along_mm=6),
    "moving 30 mm along": partial(spoilers.motion, along_mm=30),
    "moving 4 mm across": partial(spoilers.motion, across_mm=4),
    "moving 15 mm across": partial(spoilers.motion, across_mm=15),
    "overexposed 1.6 times": partial(spoilers.overexposed, gain=1.6),
    "overexposed 3 times": partial(spoilers.overexposed, gain=3),
    "a patch of sheen": partial(spoilers.glare, levels=70),
    "a patch of glare": partial(spoilers.glare, levels=220),
    "underexposed to 25%": partial(spoilers.underexposed, gain=0.25),
    "underexposed to 6%": partial(spoilers.underexposed, gain=0.06),
    "noise of 15 levels": partial(spoilers.noisy, deviation=15),
    "noise of 45 levels": partial(spoilers.noisy, deviation=45),
    "haze of 50%": partial(spoilers.hazy, veil=0.5),
    "haze of 85%": partial(spoilers.hazy, veil=0.85),
    "a dirty window": partial(spoilers.dirty_window, veil=0.85),
    "JPEG at quality 15": partial(spoilers.jpeg, quality=15),
    "JPEG at quality 3": partial(spoilers.jpeg, quality=3),
    "1.5 mm a pixel": partial(spoilers.coarse, mm_per_px=1.5),
    "4 mm a pixel": partial(spoilers.coarse, mm_per_px=4),
    "enlarged from 2 mm a pixel": partial(spoilers.enlarged, mm_per_px=2),
    "enlarged from 5 mm a pixel": partial(spoilers.enlarged, mm_per_px=5),
    "4 mm of rows black": partial(spoilers.dropped_rows, band_mm=4),
    "30 mm of rows black": partial(spoilers.dropped_rows, band_mm=30),
    "30 mm of rows repeated": partial(spoilers.dropped_rows, band_mm=30, repeated=True),
    "flickering light": partial(spoilers.flicker, depth=0.4),
    "a blue cast": partial(spoilers.tinted, gains=(0.65, 0.95, 1.6)),
}
MARKINGS: dict[str, Alteration] = {
    "pencil": markings.pencil,
    "a stamp": markings.stamp,
    "saw marks": _SAW_MARKS,
}


def all_checks(setting: Setting) -> None:
    """Spoiled pictures, needless refusals, harmless marks, and wrong millimetres."""
    model = setting.timber_model()
    knotty = timber.shots(setting, setting.count(_FRAMES), _large_knots)
    _knots_called_clear(setting, model, knotty)
    _refusals(setting, model)
    _marks_taken_for_knots(setting, model)
    _knots_under_marks(setting, model, knotty)
    millimetres.check(setting, model)


def _knots_called_clear(setting: Setting, model: BoardInspector, knotty: list[Shot]) -> None:
    say(f"frames with a knot of {_LEAST_KNOT_MM} mm or more", "called clear; not judged")
    for name, spoiling in ({"unspoiled": _unaltered} | SPOILINGS).items():
        trials = inspected(model, altered(knotty, spoiling))
        clear = share(trial.called_clear for trial in trials)
        say(f"  {name}", f"{clear}; {share(trial.not_judged for trial in trials)}")
        save_failures(setting, f"called clear, {name}", (t for t in trials if t.called_clear))


def _refusals(setting: Setting, model: BoardInspector) -> None:
    shots = timber.shots(setting, setting.count(_FRAMES_TO_JUDGE))
    for name, alteration in (("unspoiled", _unaltered), ("saw-marked", _SAW_MARKS)):
        trials = inspected(model, altered(shots, alteration))
        say(f"{name} frames not judged", share(trial.not_judged for trial in trials))
        refused = [trial for trial in trials if trial.not_judged]
        for message, count in Counter(map(_why_refused, refused)).most_common(3):
            print(f"  {count} times: {message}")
        save_failures(setting, f"not judged, {name}", refused)


def _marks_taken_for_knots(setting: Setting, model: BoardInspector) -> None:
    unlabelled = timber.shots(setting, setting.count(_CLEAR_FRAMES), timber.is_clear)
    clear = [trial.shot for trial in inspected(model, unlabelled) if trial.called_clear]
    say("frames that are clear by labels and model", "get a knot; stay clear")
    for name, marking in MARKINGS.items():
        trials = inspected(model, altered(clear, marking))
        stay = share(trial.called_clear for trial in trials)
        say(f"  with {name}", f"{share(trial.knots for trial in trials)}; {stay}")
        save_failures(setting, f"not clear with {name}", (t for t in trials if not t.called_clear))


def _knots_under_marks(setting: Setting, model: BoardInspector, knotty: list[Shot]) -> None:
    say("each frame's largest knot", "found")
    for name, marking in ({"nothing": _unaltered} | MARKINGS).items():
        trials = inspected(model, altered(knotty, marking))
        say(f"  under {name}", share(map(_found_largest_knot, trials)))
        missed = (trial for trial in trials if not _found_largest_knot(trial))
        save_failures(setting, f"knot missed under {name}", missed)


def _unaltered(shot: Shot, _: object) -> Shot:
    return shot


def _large_knots(marks: list[Mark]) -> list[Box]:
    knots = [mark.box for mark in marks if is_knot(mark.kind)]
    return [box for box in knots if diameter_mm(box, timber.SCALE) >= _LEAST_KNOT_MM]


def _found_largest_knot(trial: Trial) -> bool:
    largest = max(_large_knots(trial.shot.marks), key=lambda box: diameter_mm(box, timber.SCALE))
    return matches(largest, [knot.box for knot in trial.knots])


def _why_refused(trial: Trial) -> str:
    """Without its numbers, so that like messages are counted together."""
    return re.sub(r"\d+(\.\d+)?", "N", " ".join(trial.results[0].messages))
