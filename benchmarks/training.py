"""What training the timber network gains and loses."""

from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import timber
from timing import Setting, say

import flawscope
from flawscope import boards
from flawscope.boards import BoardInspector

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
        rng, pixels = np.random.default_rng(int(file.stem)), cv2.imread(str(file))
        y, x = np.indices(pixels.shape[:2])
        arcs = y + 0.0006 * (x - rng.uniform(0, 600)) ** 2
        in_a_mark = np.sin(arcs * 2 * np.pi / rng.uniform(7, 11)) > 0.2
        marked = pixels * np.where(in_a_mark, 0.75, 1)[..., None]
        blurred = cv2.GaussianBlur(marked, (0, 0), 2.5, sigmaY=1)
        washed_out = 268 * (blurred / 255) ** 0.6 - 25 + rng.normal(0, 4, pixels.shape)
        cv2.imwrite(str(root / file.name), washed_out.clip(0, 255).astype(np.uint8))
        [labels] = wood.glob(f"labels/*/{file.stem}.txt")
        (root / labels.name).write_bytes(labels.read_bytes())
    return root
