"""Whether what is neither clear wood nor one of the labelled kinds is passed as clear."""

from functools import partial
from pathlib import Path

import flaw_painters
import numpy as np
import timber
from sheets import save_failures
from shots import Alteration, altered
from timing import Setting, say
from trials import Trial, commonest, inspected, overlaps, share

from flawscope.boards import BoardInspector
from flawscope.core.boxes import intersections
from flawscope.core.results import Box

_FRAMES = 100
_BEHIND = {
    "lit": flaw_painters.LIT,
    "dark": flaw_painters.DARK,
    "coloured": flaw_painters.COLOURED,
}
FLAWS: dict[str, Alteration] = {
    **{
        f"a {name} hole of {mm} mm": partial(flaw_painters.hole, diameter_mm=mm, behind=behind)
        for name, behind in _BEHIND.items()
        for mm in (25, 50)
    },
    "bark on the edge": flaw_painters.bark,
    "rot": flaw_painters.rot,
    "worm holes": flaw_painters.worm_holes,
    "a split": flaw_painters.split,
}


def all_checks(setting: Setting) -> None:
    """Painted flaws, and real blue stain."""
    model = setting.timber_model()
    _painted(setting, model)
    wood, more = setting.data / "wood", setting.data / "wood-more"
    if setting.split == "val":
        _blue_stain(setting, model, "val", [(wood, "val")])
    _blue_stain(setting, model, "frames seen in training", [(wood, "train"), (more, "train")])


def _painted(setting: Setting, model: BoardInspector) -> None:
    """Only frames that stay clear untouched are painted, lest a false finding hide a miss."""
    untouched = inspected(model, timber.shots(setting, setting.count(_FRAMES), timber.is_clear))
    say("frames with no label, untouched", "stay clear; not judged; frames given each kind")
    say("  all", _figures(untouched))
    save_failures(setting, "not clear untouched", (t for t in untouched if not t.called_clear))
    clear = [trial.shot for trial in untouched if trial.called_clear]
    for name, painter in FLAWS.items():
        trials = inspected(model, altered(clear, painter))
        say(f"  the clear ones, with {name}", _figures(trials))
        save_failures(setting, f"clear with {name}", (t for t in trials if t.called_clear))


def _figures(trials: list[Trial]) -> str:
    kinds = (kind for trial in trials for kind in sorted({d.kind for d in trial.defects}))
    clear, refused = share(t.called_clear for t in trials), share(t.not_judged for t in trials)
    return f"{clear}; {refused}; {commonest(kinds)}"


def _blue_stain(
    setting: Setting, model: BoardInspector, name: str, sets: list[tuple[Path, str]]
) -> None:
    items = (item for data, split in sets for item in timber.labelled(data, split))
    stained = (item for item in items if any(mark.kind == "blue_stain" for mark in item.marks))
    trials = inspected(model, map(timber.read_shot, stained))
    found = share(found for trial in trials for found in _stains_found(trial))
    clear = share(trial.called_clear for trial in trials)
    say(f"blue stain found, on {name}", f"{found}; frames called clear {clear}")
    missed = (trial for trial in trials if not all(_stains_found(trial)))
    save_failures(setting, f"blue stain missed on {name}", missed)


def _stains_found(trial: Trial) -> list[bool]:
    """For each label, whether findings of `stain` or `other` cover a quarter of its box."""
    found = [defect.box for defect in trial.defects if defect.kind in ("stain", "other")]
    labels = [mark.box for mark in trial.shot.marks if mark.kind == "blue_stain"]
    return [overlaps(box, found, intersections).sum() > _area(box) / 4 for box in labels]


def _area(box: Box) -> float:
    return float(np.prod(np.subtract(box[2:], box[:2])))
