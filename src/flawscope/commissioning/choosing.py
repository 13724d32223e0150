"""Putting a choice to use in a running station, and keeping it for the next start."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from flawscope.core.errors import FlawscopeError
from flawscope.io.output_folders import claim_folder
from flawscope.station.choices import Choices, set_up_folder
from flawscope.station.station import Station

_ONE_AT_A_TIME = threading.Lock()


def choose(station: Station, change: Callable[[Choices], Choices]) -> None:
    """Change the station's choices. If the station refuses them, nothing changes."""
    with _ONE_AT_A_TIME:
        claim_folder(set_up_folder(station.settings))
        choices = change(Choices.of(station.settings))
        station.change(choices.applied_to(station.settings))
        choices.save(station.settings)


def put_on_the_line(station: Station, name: str) -> None:
    """Let one of the station's models judge what its source takes."""
    settings = station.settings
    if settings.source is None:
        raise FlawscopeError("this station takes no pictures itself, so it has no line")

    def change(choices: Choices) -> Choices:
        is_chosen = "model" in settings.chosen_on_the_page
        given = choices.instead_of if is_chosen else Path(settings.models[0]).stem
        return replace(choices, line_model=name, instead_of=given)

    choose(station, change)
