"""The Set-up screen: the rig, the rules, the shifts, and new models of parts."""

import tempfile
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict

from flawscope.commissioning.choosing import choose, put_on_the_line
from flawscope.commissioning.new_model import Method, NewModel, names_begun
from flawscope.commissioning.rig_check import RigCheck, use_scale_alone
from flawscope.core.errors import FlawscopeError
from flawscope.core.results import Axis
from flawscope.report.boards.limits import limits_table
from flawscope.report.training import training_page
from flawscope.report.wording import in_plain_words
from flawscope.station.choices import Choices, Preset, is_free
from flawscope.station.moments import parse_shifts
from flawscope.station.station import Station
from flawscope.web.answers import as_response
from flawscope.web.page import presenting
from flawscope.web.page.collecting import album_of, new_model_named
from flawscope.web.page.presenting import Json
from flawscope.web.page.serving import as_download, as_report


class _Text(BaseModel):
    text: str


class _Rules(BaseModel):
    rules: Preset | None


class _Scale(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    mm_per_px: str | None = None
    board_width: float | None = None
    ruler: float | None = None
    line_camera: Axis | None = None


class _Training(BaseModel):
    method: Method = "auto"
    mm_per_px: str | None = None


def set_up_routes(station: Station) -> APIRouter:
    """What is chosen here holds from the next picture on, and after a restart."""
    routes = APIRouter(prefix="/set-up")

    @routes.get("")
    def state() -> Response:
        return as_response({"shifts": station.settings.shifts, "begun": names_begun(station)})

    @routes.post("/shifts")
    def set_shifts(asked: _Text) -> None:
        choose(station, partial(replace, shifts=parse_shifts(asked.text)))

    _add_board_routes(routes, station)
    _add_part_routes(routes, station)
    return routes


def _add_board_routes(routes: APIRouter, station: Station) -> None:
    @routes.get("/boards")
    def state() -> Response:
        check, settings = RigCheck(station), station.settings
        options, verdict = settings.options, check.job.answer
        checked = verdict and {
            "state": verdict.state,
            "headline": verdict.headline,
            "findings": [
                one._asdict() | {"text": in_plain_words(one.text)} for one in verdict.findings
            ],
            "is_in_use": check.is_in_use,
        }
        return as_response(
            {
                "album": album_of(check),
                "job": presenting.job(check.job.state),
                "checked": checked,
                "scale": _scale_in_words(station),
                "has_scale": options.has_scale,
                "may_choose_scale": is_free(settings, "scale"),
                "grades": options.grades,
                "limits": options.rules and limits_table(options.rules)._asdict(),
                "rules": Choices.of(settings).rules,
                "may_choose_rules": is_free(settings, "rules"),
            }
        )

    @routes.get("/boards/sheet")
    def sheet() -> Response:
        from flawscope.report.rig_sheet import write_sheet  # Matplotlib is slow to load

        with tempfile.TemporaryDirectory() as folder:
            write_sheet(file := Path(folder, "calibration-sheet.pdf"), reword=in_plain_words)
            return as_download(file.name, [file.read_bytes()], "application/pdf")

    @routes.post("/boards/check")
    def check_the_rig(asked: _Scale) -> None:
        RigCheck(station).start(**asked.model_dump(), reword=in_plain_words)

    @routes.post("/boards/discard")
    def discard() -> None:
        RigCheck(station).job.discard()

    @routes.get("/boards/picture")
    def picture() -> Response:
        return Response(_made(RigCheck(station).picture_file), media_type="image/png")

    @routes.get("/boards/rig")
    def download() -> Response:
        return as_download("rig.toml", [_made(RigCheck(station).rig_file)], "application/toml")

    @routes.post("/boards/use-rig")
    def use_rig() -> None:
        RigCheck(station).put_to_use()

    @routes.post("/boards/use-scale")
    def use_scale(asked: _Scale) -> None:
        use_scale_alone(station, mm_per_px=asked.mm_per_px, board_width=asked.board_width)

    @routes.post("/boards/rules")
    def use_rules(asked: _Rules) -> None:
        if not is_free(station.settings, "rules"):
            raise FlawscopeError("this station's rules are given at its start")
        choose(station, partial(replace, rules=asked.rules))


def _add_part_routes(routes: APIRouter, station: Station) -> None:
    @routes.post("/parts")
    def begin(asked: _Text) -> str:
        return NewModel.begin(station, asked.text).name

    @routes.get("/parts/{name}")
    def state(name: str) -> Response:
        new = new_model_named(station, name)
        return as_response(
            {
                "album": album_of(new),
                "job": presenting.job(new.job.state),
                "conclusion": _conclusion(new),
                "is_served": new.is_served,
            }
        )

    @routes.post("/parts/{name}/train")
    def train(name: str, asked: _Training) -> None:
        new_model_named(station, name).train(asked.method, asked.mm_per_px)

    @routes.post("/parts/{name}/discard")
    def discard(name: str) -> None:
        new_model_named(station, name).job.discard()

    @routes.get("/parts/{name}/report")
    def report(name: str) -> Response:
        model = new_model_named(station, name).trained()
        return as_report(training_page(model, name=name, reword=in_plain_words))

    @routes.post("/parts/{name}/use")
    def use(name: str) -> None:
        new_model_named(station, name).serve()
        if station.settings.source:
            put_on_the_line(station, name)

    @routes.post("/parts/{name}/delete")
    def delete(name: str) -> None:
        new_model_named(station, name).delete()


def _conclusion(new: NewModel) -> Json | None:
    if new.job.answer is None:
        return None
    fitness = new.job.answer.fitness
    return asdict(fitness) | {
        "why": [in_plain_words(text) for text in fitness.why],
        "next_steps": [in_plain_words(text) for text in fitness.next_steps],
        "is_in_use": new.is_in_use,
        "is_superseded": new.is_superseded,
    }


def _scale_in_words(station: Station) -> str:
    options = station.settings.options
    if scale := options.corrected_scale:
        sizes = " by ".join(dict.fromkeys(f"{side:.3g}" for side in scale))
        return f"{'a rig' if options.rig else 'a scale'} of {sizes} mm per pixel."
    if options.board_width:
        return f"the boards' width of {options.board_width:g} mm."
    return "no scale, so boards cannot be measured or graded."


def _made(file: Path) -> bytes:
    if not file.is_file():
        raise FlawscopeError("check the rig first")
    return file.read_bytes()
