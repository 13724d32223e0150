"""Training a model again on its corrections, and trying it beside the old one before a switch."""

from functools import partial

from flawscope.core.comparing import Recommendation
from flawscope.core.errors import FlawscopeError
from flawscope.core.retraining import Lesson, Retrained
from flawscope.station.jobs import Work
from flawscope.station.lessons import save_pictures
from flawscope.station.station import Station


class Retraining:
    """One model's latest attempt. A model that was ready before a restart still is."""

    def __init__(self, station: Station, name: str) -> None:
        self._station, self._versions = station, station.versions[name]
        self.job = station.jobs.at(station.log.folder / "retraining" / name / "attempt", Retrained)
        self._new_file = self.job.folder / "new.flaw"

    def start(self, minutes: float | None = None) -> None:
        """Begin, in the background. `minutes` is how long a network trains."""
        _, corrected = self._station.log.decisions.count_decided(self._versions.name)
        if not corrected:
            raise FlawscopeError("there is nothing new to learn from; review some pictures first")
        self._station.jobs.start(self.job, partial(self._gather, minutes))

    def recommendation(self) -> Recommendation | None:
        """Give the advice on the model that is ready, which holds only against one version."""
        if (answer := self.job.answer) is None:
            return None
        if answer.compared_with == self._versions.model.digest:
            return answer.recommendation
        why = (
            f"The new model was compared with version {answer.compared_with[:8]}, which is no "
            "longer in use. Discard it, and train again."
        )
        return Recommendation("unclear", "This comparison is out of date", why)

    def switch(self) -> None:
        """Put the new model to use. If it is refused, nothing changes."""
        if self.job.answer is None:
            raise FlawscopeError("no retrained model is ready")
        self._versions.switch(self._new_file, "retrained", keep_beside=True)
        self.job.discard()

    def _gather(self, minutes: float | None) -> Work[Retrained]:
        pictures = save_pictures(self._station.log, self._versions.name, self.job.folder)
        backbone, options = self._station.settings.backbone, self._station.settings.options
        lesson = Lesson(
            pictures["train"], pictures["val"], self._new_file, minutes, backbone, options
        )
        return partial(self._versions.in_use().retrain, lesson)
