"""The one way a picture of a board becomes a result."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Self, Unpack

import numpy as np

from flawscope.boards.correcting import try_threshold
from flawscope.boards.detectors.detector import Detector
from flawscope.boards.detectors.findings import find_defects
from flawscope.boards.detectors.registry import restore_detector
from flawscope.boards.detectors.scale_guess import guess_scale
from flawscope.boards.face_result import DOUBTFUL_SHARE, face_result, no_board_result
from flawscope.boards.geometry.board import SEVERAL, FoundBoard, find_boards
from flawscope.boards.geometry.face import Face, straighten
from flawscope.boards.geometry.scale import WORKING_MM
from flawscope.boards.grouping import group_into_boards
from flawscope.boards.options import BoardKeywords, BoardOptions
from flawscope.boards.recipe import BoardRecipe, BoardSummary
from flawscope.boards.sight.unseen import find_unseen
from flawscope.boards.workpieces import Workpieces
from flawscope.core.conditions import Ranges, measure_conditions
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.failures import attempt
from flawscope.core.frames import Follower, Passage
from flawscope.core.inspector import Inspected, ThresholdChart, Trial, Workpiece, inspect_safely
from flawscope.core.pictures import NamedFile, Picture, Source, name_of
from flawscope.core.progress import Progress
from flawscope.core.results import BoardResult, Failure, Job, Result
from flawscope.core.retraining import Lesson, Retrained
from flawscope.core.several_boards import as_one_result
from flawscope.core.threads import one_blas_thread
from flawscope.io.folders import is_video
from flawscope.io.images import read_picture
from flawscope.io.modelfile import ModelFile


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
        instead, as does a `rig`. Then all is measured, `rules` give a grade and `products` a cut
        plan. The other keywords are `min_score`, `length_axis`, `bit_depth` and `saw`.
        A picture that cannot be read raises `PictureError`.
        """
        if _names_a_video(source):
            raise PictureError(f"{source!s} is a video; give it to inspect_video or inspect_all")
        options = BoardOptions().changed(**keywords)
        result = self.inspect_face(source, options)
        return options.decisions.decide(result) if options.decisions else result

    def inspect_all(self, source: Source, **keywords: Unpack[BoardKeywords]) -> list[BoardResult]:
        """Like `inspect`, with a result for each board. A picture with none gives one too.

        The path of a video gives all that `inspect_video` does.
        """
        if _names_a_video(source):
            return list(self.inspect_video(name_of(source), **keywords))
        options = BoardOptions().changed(**keywords)
        results = self.inspect_faces(source, options)
        decisions = options.decisions
        return decisions.keep_to_order(decisions.apply(results)) if decisions else results

    def inspect_video(
        self,
        path: str | os.PathLike[str],
        *,
        line_scan: bool = False,
        **keywords: Unpack[BoardKeywords],
    ) -> Iterator[BoardResult]:
        """Give a result for each board as it passes. With `line_scan`, the frames abut.

        If the video is damaged, or shows no board, `PictureError` follows the last result.
        """
        from flawscope.boards.videos import boards_in_video

        options = BoardOptions().changed(**keywords)
        return boards_in_video(self, os.fspath(path), options, line_scan=line_scan)

    def inspect_face(self, source: Source, options: BoardOptions) -> BoardResult:
        """Like `inspect_faces`, for a picture that should show one board."""
        return as_one_result(self.inspect_faces(source, options), [SEVERAL])

    @one_blas_thread()
    def inspect_faces(self, source: Source, options: BoardOptions) -> list[BoardResult]:
        """Find and measure the defects on each board. Grading needs all faces, so it is apart."""
        picture = self.read(source, options)
        corrected = options.corrected(picture)
        boards = find_boards(
            corrected, board_width=options.board_width, length_axis=options.length_axis
        )
        results = [
            replace(
                self._inspect_board(picture, corrected.picture, board, options),
                board_number=number,
                boards_in_picture=len(boards),
            )
            for number, board in enumerate(boards, 1)
        ] or [no_board_result(corrected, min_score=self.min_score(options), kinds=self.kinds)]
        return [options.rig.map_back(one, picture) for one in results] if options.rig else results

    def _inspect_board(
        self, as_taken: Picture, picture: Picture, board: FoundBoard, options: BoardOptions
    ) -> BoardResult:
        min_score = self.min_score(options)
        grid = options.rig.grid(as_taken.size) if options.rig else None
        face = self.straighten(picture, board)
        found = find_defects(self.detector, face, board, picture.size, DOUBTFUL_SHARE * min_score)
        sure = [defect for defect in found if defect.score >= min_score]
        return face_result(
            picture,
            board,
            found,
            min_score=min_score,
            kinds=self.kinds,
            unseen=find_unseen(as_taken.pixels, grid, board, face, sure),
            conditions=measure_conditions(face.pixels),
        )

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

    def inspect_picture(self, picture: Picture, options: BoardOptions) -> list[Inspected]:
        def judge(picture: Picture) -> Sequence[BoardResult]:
            results = self.inspect_faces(picture, options)
            return options.decisions.apply(results) if options.decisions else results

        return inspect_safely(picture.name, lambda: picture, judge)

    def inspect_workpiece(self, workpiece: Workpiece, options: BoardOptions) -> list[Inspected]:
        return Workpieces(self.read, self.inspect_faces, options).inspect(workpiece)

    def follow(self, name: str, options: BoardOptions, *, line_scan: bool = False) -> Follower:
        from flawscope.boards.following.follower import BoardFollower

        line_axis = options.rig.camera.travel_axis if options.rig else None
        if line_scan:
            line_axis = line_axis or options.length_axis or "y"
        scale = options.corrected_scale
        return BoardFollower(name, rig=options.rig, mm_per_px=scale, line_axis=line_axis)

    def inspect_passage(self, passage: Passage, options: BoardOptions) -> list[Inspected]:
        from flawscope.boards.following.doubts import withhold

        def judge(picture: Picture) -> Sequence[BoardResult]:
            results = self.inspect_faces(picture, options.for_built_boards())
            results = withhold(results, passage.doubt)
            return options.decisions.apply(results) if options.decisions else results

        return inspect_safely(passage.picture.name, lambda: passage.picture, judge)

    def check(self, options: BoardOptions) -> None:
        if options.rules:
            options.rules.check(self.kinds)

    def warm_up(self, options: BoardOptions) -> None:
        grain = np.random.default_rng(0).uniform(0.85, 1, (1, 200, 1)).repeat(300, axis=0)
        plank = np.pad(grain * (210, 175, 120), ((0, 0), (20, 20), (0, 0))).astype(np.uint8)
        scale = options.mm_per_px or (WORKING_MM, WORKING_MM)
        plain = replace(options, rig=None, mm_per_px=scale, board_width=None)
        results = attempt("plank", partial(self.inspect_faces, plank, plain))
        if options.decisions and not isinstance(results, Failure):
            options.decisions.decide(results[0])

    def threshold_chart(self, recent: Sequence[Result], options: BoardOptions) -> ThresholdChart:
        faces = [result for result in recent if isinstance(result, BoardResult)]
        scores = [defect.score for face in faces for defect in (*face.defects, *face.doubtful)]
        return ThresholdChart(self.min_score(options), scores={"recent defects": scores})

    def try_thresholds(
        self, wanted: ThresholdChart, recent: Sequence[Result], options: BoardOptions
    ) -> Trial:
        moved = self.with_thresholds(wanted, options)
        return try_threshold(self.threshold, moved.threshold, recent, options)

    def with_thresholds(self, wanted: ThresholdChart, options: BoardOptions) -> Self:
        if options.min_score is not None:
            raise FlawscopeError(
                "the threshold cannot be moved, as `min_score` was given at the start"
            )
        if wanted.review_above is None or not 0 < wanted.review_above < 1:
            raise FlawscopeError("the threshold must be above 0 and below 1")
        return replace(self, threshold=wanted.review_above, digest="")

    def retrain(self, lesson: Lesson, progress: Progress) -> Retrained:
        from flawscope.boards.training.retraining import retrain

        return retrain(self, lesson, progress)

    def describe(self) -> dict[str, object]:
        """Say what it finds and how it was trained."""
        settings, training = self._settings(), asdict(self.recipe) | asdict(self.summary)
        training["rig"] = "set up" if self.recipe.rig else None
        del training["seen"]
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


def _names_a_video(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and is_video(Path(source))
