"""Training a model of parts again: its first pictures, and the corrections besides."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress
from flawscope.core.retraining import CorrectedPicture, Lesson, Retrained, first_folder
from flawscope.io.parts_data import Sample, class_name, read_parts
from flawscope.parts.evaluation.evaluate import evaluate_samples
from flawscope.parts.inspector import PartInspector
from flawscope.parts.recipe import PartRecipe
from flawscope.parts.training.train import learn
from flawscope.parts.training.training_set import read_training_split


def retrain(old: PartInspector, lesson: Lesson, progress: Progress) -> Retrained:
    """Corrections are mostly hard cases, so what the model first learned from is kept."""
    recipe = replace(old.recipe, bit_depth=_one_bit_depth(old, lesson))
    folder, warnings = first_folder(recipe)
    to_learn, to_compare = _first_pictures(folder, recipe, lesson) if folder else ([], [])
    has_good = old.thresholds is not None
    to_learn += [_sample(picture, has_good=has_good) for picture in lesson.to_learn]
    to_compare += [_sample(picture, has_good=has_good) for picture in lesson.held_out]

    new = learn(to_learn, recipe, lesson.backbone, progress)
    if has_good and new.thresholds is None:
        raise FlawscopeError(" ".join(["There is no good part to learn from.", *warnings]))
    new.save(lesson.out)
    before, after = (_figures(m, to_compare, recipe.bit_depth, progress) for m in (old, new))
    return Retrained(before, after, warnings)


def _one_bit_depth(model: PartInspector, lesson: Lesson) -> int | None:
    every = [model.bit_depth, *(one.result.bit_depth for one in lesson.corrections)]
    depths = sorted({depth for depth in every if depth})
    if len(depths) > 1:
        raise FlawscopeError(
            f"the pictures were read with a `bit_depth` of {depths[0]} and of {depths[-1]}, "
            "and one model can learn from only one"
        )
    return depths[0] if depths else None


def _first_pictures(
    folder: Path, recipe: PartRecipe, lesson: Lesson
) -> tuple[list[Sample], list[Sample]]:
    """The folder's training and test pictures, without those that have been corrected since."""
    train = read_training_split(folder, recipe)
    test: list[Sample] = []
    with suppress(FlawscopeError):  # it need not have a usable test split
        learned = {sample.path for sample in train}
        test = [s for s in read_parts(folder, "val", good=recipe.good) if s.path not in learned]
    return lesson.not_corrected(train), lesson.not_corrected(test)


def _sample(picture: CorrectedPicture, *, has_good: bool) -> Sample:
    assert picture.label
    name = "/".join(["corrections", *picture.path.parts[-2:]])
    return Sample(picture.path, name, class_name(picture.label) if has_good else picture.label)


def _figures(
    model: PartInspector, samples: Sequence[Sample], bit_depth: int | None, progress: Progress
) -> dict[str, str]:
    figures = {}
    evaluation = evaluate_samples(model, samples, bit_depth, progress)
    if evaluation.judged:
        figures["held-out pictures"] = str(len(evaluation.judged))
        figures |= {name: str(rate) for name, rate in evaluation.rates.items()}
    counts = model.summary.pictures.items()
    figures["pictures learned from"] = ", ".join(f"{count} {label}" for label, count in counts)
    for name, fact in model.describe().items():
        if name.startswith("held_out") and fact:
            figures[f"in training, {name}"] = str(fact)
    return figures
