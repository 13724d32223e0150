"""Trying other thresholds on recent production, and saving them as a new version."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from flawscope.core.comparing import Compared
from flawscope.core.counts import FATES, Fate, fate_of
from flawscope.core.inspector import ThresholdChart
from flawscope.core.results import Result
from flawscope.station.errors import Conflict
from flawscope.station.log.history import Selection
from flawscope.station.log.rows import Entry
from flawscope.station.station import Station

MOVED = "thresholds moved"
_RECENT, _RECENT_BYTES = 200, 2**20
"""Fewer are tried if they are long boards, so that the preview keeps up with a slider."""


class Change(NamedTuple):
    """How many recent results have one headline now, and how many would."""

    headline: str
    fate: Fate
    before: int
    after: int


class Preview(NamedTuple):
    """What other thresholds would do."""

    production: list[Change]
    training: list[Compared]
    cautions: list[str]
    """What a person must have agreed to before they are saved."""


def chart(station: Station, name: str) -> ThresholdChart:
    """Give the thresholds in use, beside the scores of training and of recent production."""
    recent = [entry.result for entry in _recent(station, name)]
    return station.versions[name].model.threshold_chart(recent, station.settings.options)


def preview(station: Station, name: str, wanted: ThresholdChart) -> Preview:
    """Say what these thresholds would have done, or why they cannot be."""
    recent, model = _recent(station, name), station.versions[name].model
    trial = model.try_thresholds(wanted, [one.result for one in recent], station.settings.options)
    before, after = _headlines(recent, trial.before), _headlines(recent, trial.after)
    changes = [Change(*sort, before[sort], after[sort]) for sort in before | after]
    changes.sort(key=lambda change: (FATES.index(change.fate), change.headline))
    return Preview(changes, trial.training, trial.cautions)


def move(station: Station, name: str, wanted: ThresholdChart, *, of_version: str) -> None:
    """Save a version with these thresholds, if the version that they were tried on is in use."""
    versions = station.versions[name]
    if (model := versions.in_use()).digest != of_version:
        raise Conflict("Someone has changed the model meanwhile. Look at its thresholds again.")
    values = [
        f"{value:.4g}" for value in (wanted.review_above, wanted.fail_above) if value is not None
    ]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "moved.flaw")
        model.with_thresholds(wanted, station.settings.options).save(file)
        versions.switch(file, f"{MOVED} to {' and '.join(values)}")


def _headlines(entries: list[Entry], results: list[Result]) -> Counter[tuple[str, Fate]]:
    return Counter(
        (result.headline, fate_of(result.outcome, result.headline))
        for entry, result in zip(entries, results, strict=True)
        if entry.counted
    )


def _recent(station: Station, name: str) -> list[Entry]:
    """Only results whose scores mean the same: a retrained model has a scale of its own."""
    latest = station.log.history.entries(Selection(model=name), _RECENT, most_bytes=_RECENT_BYTES)
    alike = _scoring_alike(station, name)
    return [entry for entry in reversed(latest) if entry.model_hash in alike]


def _scoring_alike(station: Station, name: str) -> set[str]:
    """The version in use, and those that differ from it only in their thresholds."""
    versions = station.versions[name]
    trained_as: dict[str, str] = {}
    before = ""
    for version in versions.history():
        is_moved = version.cause.startswith(MOVED) and before
        before = trained_as.setdefault(
            version.model_hash, before if is_moved else version.model_hash
        )
    in_use = trained_as.get(versions.model.digest)
    return {model_hash for model_hash, trained in trained_as.items() if trained == in_use}
