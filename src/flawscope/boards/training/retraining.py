"""Training a model of boards again: its first pictures, and the corrections besides."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from flawscope.boards.evaluation.matching import USUAL, match
from flawscope.boards.evaluation.specimens import Specimen, inspect_unseen, read_specimens
from flawscope.boards.following.follower import is_built
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.boards.recipe import BoardRecipe
from flawscope.boards.rig import Camera, Rig
from flawscope.boards.training.train import learn, require_extras
from flawscope.boards.training.training_set import folders_of_crops, prepare, read_training_split
from flawscope.core.comparing import Compared, Mistakes, Recommendation, added_up, recommend
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress
from flawscope.core.results import BoardResult
from flawscope.core.retraining import CorrectedPicture, Lesson, Retrained, first_folder
from flawscope.io.labels.marks import Labelled, Mark


def retrain(old: BoardInspector, lesson: Lesson, progress: Progress) -> Retrained:
    """Fine-tune a network if PyTorch is there, and otherwise train a bag of words."""
    recipe = replace(old.recipe, from_scratch=False, minutes=lesson.minutes)
    if recipe.method == "net" and not all(map(find_spec, ("torch", "onnxscript"))):
        recipe = replace(recipe, method="bow")
    require_extras(recipe.method)
    base = old if recipe.method == "net" else None

    folder, warnings = first_folder(recipe)
    if folder and folders_of_crops(folder):
        folder = None
        warnings.append("Crops cannot be mixed with boards, so only the corrections were learned.")
    to_learn, to_compare = _first_pictures(folder, recipe, lesson) if folder else ([], [])
    rig = lesson.options.rig if isinstance(lesson.options, BoardOptions) else None
    to_learn += [_specimen(picture, rig) for picture in lesson.to_learn]
    to_compare += [_specimen(picture, rig) for picture in lesson.held_out]

    boards = prepare(to_learn, recipe, base=base, progress=progress)
    credit = None if base else old.summary.credit
    new = learn(boards, recipe, base=base, credit=credit, progress=progress)
    new.save(lesson.out)
    seen = {*old.summary.seen, *new.summary.seen}
    of_old, of_new = (_mistakes(model, to_compare, seen, progress) for model in (old, new))
    before = [mistakes for path, mistakes in of_old.items() if path in of_new]
    after = [of_new[path] for path in of_old if path in of_new]
    recommendation = recommend(before, after)
    if lost := [kind.replace("_", " ") for kind in old.kinds if kind not in new.kinds]:
        why = f"The new model does not look for: {', '.join(lost)}."
        if recipe.method != old.recipe.method:
            why += " Without the 'train' extra, only a simpler model can be trained."
        recommendation = Recommendation("keep", "Keep the model in use", why)
    learned = f"those, and then {new.summary.pictures}" if base else str(new.summary.pictures)
    comparison = [
        *_comparison(before, after),
        ("Pictures learned from", str(old.summary.pictures), learned),
        ("Threshold", f"{old.threshold:g}", f"{new.threshold:g}"),
    ]
    return Retrained(recommendation, comparison, warnings, old.digest)


def _first_pictures(
    folder: Path, recipe: BoardRecipe, lesson: Lesson
) -> tuple[list[Specimen], list[Specimen]]:
    """The folder's training and test pictures, without those that have been corrected since."""
    train, _ = read_training_split(folder, recipe)
    test: list[Specimen] = []
    with suppress(FlawscopeError):  # it need not have a usable test split
        learned = {specimen.path for specimen in train}
        test = [
            s for s in read_specimens(folder, "val", recipe.options)[0] if s.path not in learned
        ]
    return lesson.not_corrected(train), lesson.not_corrected(test)


def _specimen(picture: CorrectedPicture, rig: Rig | None) -> Specimen:
    """A correction is read, rectified and scaled as it was when it was inspected."""
    result = picture.result
    assert isinstance(result, BoardResult)
    if rig and not _is_the_cameras_own(result, rig.camera):
        rig = None
    options = BoardOptions(
        rig=rig,
        mm_per_px=None if rig and rig.camera.mm_per_px else result.mm_per_px,
        length_axis=result.board.length_axis if result.board else None,
        bit_depth=result.bit_depth,
    )
    labelled = Labelled(picture.path, [Mark(*defect) for defect in picture.defects])
    return Specimen(labelled, options, is_correction=True)


def _is_the_cameras_own(result: BoardResult, camera: Camera) -> bool:
    """Whether a result's picture is as this camera gives them.

    One that was built from an area camera's frames has been corrected already. One of another size
    or scale is from before the rig was set up.
    """
    if is_built(result.image) and not camera.travel_axis:
        return False
    return camera.takes(result.size) and camera.mm_per_px in (None, result.mm_per_px)


def _mistakes(
    model: BoardInspector, specimens: Sequence[Specimen], seen: set[str], progress: Progress
) -> dict[Path, Mistakes]:
    """For each picture that could be read and was not learned from."""
    judged, _, _ = inspect_unseen(model, specimens, seen, progress)
    mistakes = {}
    for labelled, result in judged:
        matching = match([(labelled, result)], lambda kind: True, USUAL)
        reported = zip(matching.found.kinds, matching.partner, matching.scores, strict=True)
        mistakes[labelled.path] = Mistakes(
            flaws=len(matching.labels.kinds),
            missed=int(matching.missed(model.threshold).sum()),
            false_alarms=int(matching.false_alarms(model.threshold).sum()),
            misnamed=sum(
                kind != matching.labels.kinds[partner]
                for kind, partner, score in reported
                if partner >= 0 and score >= model.threshold
            ),
        )
    return mistakes


def _comparison(old: list[Mistakes], new: list[Mistakes]) -> list[Compared]:
    before, after = added_up(old), added_up(new)
    rows = [
        (
            "Defects missed",
            f"{before.missed} of {before.flaws}",
            f"{after.missed} of {after.flaws}",
        ),
        ("Sound wood taken for a defect", str(before.false_alarms), str(after.false_alarms)),
        ("Defects given a wrong kind", str(before.misnamed), str(after.misnamed)),
    ]
    return rows if old else []
