"""A model of parts that is made on the page."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Self

from flawscope.commissioning.albums import Album
from flawscope.commissioning.choosing import choose
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress
from flawscope.core.results import DEFECTIVE, GOOD
from flawscope.core.scale import parse_scale
from flawscope.io.atomic import write_file
from flawscope.io.in_use import delete
from flawscope.io.modelfile import model_hash
from flawscope.io.output_folders import claim_folder
from flawscope.models import TIMBER, load_as
from flawscope.parts.deciding.fitness import Fitness
from flawscope.parts.inspector import PartInspector
from flawscope.station.choices import Choices, own_model, set_up_folder
from flawscope.station.kinds import spelled
from flawscope.station.station import Station

Method = Literal["auto", "thorough", "sfd"]


class Trained(NamedTuple):
    """What came of a training."""

    fitness: Fitness
    model_hash: str


class NewModel:
    """Its pictures stay, so that it can be trained again and retraining still has them."""

    def __init__(self, station: Station, name: str) -> None:
        self._station, self.name = station, name
        self._folder = _all_in(station) / name
        self.album = Album(self._folder / "pictures")
        self.job = station.jobs.at(self._folder / "training", Trained)
        self.trained_file = self.job.folder / "new.flaw"

    @classmethod
    def begin(cls, station: Station, typed_name: str) -> Self:
        """Make an empty one, unless the name is taken."""
        name = spelled(typed_name, [])
        taken = {one.casefold() for one in (TIMBER, *station.versions, *names_begun(station))}
        if name in taken or own_model(station.settings, name).exists():
            raise FlawscopeError(f"there is a model named '{name}' already; choose another name")
        claim_folder(set_up_folder(station.settings))
        (_all_in(station) / name).mkdir(parents=True)
        return cls(station, name)

    @property
    def is_served(self) -> bool:
        """Whether the station has a model from these pictures."""
        return self.name in Choices.of(self._station.settings).models

    @property
    def is_in_use(self) -> bool:
        """Whether the latest training is the version in use."""
        if not (self.job.answer and self.is_served):
            return False
        return self._station.versions[self.name].model.digest == self.job.answer.model_hash

    @property
    def is_superseded(self) -> bool:
        """Whether the latest training was in use, and has since been changed or retrained."""
        if not (self.job.answer and self.is_served) or self.is_in_use:
            return False
        versions = self._station.versions[self.name].history()
        return any(one.model_hash == self.job.answer.model_hash for one in versions)

    def trained(self) -> PartInspector:
        """Give the model of the latest training."""
        return load_as(PartInspector, self.trained_file)

    def sorts(self) -> list[str]:
        """List the classes that pictures can be added to, the good one first."""
        return list(dict.fromkeys([GOOD, DEFECTIVE, *self.album.sorts()]))

    def sort_named(self, typed: str) -> str:
        """Give the class that a name means, which may be a new one."""
        return spelled(typed, self.sorts())

    def train(self, method: Method, mm_per_px: str | None) -> None:
        """Begin, in the background."""
        if GOOD not in self.album.sorts():
            raise FlawscopeError("add pictures of good parts first")
        settings = self._station.settings
        work = partial(
            _train,
            self.album.folder,
            self.trained_file,
            method=method,
            mm_per_px=parse_scale(mm_per_px),
            bit_depth=settings.options.bit_depth,
            backbone=settings.backbone,
        )
        self._station.jobs.start(self.job, lambda: work)

    def serve(self) -> None:
        """Let the station use what was trained, as a new model or as a new version."""
        if self.job.answer is None:
            raise FlawscopeError("train the model first")
        if self.is_served:
            self._station.versions[self.name].switch(self.trained_file, "trained in Set-up")
            return
        if self.name in self._station.versions:
            raise FlawscopeError(f"the station was started with another model named {self.name}")
        write_file(own_model(self._station.settings, self.name), self.trained_file.read_bytes())
        choose(self._station, lambda made: replace(made, models=(*made.models, self.name)))

    def delete(self) -> None:
        """Give up, and delete its pictures."""
        if self.is_served:
            raise FlawscopeError(f"{self.name} is in use, and needs its pictures to be retrained")
        self.job.discard()
        delete(self._folder)


def names_begun(station: Station) -> list[str]:
    """List the models that have been begun on the page."""
    return sorted(path.name for path in _all_in(station).glob("*/"))


def _all_in(station: Station) -> Path:
    return set_up_folder(station.settings) / "parts"


def _train(
    pictures: Path,
    out: Path,
    progress: Progress,
    *,
    method: Method,
    mm_per_px: tuple[float, float] | None,
    bit_depth: int | None,
    backbone: Path | None,
) -> Trained:
    from flawscope.parts.training.train import train  # only the job's process needs it

    model = train(
        pictures,
        method=method,
        good=GOOD,
        mm_per_px=mm_per_px,
        bit_depth=bit_depth,
        backbone=backbone,
        progress=progress,
    )
    model.save(out)
    assert model.fitness, "it has a good class"
    return Trained(model.fitness, model_hash(out.read_bytes()))
