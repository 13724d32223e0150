"""Inspecting a board that comes as several pictures: its faces, and the frames of each face."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from flawscope.boards.frame_gaps import frame_before_a_gap
from flawscope.boards.geometry.board import SEVERAL
from flawscope.boards.geometry.joining import check_joined_size, join_frames
from flawscope.boards.options import BoardOptions
from flawscope.core.failures import attempt
from flawscope.core.inspector import Inspected, Workpiece, inspect_safely
from flawscope.core.pictures import NamedFile, Picture, Source, name_of
from flawscope.core.results import BoardResult, Failure, Result
from flawscope.core.several_boards import as_one_result

_LOOSE_FRAME = "This is only one frame of a face, as another frame could not be read."


@dataclass(frozen=True)
class Workpieces:
    """Puts boards together from what a model makes of single pictures."""

    read: Callable[[Source, BoardOptions], Picture]
    inspect_faces: Callable[[Source, BoardOptions], Sequence[BoardResult]]
    options: BoardOptions

    def inspect(self, workpiece: Workpiece) -> list[Inspected]:
        """Give a result for each face. If there are rules, the faces are graded together."""
        faces = [self._inspect_frames(frames) for frames in workpiece.faces]
        if len(faces) > 1:  # which board on one face is which on another cannot be told
            faces = list(map(_with_boards_as_one, faces))
        inspected = [one for face in faces for one in face]
        results = [_as_face_of(workpiece, result) for result, _ in inspected]
        if self.options.decisions:
            results = self.options.decisions.apply(results)
        return [
            Inspected(result, picture)
            for result, (_, picture) in zip(results, inspected, strict=True)
        ]

    def _inspect_frames(self, frames: list[NamedFile]) -> list[Inspected]:
        """A result for each board in the joined frames, or for each frame if one is unreadable."""
        options = self.options
        if len(frames) == 1:
            return self._inspect_safely(frames[0], options)
        if too_large := attempt(frames[0].name, partial(check_joined_size, frames)):
            return [self._failed_at(frames[0], too_large)]
        read = [attempt(frame.name, partial(self.read, frame, options)) for frame in frames]
        pictures = [picture for picture in read if isinstance(picture, Picture)]
        if len(pictures) < len(frames):
            apart = [_with_boards_as_one(self._inspect_safely(frame, options)) for frame in frames]
            return [_as_incomplete(inspected, _LOOSE_FRAME) for [inspected] in apart]
        axis = options.rig.camera.travel_axis if options.rig else None
        axis = options.length_axis or axis
        joined = attempt(frames[0].name, partial(join_frames, pictures, options.mm_per_px, axis))
        if isinstance(joined, Failure):
            return [self._failed_at(frames[0], joined)]
        whole, axis = joined
        boards = self._inspect_safely(whole, replace(options, length_axis=axis))
        if last := frame_before_a_gap(whole.frames):
            return [_as_incomplete(one, f"The frame after {last} is missing.") for one in boards]
        return boards

    def _failed_at(self, frame: NamedFile, failure: Failure) -> Inspected:
        """A failure of all the frames, shown with one of them."""
        picture = attempt(frame.name, partial(self.read, frame, self.options))
        if isinstance(picture, Failure):
            return Inspected(failure, None)
        return Inspected(replace(failure, bit_depth=picture.bit_depth), picture)

    def _inspect_safely(self, source: Source, options: BoardOptions) -> list[Inspected]:
        return inspect_safely(
            name_of(source),
            lambda: self.read(source, options),
            lambda picture: self.inspect_faces(picture, options),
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
