"""The one way a picture of a board becomes a result."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Self, Unpack

import numpy as np

from flawscope.boards.detectors.detector import Detector
from flawscope.boards.detectors.findings import find_defects
from flawscope.boards.detectors.registry import restore_detector
from flawscope.boards.detectors.scale_guess import guess_scale
from flawscope.boards.face_result import DOUBTFUL_SHARE, face_result, no_board_result
from flawscope.boards.frame_gaps import frame_before_a_gap
from flawscope.boards.geometry.board import SEVERAL, FoundBoard, find_boards
from flawscope.boards.geometry.face import Face, straighten
from flawscope.boards.geometry.joining import join_frames
from flawscope.boards.grouping import group_into_boards
from flawscope.boards.options import BoardKeywords, BoardOptions
from flawscope.boards.recipe import BoardRecipe, BoardSummary
from flawscope.boards.sight.unseen import find_unseen
from flawscope.core.conditions import Ranges, measure_conditions
from flawscope.core.errors import FlawscopeError
from flawscope.core.failures import attempt
from flawscope.core.inspector import Inspected, ThresholdChart, Workpiece, inspect_safely
from flawscope.core.pictures import NamedFile, Picture, Source, name_of
from flawscope.core.progress import Progress
from flawscope.core.results import BoardResult, Failure, Job, Result
from flawscope.core.retraining import Lesson, Retrained
from flawscope.core.several_boards import as_one_result
from flawscope.io.images import read_picture
from flawscope.io.modelfile import ModelFile

SHIPPED = Path(__file__).with_name("timber.flaw")

_LOOSE_FRAME = "This is only one frame of a face, as another frame could not be read."


@dataclass(frozen=True)
class BoardInspector:
    """A model that finds defects on boards. It implements `Inspector`."""

    job: ClassVar[Job] = "boards"
    examples: ClassVar[Mapping[str, bytes]] = {}

    detector: Detector
    threshold: float
    bit_depth: int | None = None
    recipe: BoardRecipe = field(default_factory=BoardRecipe, repr=False)
    summary: BoardSummary = field(default_factory=BoardSummary, repr=False)
    usual: Ranges = field(default_factory=dict, repr=False)
    digest: str = ""

    @property
    def kinds(self) -> list[str]:
        """The kinds of defect that it finds."""
        return self.detector.kinds

    def inspect(self, source: Source, **keywords: Unpack[BoardKeywords]) -> BoardResult:
        """Find the defects in a file, an RGB or grey array, or a PIL image.

        `mm_per_px` is one number, or two for x and y. For square pixels `board_width`, in mm, does
        instead. With either, all is measured, `rules` give a grade and `products` a cut plan.
        The other keywords are `min_score`, `length_axis`, `bit_depth` and `saw`.
        A picture that cannot be read raises `PictureError`.
        """
        options = BoardOptions().changed(**keywords)
        result = self.inspect_face(source, options)
        return options.decisions.decide(result) if options.decisions else result

    def inspect_all(self, source: Source, **keywords: Unpack[BoardKeywords]) -> list[BoardResult]:
        """Like `inspect`, with a result for each board. A picture with none gives one too."""
        options = BoardOptions().changed(**keywords)
        results = self.inspect_faces(source, options)
        decisions = options.decisions
        return decisions.keep_to_order(decisions.apply(results)) if decisions else results

    def inspect_face(self, source: Source, options: BoardOptions) -> BoardResult:
        """Like `inspect_faces`, for a picture that should show one board."""
        return as_one_result(self.inspect_faces(source, options), [SEVERAL])

    def inspect_faces(self, source: Source, options: BoardOptions) -> list[BoardResult]:
        """Find and measure the defects on each board. Grading needs all faces, so it comes after."""
        min_score, kinds = self.min_score(options), self.kinds
        picture = self.read(source, options)
        boards = find_boards(
            picture,
            mm_per_px=options.mm_per_px,
            board_width=options.board_width,
            length_axis=options.length_axis,
        )
        results = []
        for number, board in enumerate(boards, 1):
            face = self.straighten(picture, board)
            found = find_defects(
                self.detector, face, board, picture.size, DOUBTFUL_SHARE * min_score
            )
            result = face_result(
                picture,
                board,
                found,
                min_score=min_score,
                kinds=kinds,
                unseen=find_unseen(
                    picture, board, face, [d for d in found if d.score >= min_score]
                ),
                conditions=measure_conditions(face.pixels),
            )
            results.append(replace(result, board_number=number, boards_in_picture=len(boards)))
        return results or [
            no_board_result(picture, min_score=min_score, kinds=kinds, mm_per_px=options.mm_per_px)
        ]

    def read(self, source: Source, options: BoardOptions) -> Picture:
        """Read a picture as this model takes it."""
        return read_picture(source, bit_depth=options.depth_or(self.bit_depth))

    def straighten(self, picture: Picture, board: FoundBoard) -> Face:
        """Make the working image that the detector is shown."""
        scale = board.mm_per_px or guess_scale(self.detector, picture, board.location)
        return straighten(picture, board.location, scale)

    def min_score(self, options: BoardOptions) -> float:
        """The score from which defects are reported."""
        return self.threshold if options.min_score is None else options.min_score

    def joins(self, options: BoardOptions) -> bool:
        return bool(options.join or options.faces)

    def group(self, files: Sequence[NamedFile], options: BoardOptions) -> list[Workpiece]:
        return group_into_boards(files, join=options.join, faces=options.faces)

    def inspect_workpiece(self, workpiece: Workpiece, options: BoardOptions) -> list[Inspected]:
        faces = [self._inspect_frames(frames, options) for frames in workpiece.faces]
        if len(faces) > 1:  # which board on one face is which on another cannot be told
            faces = list(map(_with_boards_as_one, faces))
        inspected = [one for face in faces for one in face]
        results = [_as_face_of(workpiece, result) for result, _ in inspected]
        if options.decisions:
            results = options.decisions.apply(results)
        return [
            Inspected(result, picture)
            for result, (_, picture) in zip(results, inspected, strict=True)
        ]

    def _inspect_frames(self, frames: list[NamedFile], options: BoardOptions) -> list[Inspected]:
        """A result for each board in the joined frames, or for each frame if some cannot be read."""
        if len(frames) == 1:
            return self._inspect_safely(frames[0], options)
        read = [attempt(frame.name, partial(self.read, frame, options)) for frame in frames]
        pictures = [picture for picture in read if isinstance(picture, Picture)]
        if len(pictures) < len(frames):
            apart = [_with_boards_as_one(self._inspect_safely(frame, options)) for frame in frames]
            return [_as_incomplete(inspected, _LOOSE_FRAME) for [inspected] in apart]
        joined = attempt(
            frames[0].name, partial(join_frames, pictures, options.mm_per_px, options.length_axis)
        )
        if isinstance(joined, Failure):
            return [Inspected(replace(joined, bit_depth=pictures[0].bit_depth), pictures[0])]
        whole, axis = joined
        boards = self._inspect_safely(whole, replace(options, length_axis=axis))
        if last := frame_before_a_gap(whole.frames):
            return [_as_incomplete(one, f"The frame after {last} is missing.") for one in boards]
        return boards

    def _inspect_safely(self, source: Source, options: BoardOptions) -> list[Inspected]:
        return inspect_safely(
            name_of(source),
            partial(self.read, source, options),
            partial(self.inspect_faces, options=options),
        )

    def check(self, options: BoardOptions) -> None:
        if options.rules:
            options.rules.check(self.kinds)

    def warm_up(self, options: BoardOptions) -> None:
        plank = np.random.default_rng(0).integers(170, 190, (300, 200), np.uint8)
        [(result, _), *_] = self._inspect_safely(np.pad(plank, ((0, 0), (20, 20))), options)
        if options.decisions and isinstance(result, BoardResult):
            options.decisions.decide(result)

    def threshold_chart(self, recent: Sequence[Result], options: BoardOptions) -> ThresholdChart:
        faces = [result for result in recent if isinstance(result, BoardResult)]
        scores = [defect.score for face in faces for defect in (*face.defects, *face.doubtful)]
        return ThresholdChart(self.min_score(options), scores={"recent defects": scores})

    def with_thresholds(self, wanted: ThresholdChart, options: BoardOptions) -> Self:
        if options.min_score is not None:
            raise FlawscopeError("the threshold is fixed by `min_score`")
        if wanted.review_above is None or not 0 < wanted.review_above < 1:
            raise FlawscopeError("the threshold must be between 0 and 1")
        return replace(self, threshold=wanted.review_above, digest="")

    def retrain(self, lesson: Lesson, progress: Progress) -> Retrained:
        from flawscope.boards.training.retraining import retrain

        return retrain(self, lesson, progress)

    def describe(self) -> dict[str, object]:
        """Say what it finds and how it was trained."""
        settings, training = self._settings(), asdict(self.recipe) | asdict(self.summary)
        return settings | {name: fact for name, fact in training.items() if name not in settings}

    def _settings(self) -> dict[str, object]:
        return {
            "job": self.job,
            "method": self.detector.method,
            "kinds": self.kinds,
            "threshold": self.threshold,
            "bit_depth": self.bit_depth,
            "usual": self.usual,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.flaw` file."""
        training = {"recipe": asdict(self.recipe), "summary": asdict(self.summary)}
        file = ModelFile(self._settings() | training)
        self.detector.store(file)
        file.save(Path(path))

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        """Give the model that `save` wrote."""
        return cls(
            restore_detector(file),
            file.setting("threshold", float),
            file.setting("bit_depth", int | None),
            file.setting("recipe", BoardRecipe),
            file.setting("summary", BoardSummary),
            file.setting("usual", Ranges),
            file.digest,
        )


def _as_face_of(board: Workpiece, result: Result) -> BoardResult | Failure:
    assert isinstance(result, BoardResult | Failure)
    if board.name is None:
        return result
    if isinstance(result, Failure):
        return replace(result, board_id=board.name)
    name = board.name if result.boards_in_picture == 1 else f"{board.name}#{result.board_number}"
    return replace(result, board_id=name, faces=len(board.faces))


def _with_boards_as_one(face: list[Inspected]) -> list[Inspected]:
    boards = [r for r, _ in face if isinstance(r, BoardResult) and r.boards_in_picture > 1]
    return [Inspected(as_one_result(boards, [SEVERAL]), face[0].picture)] if boards else face


def _as_incomplete(inspected: Inspected, why: str) -> Inspected:
    """Some frames are not the face, so they must not pass for a measured board."""
    result, picture = inspected
    if isinstance(result, BoardResult):
        messages = [*result.messages, why]
        result = replace(result, outcome="not_judged", board=None, messages=messages)
    return Inspected(result, picture)
