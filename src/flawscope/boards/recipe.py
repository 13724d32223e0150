"""How a model of boards is trained, and how that went."""

from dataclasses import dataclass, field

from flawscope.boards.detectors.registry import DETECTORS
from flawscope.boards.options import BoardOptions, check_length_axis
from flawscope.boards.rig import Rig
from flawscope.core.arrays import Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Axis
from flawscope.core.settings import Recipe


@dataclass(frozen=True, kw_only=True)
class BoardRecipe(Recipe):
    """The keywords of `boards.train`, checked once."""

    method: str = "net"
    mm_per_px: Scale | None = None
    rig: Rig | None = None
    length_axis: Axis | None = None
    from_scratch: bool = False
    minutes: float | None = None
    """How long the network trains. The default depends on `from_scratch`."""
    words: int | None = None
    """The size of a bag of words' dictionary."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_length_axis(self.length_axis)
        if self.method not in DETECTORS:
            raise FlawscopeError(
                f"`method` must be one of {', '.join(DETECTORS)}; not {self.method}"
            )
        if self.minutes is not None and not self.minutes > 0:
            raise FlawscopeError(f"`minutes` must be above 0, not {self.minutes}")
        if self.words is not None and not 2 <= self.words <= 2000:
            raise FlawscopeError(f"`words` must be from 2 to 2000, not {self.words}")

    @property
    def options(self) -> BoardOptions:
        """How the pictures in `data` are read and scaled."""
        return BoardOptions(
            mm_per_px=self.mm_per_px,
            rig=self.rig,
            length_axis=self.length_axis,
            bit_depth=self.bit_depth,
        )


@dataclass(frozen=True, kw_only=True)
class BoardSummary:
    """What training has to tell. It is for people; no result depends on it."""

    pictures: int = 0
    credit: str | None = None
    """Whose data it learned from, including its base model's."""
    steps: dict[str, int] = field(default_factory=dict)
    held_out_pictures: int | None = None
    held_out_precision: str | None = None
    held_out_recall: str | None = None
    notes: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list, repr=False)
    """Short digests of the training pictures, which an evaluation leaves out."""
