"""How a model of parts is trained, and how that went."""

import math
from dataclasses import dataclass, field

from flawscope.core.arrays import Scale
from flawscope.core.errors import FlawscopeError
from flawscope.core.settings import Recipe
from flawscope.parts.deciding.thresholds import FALSE_REJECT, REVIEW, check_rates
from flawscope.parts.preparation.window import Window


@dataclass(frozen=True, kw_only=True)
class PartRecipe(Recipe):
    """The keywords of `parts.train`, checked once."""

    method: str = "auto"
    false_reject: float = FALSE_REJECT
    review: float = REVIEW
    escapes: float | None = None
    svm_decides: bool = False
    """Whether the boundary of `sfd-paper`'s SVM stands in place of those three rates."""
    good: str | None = None
    """The name of the good class's folder, unless it has one of the usual names."""
    roi: Window | None = None
    zoom: float | None = None
    """The scale at which `patch` looks. By default it follows from the pictures' size."""
    align: bool = True
    """Whether to look for one part on a background, and if there is one, to align it."""
    mm_per_px: Scale | None = None
    min_flaw: float | None = None
    """In millimetres. Shorter specks are excused."""
    ignore: str | None = field(default=None, repr=False)
    """The mask of what is not judged, as a PNG in base 64, so that its file is needed only once."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_rates(self.false_reject, self.review, self.escapes)
        if self.zoom is not None and not 0.02 <= self.zoom <= 4:
            raise FlawscopeError(f"`zoom` must be from 0.02 to 4, not {self.zoom}")
        if self.min_flaw is not None:
            self._check_min_flaw(self.min_flaw)

    def _check_min_flaw(self, millimetres: float) -> None:
        if not 0 < millimetres < math.inf:
            raise FlawscopeError(f"`min_flaw` must be above 0 mm, not {millimetres:g}")
        if self.mm_per_px is None:
            raise FlawscopeError("`min_flaw` is in millimetres, so give `mm_per_px` too")
        if self.method not in ("auto", "thorough", "patch"):
            raise FlawscopeError(f"`min_flaw` needs outlines, which `method` {self.method} lacks")


@dataclass(frozen=True, kw_only=True)
class PartSummary:
    """What training has to tell. It is for people; no result depends on it."""

    pictures: dict[str, int] = field(default_factory=dict)
    """How many there were of each class."""
    chosen: str | None = None
    """What `auto` settled on, and why."""
    held_out_auroc: float | None = None
    held_out_named_rightly: str | None = None
    notes: list[str] = field(default_factory=list)
    suspects: dict[str, float] = field(default_factory=dict)
    """The scores of the good pictures that look wrong, by name."""
    seen: list[str] = field(default_factory=list, repr=False)
    """Short digests of the training pictures, which an evaluation leaves out."""
