"""The report on a shift, a day, or any other span of a station's log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flawscope.core.counts import Count
from flawscope.core.results import Result


class Shown(NamedTuple):
    """A result to show with its picture."""

    name: str
    time: float
    result: Result
    picture: bytes | None
    """The file as it came, if it is still kept. It may be unreadable."""
    decision: str
    """What a person has said of it since, in a few words; or nothing."""


class UsedVersion(NamedTuple):
    """A version of a model that judged some of the results."""

    model: str
    model_hash: str
    since: float | None
    cause: str
    """When and why it was put to use, if the log knows."""
    about: Mapping[str, object]
    """What its `describe` gives; nothing if its file is no longer kept."""


@dataclass(frozen=True, kw_only=True)
class Shift:
    """All that the report says. Times are seconds since 1970, and are shown as this PC's."""

    since: float | None
    until: float
    narrowed_to: str
    """Any other condition on the results, such as `the outcome fail`; or nothing."""
    counts: Sequence[Count]
    versions: Sequence[UsedVersion]
    shown: Sequence[Shown]
    """The latest few that were rejected, for review, or not judged."""
    waiting: int
    """How many of the span's results still wait for a person."""
    decided: int
    overruled: int
    """How many a person has decided, and in how many of those against the model."""
