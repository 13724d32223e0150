"""The Models screen."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from flawscope.commissioning.choosing import put_on_the_line
from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import ThresholdChart
from flawscope.report.wording import in_plain_words
from flawscope.station import tuning
from flawscope.station.lessons import data_set
from flawscope.station.moments import as_local
from flawscope.station.retraining import Retraining
from flawscope.station.station import Station
from flawscope.station.versions import kept_file
from flawscope.web.answers import as_response
from flawscope.web.page import presenting
from flawscope.web.page.presenting import Json
from flawscope.web.page.serving import as_download, as_zip, served


class _Thresholds(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    review_above: float
    fail_above: float | None = None

    @property
    def chart(self) -> ThresholdChart:
        return ThresholdChart(self.review_above, self.fail_above)


class _Moved(_Thresholds):
    version: str
    """The one whose thresholds the sender saw."""


class _Version(BaseModel):
    version: str


class _Budget(BaseModel):
    minutes: float | None = Field(None, gt=0, le=600)


def model_routes(station: Station) -> APIRouter:
    """Every change of a model is a new version, so it can be taken back."""
    routes = APIRouter(prefix="/models/{name}")

    def retraining(name: str) -> Retraining:
        return Retraining(station, served(station, name).name)

    @routes.get("")
    def state(name: str) -> Response:
        versions = served(station, name)
        model = station.model(name)
        history = [
            {"version": one.model_hash, "since": as_local(one.time), "cause": one.cause}
            for one in reversed(versions.history())
        ]
        return as_response(
            {
                "version": model.digest,
                "file": str(versions.source),
                "kinds": [presenting.kind(kind) for kind in model.kinds],
                "history": history,
                "corrected": station.log.decisions.count_decided(name)[1],
                "retraining": _attempt(retraining(name)),
            }
        )

    @routes.get("/file")
    def download(name: str) -> Response:
        content = kept_file(station.log, served(station, name).model.digest).read_bytes()
        return as_download(f"{name}.flaw", [content], "application/octet-stream")

    @routes.get("/thresholds")
    def thresholds(name: str) -> Response:
        version = served(station, name).model.digest
        return as_response(vars(tuning.chart(station, name)) | {"version": version})

    @routes.post("/thresholds/preview")
    def preview(name: str, wanted: _Thresholds) -> Response:
        tried = tuning.preview(station, served(station, name).name, wanted.chart)
        return as_response(
            tried._asdict() | {"production": [c._asdict() for c in tried.production]}
        )

    @routes.post("/thresholds")
    def move_thresholds(name: str, wanted: _Moved) -> None:
        tuning.move(station, served(station, name).name, wanted.chart, of_version=wanted.version)

    @routes.post("/go-back")
    def go_back(name: str, wanted: _Version) -> None:
        served(station, name).go_back(wanted.version)

    @routes.post("/put-on-the-line")
    def judge_the_line(name: str) -> None:
        put_on_the_line(station, served(station, name).name)

    @routes.get("/export")
    def export(name: str) -> Response:
        if not station.log.decisions.count_decided(served(station, name).name)[1]:
            raise FlawscopeError("there is nothing to export; review some pictures first")
        return as_zip(f"{name}-corrections.zip", data_set(station.log, name))

    @routes.post("/retrain")
    def retrain(name: str, budget: _Budget) -> None:
        retraining(name).start(budget.minutes)

    @routes.post("/retrain/discard")
    def discard(name: str) -> None:
        retraining(name).job.discard()

    @routes.post("/switch")
    def switch(name: str) -> None:
        retraining(name).switch()

    return routes


def _attempt(retraining: Retraining) -> Json:
    state = presenting.job(retraining.job.state)
    answer, recommendation = retraining.job.answer, retraining.recommendation()
    if answer is None or recommendation is None:
        return state
    return state | {
        "recommendation": recommendation._asdict(),
        "comparison": answer.comparison,
        "warnings": [in_plain_words(warning) for warning in answer.warnings],
    }
