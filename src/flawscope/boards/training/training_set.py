"""A data set made ready for any method: the kinds to learn, and boards held out from learning."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flawscope.boards.evaluation.specimens import Specimen, read_specimens
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.recipe import BoardRecipe
from flawscope.boards.training.base_review import BaseReview, found_besides, review_base
from flawscope.boards.training.crops import crop_folders
from flawscope.boards.training.examples import Example, make_example
from flawscope.boards.training.painting.paint import PAINTED_FORMS
from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.failures import attempt_each
from flawscope.core.folds import assign_folds, copies, link
from flawscope.core.patterns import captures, group_names, original_name
from flawscope.core.progress import Progress
from flawscope.core.results import BoardResult
from flawscope.core.seen import digests_of
from flawscope.io.derived import holds_drawings
from flawscope.io.images import bit_depth_of, read_picture
from flawscope.io.labels.dataset import NoLabels, read_dataset
from flawscope.io.labels.marks import Mark
from flawscope.io.zipped import unpacked

MIN_DEFECTS = 10

_FEWEST_OF_A_KIND, _ALWAYS_ENOUGH = 3, 25
_RAREST_KIND = 200
"""Between those two counts, a kind is learned if one label in so many is of it."""
_MOST_DETAIL_BYTES = 3e9


@dataclass(frozen=True)
class TrainingSet:
    """What a method learns from, and what the threshold is then chosen on."""

    kinds: list[str]
    examples: list[Example]
    held_out: list[Specimen]
    bit_depth: int | None
    fingerprint: str
    notes: list[str]
    base_review: BaseReview | None = None
    seen: frozenset[str] = frozenset()
    """Short digests of its pictures, the held-out ones too."""


class _Prepared(NamedTuple):
    specimen: Specimen
    example: Example
    digest: bytes
    base_result: BoardResult | None


def folders_of_crops(data: Path) -> dict[str, Path]:
    """The folders of crops by kind. Labelled boards are no crops, whatever their folders' names."""
    by_kind = crop_folders(unpacked(data))
    try:
        if by_kind:
            read_dataset(data, "train")
    except NoLabels:
        return {kind: folder for kind, folder in by_kind.items() if not holds_drawings(folder)}
    return {}


def read_training_split(data: Path, recipe: BoardRecipe) -> tuple[list[Specimen], list[str]]:
    """Read the `train` split of `data`, and say why any pictures had to be left out."""
    specimens, unreadable = read_specimens(data, "train", recipe.options)
    if recipe.group:
        captures([specimen.path for specimen in specimens], recipe.group, setting="group")
    return specimens, unreadable


def prepare(
    specimens: Sequence[Specimen],
    recipe: BoardRecipe,
    *,
    base: BoardInspector | None = None,
    unreadable: Sequence[str] = (),
    progress: Progress,
) -> TrainingSet:
    """Read the pictures, and hold out whole groups of them. All of a `base`'s kinds are kept."""
    counts = Counter(mark.kind for specimen in specimens for mark in specimen.labelled.marks)
    kinds = _kinds_to_learn(counts, known=base.kinds if base else [])
    unlabelled_kinds = [kind for kind in kinds if not counts[kind]]
    if recipe.method == "net" and not base:
        kinds = sorted({*kinds, *PAINTED_FORMS})
    bit_depth = recipe.bit_depth or bit_depth_of(specimen.path for specimen in specimens)
    # Only the network looks closer than the working scale.
    room = _MOST_DETAIL_BYTES if recipe.method == "net" else 0

    def prepare_one(specimen: Specimen) -> _Prepared:
        marks, options = specimen.labelled.marks, specimen.options
        picture = read_picture(specimen.path, bit_depth=options.depth_or(bit_depth))
        base_result = base.inspect_face(picture, options) if base else None
        if base_result and not specimen.is_correction:
            marks = marks + found_besides(marks, base_result, counts)
        corrected, scale, _ = options.corrected(picture)
        avoided = [Mark("", region.box) for region in specimen.labelled.ignored]
        if options.rig:
            marks, avoided = (options.rig.map_marks(some, picture) for some in (marks, avoided))
        example = make_example(
            corrected, marks, kinds, scale=scale, length_axis=options.length_axis, avoided=avoided
        )
        if example is None:
            raise PictureError(f"{specimen.path} has crowd or difficult regions all along it")
        return _Prepared(specimen, example, picture.digest(), base_result)

    def within_room(prepared: _Prepared) -> _Prepared:
        nonlocal room
        room -= prepared.example.pixels.nbytes
        if room > 0:
            return prepared
        return prepared._replace(example=prepared.example.without_detail())

    ready, causes = attempt_each(
        prepare_one, specimens, "Reading boards", progress, keep=within_room
    )
    causes = [*unreadable, *causes]
    if not ready:
        raise FlawscopeError(f"no training picture could be read: {causes[0]}")
    held = _hold_out(ready, kinds, recipe.group)

    notes = [f"Left out: {cause}" for cause in causes]
    notes += [f"Too rare to learn: {k} (labels: {n})" for k, n in counts.items() if k not in kinds]
    if unlabelled_kinds and not all(specimen.is_correction for specimen in specimens):
        notes.append(
            f"Not labelled, so kept as the base model finds them: {', '.join(unlabelled_kinds)}"
        )
    judged = [(one.specimen.labelled, one.base_result) for one in ready if one.base_result]
    return TrainingSet(
        kinds,
        [prepared.example for prepared, out in zip(ready, held, strict=True) if not out],
        [prepared.specimen for prepared, out in zip(ready, held, strict=True) if out],
        bit_depth,
        _fingerprint(ready, kinds, held),
        notes + _notes_on_pictures(ready),
        review_base(judged, kinds) if base else None,
        frozenset().union(*(digests_of(one.specimen.path, one.digest) for one in ready)),
    )


def _kinds_to_learn(counts: Counter[str], *, known: Sequence[str]) -> list[str]:
    enough = max(_FEWEST_OF_A_KIND, min(_ALWAYS_ENOUGH, counts.total() / _RAREST_KIND))
    kinds = sorted({kind for kind, count in counts.items() if count >= enough}.union(known))
    if sum(counts[kind] for kind in kinds) < MIN_DEFECTS:
        raise FlawscopeError(
            f"there are too few labelled defects to learn from: label at least {MIN_DEFECTS}, "
            f"and at least {_FEWEST_OF_A_KIND} of a kind (there are {counts.total()})"
        )
    return kinds


def _hold_out(ready: Sequence[_Prepared], kinds: list[str], group: str | None) -> Array:
    """Choose a fifth of the pictures, or a tenth of over 1,000, with some labels among them."""
    has_labels = np.array(
        [any(mark.kind in kinds for mark in one.specimen.labelled.marks) for one in ready]
    )
    paths = [one.specimen.path for one in ready]
    originals = [original_name(path) or path for path in paths]
    groups = link([one.digest for one in ready], group_names(paths, group), originals)
    folds = assign_folds(groups, has_labels, 10 if len(ready) > 1000 else 5)
    if len(np.unique(folds[has_labels])) < 2:
        raise FlawscopeError(
            "all the labelled defects are on one board or in one `group`; label at least two, "
            "so that the threshold can be chosen on boards that were not learned from"
        )
    return folds == folds[has_labels].min()


def _notes_on_pictures(ready: Sequence[_Prepared]) -> list[str]:
    alike = copies([one.specimen.path for one in ready], [one.digest for one in ready])
    notes = [f"Exact copies: {', '.join(names)}" for names in alike]
    if unlabelled := sum(not one.specimen.labelled.has_label_file for one in ready):
        notes.append(f"{unlabelled} pictures have no label file and were taken as clear wood")
    if cut := sum(bool(one.specimen.labelled.ignored) for one in ready):
        notes.append(f"{cut} pictures were cut short, to leave out crowd or difficult regions")
    return notes


def _fingerprint(ready: Sequence[_Prepared], kinds: list[str], held: Array) -> str:
    pictures = [
        (
            digest,
            specimen.options.mm_per_px,
            example.boxes.round(2).tolist(),
            example.kinds.tolist(),
        )
        for specimen, example, digest, _ in ready
    ]
    return hashlib.sha256(repr((pictures, kinds, held.tolist())).encode()).hexdigest()
