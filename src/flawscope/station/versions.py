"""Which version of a model is in use, for every station on one log.

The log names the version in use, and a copy of each is kept beside the log. Before each picture a
station asks the log, and looks whether someone has replaced the model's file. A new version,
from either way, is put to use only if it loads and suits the station that takes it.
"""

import threading
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from flawscope.boards.options import BoardOptions
from flawscope.boards.shipped import SHIPPED
from flawscope.core.errors import FlawscopeError
from flawscope.io.atomic import write_file
from flawscope.io.modelfile import model_hash, read_model_bytes
from flawscope.models import TIMBER, Model, load, restore
from flawscope.station.errors import Unavailable
from flawscope.station.log.log import Log
from flawscope.station.log.rows import Version

_Stamp = tuple[int, int, int, int]
_NOT_READ: _Stamp = (-1, 0, 0, 0)
"""No file has this stamp, so the next look reads the file again."""


def own_timber(log: Log) -> Path:
    """The shipped model is never changed; what replaces it lies beside the log."""
    return log.folder.resolve() / f"{TIMBER}.flaw"


class ModelVersions:
    """One model's file, as a station or a command sees it. Threads may share this."""

    def __init__(self, log: Log, file: Path, options: BoardOptions, sender: str) -> None:
        """Put the file to use. If it is refused, go on with the version that was in use."""
        self.name, self.file = file.stem, file.parent.resolve() / file.name
        self.warning: str | None = None
        """Why the file is not the version in use."""
        self.problem: str | None = None
        """Why this station cannot use the version in use."""
        self._log, self._options, self._sender = log, options, sender
        self._lock = threading.RLock()
        self._model: Model | None = None
        self._unusable_hash: str | None = None
        self._stamp = _stamp_of(self.source)
        try:
            self._take_the_file("loaded from its file")
        except FlawscopeError as refusal:
            if last_hash := log.hash_in_use(self.file):
                with suppress(FlawscopeError):
                    self._model = self._suited(load(kept_file(log, last_hash)))
            if self._model is None:
                raise
            self._note_refusal(refusal, self._stamp)

    @property
    def model(self) -> Model:
        """The version that was loaded last. To judge with it, call `in_use` instead."""
        assert self._model
        return self._model

    def in_use(self) -> Model:
        """Give the version that every station on the log is to judge with now."""
        with self._lock:
            self.refresh()
            if self.problem:
                raise Unavailable(self.problem)
            return self.model

    def refresh(self) -> None:
        """Follow a change of the file, and a switch by any station."""
        with self._lock:
            if (stamp := _stamp_of(self.source)) != self._stamp:
                try:
                    self._take_the_file("its file was replaced")
                    self._stamp, self.warning = stamp, None
                except Unavailable:
                    raise
                except FlawscopeError as refusal:
                    self._note_refusal(refusal, stamp)
            self._follow_the_log()

    def switch(self, source: Path, cause: str, *, keep_beside: bool = False) -> Path | None:
        """Put another file's model to use, in the place of this model's file.

        The file that is replaced is also copied beside itself, if that is asked for or if it is no
        kept version. Returns that copy.
        """
        with self._lock:
            self.refresh()
            content = read_model_bytes(source)
            model = self._checked(content, source)
            self._keep(content)
            copy = self._copy_beside() if keep_beside or self.warning else None
            with self._log.transaction():
                self._log.add_version(self.name, self.file, model.digest, cause)
                write_file(self.file, content)
            self._model = model
            self.refresh()
            return copy

    def version(self, wanted_hash: str) -> Model | None:
        """Give the version that made a logged result, if it is kept."""
        if wanted_hash == self.model.digest:
            return self.model
        with suppress(FlawscopeError):
            return _load_earlier(kept_file(self._log, wanted_hash))
        return None

    def history(self) -> list[Version]:
        """Give each time that a version was put to use, oldest first."""
        return [version for version in self._log.versions() if version.file == self.file]

    def go_back(self, wanted_hash: str) -> None:
        """Put an earlier version to use again."""
        if wanted_hash not in {version.model_hash for version in self.history()}:
            raise FlawscopeError(f"{self.name} has had no version {wanted_hash}")
        self.switch(kept_file(self._log, wanted_hash), "went back")

    def suit(self, options: BoardOptions) -> None:
        """Check every later version against these options."""
        self._options = options

    def report_alive(self) -> None:
        """Let other stations know, for a while, that this one's warnings are in force."""
        self._log.report_alive(self._sender, self.file)

    def report_stopped(self) -> None:
        """Let them know that this one no longer counts."""
        self._log.report_stopped(self._sender, self.file)

    @property
    def source(self) -> Path:
        """Its file, or the shipped model's until that has been changed."""
        is_shipped = self.file == own_timber(self._log) and not self.file.exists()
        return SHIPPED if is_shipped else self.file

    def _take_the_file(self, cause: str) -> None:
        source = self.source
        stamp, content = _stamp_of(source), read_model_bytes(source)
        is_loaded = self._model and self._model.digest == model_hash(content)
        model = self.model if is_loaded else self._checked(content, source)
        self._keep(content)
        with self._log.transaction():
            if _stamp_of(self.source) == stamp:  # or else another station has just switched
                self._log.add_version(self.name, self.file, model.digest, cause)
        self._model = model

    def _follow_the_log(self) -> None:
        wanted_hash = self._log.hash_in_use(self.file)
        if self.problem and wanted_hash == self._unusable_hash:
            return
        try:
            if wanted_hash and wanted_hash != self.model.digest:
                self._model = self._suited(load(kept_file(self._log, wanted_hash)))
            self.problem = None
        except FlawscopeError as error:
            self._unusable_hash = wanted_hash
            self.problem = (
                f"{self.name} was switched to a version that cannot be used here: {error}. "
                "Go back on the page, or with 'flawscope versions'"
            )

    def _checked(self, content: bytes, name: Path) -> Model:
        model = restore(content, name=name)
        try:
            return self._suited(model)
        except FlawscopeError as error:
            raise FlawscopeError(f"cannot use the model {name}: {error}") from error

    def _suited(self, model: Model) -> Model:
        if self._model and model.job != self._model.job:
            raise FlawscopeError(f"it is a model for {model.job}, not for {self._model.job}")
        model.check(self._options)
        model.warm_up(self._options)
        return model

    def _note_refusal(self, refusal: FlawscopeError, stamp: _Stamp | None) -> None:
        """Windows locks a file while it is copied, and may then free it with no other change."""
        self.warning = f"The earlier version of {self.name} stays in use: {refusal}"
        was_locked = isinstance(refusal.__cause__, PermissionError)
        self._stamp = _NOT_READ if was_locked else stamp

    def _keep(self, content: bytes) -> None:
        if not (kept := kept_file(self._log, model_hash(content))).exists():
            try:
                write_file(kept, content)
            except FlawscopeError as error:
                raise Unavailable(str(error)) from error

    def _copy_beside(self) -> Path | None:
        if not self.file.exists():
            return None
        copy = self.file.with_stem(f"{self.name}-until-{time.strftime('%Y%m%d-%H%M%S')}")
        write_file(copy, read_model_bytes(self.file))
        return copy


def go_back(log: Log, wanted_hash: str, model: str | None = None) -> None:
    """Put an earlier version to use again. `model` names whose, if several have had it."""
    files = {
        version.file
        for version in log.versions()
        if version.model_hash == wanted_hash and model in (None, version.model)
    }
    if not files:
        raise FlawscopeError(f"the log in {log.folder} has no version {wanted_hash}")
    kept = kept_file(log, wanted_hash)
    if len(files) > 1:
        raise FlawscopeError(
            f"{' and '.join(map(str, sorted(files)))} have each had this version; "
            f"say which with `model`, or copy {kept} over it"
        )
    [file] = files
    if not file.parent.is_dir():
        raise FlawscopeError(
            f"{file.parent} is no longer there; copy {kept} to where the model is now"
        )
    ModelVersions(log, file, BoardOptions(), sender="").go_back(wanted_hash)


def kept_file(log: Log, wanted_hash: str) -> Path:
    """Where the copy of a version lies."""
    return log.folder / "models" / f"{wanted_hash}.flaw"


@lru_cache(maxsize=2)
def _load_earlier(file: Path) -> Model:
    return load(file)


def _stamp_of(file: Path) -> _Stamp | None:
    """What changes whenever a file is written or replaced, even by a copy that keeps its time.

    Windows alone shows nothing of a file that is overwritten with both its size and time kept.
    """
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
