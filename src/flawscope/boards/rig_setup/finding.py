"""One thing that the check of a rig has to say."""

from typing import Literal, NamedTuple

State = Literal["good", "note", "improve", "bad"]


class Finding(NamedTuple):
    """Settings are named in backticks."""

    state: State
    topic: str
    text: str
