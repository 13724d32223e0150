"""Training a model of parts again: its first pictures, and the corrections besides."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flawscope.core.comparing import Compared, Mistakes, added_up, recommend
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress
from flawscope.core.results import DEFECTIVE, GOOD, PartResult
from flawscope.core.retraining import CorrectedPicture, Lesson, Retrained, first_folder
from flawscope.io.parts_data import Sample, class_name, read_parts
from flawscope.parts.deciding.thresholds import Thresholds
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
    before, after = _mistakes_of_both(old, new, to_compare, recipe.bit_depth, progress)
    comparison = _comparison(before, after, has_good=has_good)
    comparison.append(("Pictures learned from", _learned_from(old), _learned_from(new)))
    if old.thresholds and new.thresholds:
        comparison += _in_training(old.thresholds, new.thresholds)
        then, now = old.thresholds.escaped, new.thresholds.escaped
        if then.total and (now.value or 0) > (then.value or 0):
            warnings.append(
                f"In its own training, {now.hits} of {now.total} defective pictures passed the new "
                f"model. The one in use passes {then.hits} of its {then.total}."
            )
    return Retrained(recommend(before, after), comparison, warnings, old.digest)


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


def _mistakes_of_both(
    old: PartInspector,
    new: PartInspector,
    samples: Sequence[Sample],
    bit_depth: int | None,
    progress: Progress,
) -> tuple[list[Mistakes], list[Mistakes]]:
    """On the pictures that neither has learned from, and that at least one could judge."""
    both = [evaluate_samples(model, samples, bit_depth, progress) for model in (old, new)]
    seen = {path for evaluation in both for path in evaluation.seen_in_training}
    of_old, of_new = ({sample.path: result for sample, result in one.judged} for one in both)
    fair = [
        sample
        for sample in samples
        if str(sample.path) not in seen and (sample.path in of_old or sample.path in of_new)
    ]
    return (
        [_mistakes(sample.label, of_old.get(sample.path)) for sample in fair],
        [_mistakes(sample.label, of_new.get(sample.path)) for sample in fair],
    )


def _mistakes(label: str, result: PartResult | None) -> Mistakes:
    """A part that was not judged has no result. It does not pass."""
    passed = result is not None and result.outcome == "pass"
    if label == GOOD:
        return Mistakes(flaws=0, missed=0, false_alarms=not passed, misnamed=0)
    is_named = label == DEFECTIVE or (result is not None and result.label == label)
    return Mistakes(flaws=1, missed=passed, false_alarms=0, misnamed=not (passed or is_named))


def _comparison(old: list[Mistakes], new: list[Mistakes], *, has_good: bool) -> list[Compared]:
    before, after = added_up(old), added_up(new)
    good, defective = len(old) - before.flaws, before.flaws
    rows = [
        ("Defective parts that passed", before.missed, after.missed, defective * has_good),
        ("Good parts that did not pass", before.false_alarms, after.false_alarms, good),
        ("Flaws given a wrong name", before.misnamed, after.misnamed, defective),
    ]
    return [(name, f"{a} of {total}", f"{b} of {total}") for name, a, b, total in rows if total]


def _in_training(old: Thresholds, new: Thresholds) -> list[Compared]:
    """Each model's own cross-validation, which has many more pictures than were held out."""
    rates = [
        ("In its training: defective parts that passed", old.escaped, new.escaped),
        ("In its training: good parts that did not pass", old.held_back, new.held_back),
    ]
    rows = [(name, f"{a.hits} of {a.total}", f"{b.hits} of {b.total}") for name, a, b in rates]
    then, now = (f"{one.review_above:.3g}; {one.fail_above:.3g}" for one in (old, new))
    return [*rows, ("Thresholds for review; for failing", then, now)]


def _learned_from(model: PartInspector) -> str:
    return ", ".join(
        f"{count} {label.replace('_', ' ')}" for label, count in model.summary.pictures.items()
    )
