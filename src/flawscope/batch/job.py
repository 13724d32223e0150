"""A model with its options: what a batch, a watched folder and the server each run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flawscope.boards.geometry.joining import BoardFiles, join_frames
from flawscope.boards.geometry.scale import parse_scale
from flawscope.boards.grading.saw import Saw
from flawscope.boards.inspector import BoardInspector
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.results import BoardResult, Failure, PartResult, Result
from flawscope.io.images import Picture, Source, name_of, read_picture
from flawscope.models import Model

if TYPE_CHECKING:
    from flawscope.boards.grading.decisions import Decisions

Inspected = tuple[Result, Picture | None]


def board_options(
    *,
    mm_per_px: str | None = None,
    rules: str | os.PathLike[str] | None = None,
    products: str | os.PathLike[str] | None = None,
    saw: Saw | None = None,
    **others: Any,
) -> dict[str, Any]:
    """Options for `BoardInspector.inspect`, with the scale parsed and the files read, once."""
    options = {"mm_per_px": parse_scale(mm_per_px), **others}
    if rules or products:
        from flawscope.boards.grading.decisions import Decisions

        read = Decisions.read(rules, products)
        options |= {"rules": read.rules, "products": read.products or None, "saw": saw}
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class Station:
    """Turns pictures into results, and never raises for a picture that is merely bad."""

    model: Model
    options: dict[str, Any] = field(default_factory=dict)
    """Keywords of `inspect`. A model of parts takes only the bit depth from them."""

    def __post_init__(self) -> None:
        if self.decisions and isinstance(self.model, BoardInspector):
            self.decisions.check(self.model.detector.kinds)

    @property
    def job(self) -> str:
        """`boards` or `parts`."""
        return "boards" if isinstance(self.model, BoardInspector) else "parts"

    @cached_property
    def decisions(self) -> "Decisions | None":
        """The rules and products among the options."""
        if not self.options.keys() & {"rules", "products"}:
            return None
        from flawscope.boards.grading.decisions import Decisions

        return Decisions.read(*map(self.options.get, ("rules", "products", "saw")))

    def inspect(self, source: Source, **changes: Any) -> Inspected:
        """The result, and the picture if it could be read."""
        options, picture = self.options | changes, None
        try:
            picture = self._read(source, options)
            if isinstance(self.model, BoardInspector):
                return self.model.inspect(picture, **options), picture
            return self.model.inspect(picture), picture
        except PictureError as error:
            cause = str(error)
        except FlawscopeError:
            raise
        except Exception as error:  # such as too little memory; one picture must not stop a line
            cause = f"{name_of(source)} could not be inspected: {error!r}"
        return Failure(image=name_of(source), error=cause), picture

    def with_options(self, changes: dict[str, Any]) -> "Station":
        """The same model with some options replaced, or, by None, removed."""
        options = {k: v for k, v in (self.options | changes).items() if v is not None}
        return replace(self, options=options) if changes else self

    def inspect_board(
        self, files: BoardFiles, source: Callable[[Path], Source] = Path
    ) -> list[Inspected]:
        """A result for each face. Where frames cannot be joined, each has a result of its own.

        `source` says where a file's content is to be had.
        """
        if files.board_id is None:
            return [self.inspect(source(files.faces[0][0]))]
        inspected = [done for face in files.faces for done in self._face([*map(source, face)])]
        results: list[BoardResult | Failure] = []
        for result, _ in inspected:
            assert not isinstance(result, PartResult)
            named = replace(result, board_id=files.board_id)
            results.append(
                replace(named, faces=len(files.faces)) if isinstance(named, BoardResult) else named
            )
        decided = self.decisions.apply(results) if self.decisions else results
        return [(result, picture) for result, (_, picture) in zip(decided, inspected, strict=True)]

    def _face(self, frames: Sequence[Source]) -> list[Inspected]:
        undecided = {"rules": None, "products": None}
        if len(frames) == 1:
            return [self.inspect(frames[0], **undecided)]
        try:
            pictures = [self._read(frame, self.options) for frame in frames]
            scale, axis = self.options.get("mm_per_px"), self.options.get("length_axis")
            joined, axis = join_frames(pictures, scale, axis)
        except PictureError as error:
            apart = [self.inspect(frame, **undecided) for frame in frames]
            if not any(isinstance(result, Failure) for result, _ in apart):
                return [(Failure(image=name_of(frames[0]), error=str(error)), None)]
            # One frame is not the face, so it must not pass for a measured board.
            return [
                (replace(r, board=None) if isinstance(r, BoardResult) else r, p) for r, p in apart
            ]
        result, picture = self.inspect(joined, length_axis=axis, **undecided)
        names = [frame.name for frame in pictures]
        return [
            (replace(result, frames=names) if isinstance(result, BoardResult) else result, picture)
        ]

    def _read(self, source: Source, options: dict[str, Any]) -> Picture:
        return read_picture(source, bit_depth=options.get("bit_depth") or self.model.bit_depth)
