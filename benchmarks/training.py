"""What training the timber network gains and loses."""

from pathlib import Path
from unittest.mock import patch

import markings
import numpy as np
import spoilers
import timber
from PIL import Image
from shots import Shot
from timing import Setting, say

import flawscope
from flawscope import boards
from flawscope.boards import BoardInspector
from flawscope.io.images import read_picture

_SCRATCH_MINUTES = 15


def fine_tuning(setting: Setting) -> None:
    """The shipped model, fine-tuned by default on 20 frames: as they are, and spoiled."""
    wood = setting.data / "wood"
    few = timber.some_frames(setting.scratch, wood, 20)
    tests = {
        "val": wood,
        "spoiled val": _spoiled(wood / "images" / "val", wood, setting.scratch / "val"),
    }
    _report("before", flawscope.load(), tests)
    _report("after 20 frames", boards.train(few, mm_per_px=timber.SCALE), {"val": wood})
    spoiled = _spoiled(few / "images", wood, setting.scratch / "few")
    _report("after 20 spoiled frames", boards.train(spoiled, mm_per_px=timber.SCALE), tests)


def optimisers(setting: Setting) -> None:
    """Muon against AdamW on the convolutions, from scratch for the same time on one thread."""
    import torch

    from flawscope.boards.training.net import loop

    flawscope.set_threads(1)
    tests = {"wood-more": setting.data / "wood-more", "val": setting.data / "wood"}
    for optimiser in (loop.Muon, torch.optim.AdamW):
        with patch.object(loop, "Muon", optimiser):
            model = boards.train(
                setting.data / "wood",
                from_scratch=True,
                minutes=_SCRATCH_MINUTES,
                mm_per_px=timber.SCALE,
                group=timber.RUN_GROUP,
            )
        say(f"{optimiser.__name__}, held-out precision", model.summary.held_out_precision)
        say(f"{optimiser.__name__}, held-out recall", model.summary.held_out_recall)
        _report(optimiser.__name__, model, tests)


def _report(name: str, model: BoardInspector, tests: dict[str, Path]) -> None:
    for test, data in tests.items():
        measures = boards.evaluate(model, data, mm_per_px=timber.SCALE).measures
        knots = measures["knots"]
        figures = [f"{key} {knots[key]:.3f}" for key in ("precision", "recall", "f1", "ap50")]
        say(f"{name}, on {test}", f"{', '.join(figures)}, mAP50 {measures['map50']:.3f}")


def _spoiled(images: Path, wood: Path, root: Path) -> Path:
    """The same frames as a poor camera sees rough wood: saw-marked, blurred and washed out."""
    root.mkdir()
    (root / "data.yaml").write_bytes((wood / "data.yaml").read_bytes())
    for file in sorted(images.iterdir()):
        rng = np.random.default_rng(int(file.stem))
        shot = Shot(file.stem, read_picture(file).pixels, timber.SCALE)
        shot = markings.saw_marks(shot, rng, contrast=0.25)
        shot = spoilers.out_of_focus(shot, rng, disc_mm=2.75)
        shot = spoilers.noisy(spoilers.hazy(shot, rng, veil=0.25), rng, deviation=4)
        Image.fromarray(shot.pixels).save(root / file.name, quality=95)
        [labels] = wood.glob(f"labels/*/{file.stem}.txt")
        (root / labels.name).write_bytes(labels.read_bytes())
    return root
