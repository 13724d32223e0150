"""Everything that a station is told, checked once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.models import TIMBER, Model
from flawscope.station.loopback import is_loopback
from flawscope.station.moments import USUAL_SHIFTS
from flawscope.station.outputs.plc.settings import PlcSettings
from flawscope.station.sources.settings import FolderSettings, SourceSettings


@dataclass(frozen=True, kw_only=True)
class PageSettings:
    """Where HTTP and the page are served, and to whom."""

    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    max_upload_mb: int = 200

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise FlawscopeError(f"`port` must be from 0 to 65535, not {self.port}")
        if self.max_upload_mb < 1:
            raise FlawscopeError(f"`max_upload_mb` must be 1 or more, not {self.max_upload_mb}")
        if not is_loopback(self.host) and not self.token:
            raise FlawscopeError(
                f"`host` {self.host} lets other PCs in, so it needs `token` or FLAWSCOPE_TOKEN"
            )


@dataclass(frozen=True, kw_only=True)
class StationSettings:
    """The models and their options, the log, and where pictures come from and results go."""

    name: str = "serve"
    """What the log and MQTT call this station."""
    models: Sequence[str | Path] = (TIMBER,)
    """Files, or `timber`. Each is known by its stem, and the first judges what the source takes."""
    options: BoardOptions = field(default_factory=BoardOptions)
    log: Path
    keep_days: float = 30
    """How long pictures are kept, unless they have been corrected."""
    source: SourceSettings | None = None
    line_scan: bool = False
    """Whether the source's frames abut, as a line camera's do."""
    plc: PlcSettings | None = None
    page: PageSettings | None = None
    mqtt: str | None = field(default=None, repr=False)
    backbone: Path | None = None
    """For retraining without a network."""
    shifts: Sequence[str] = USUAL_SHIFTS
    """The times of day at which they start."""
    chosen_on_the_page: frozenset[str] = frozenset()
    """Which of `model`, `scale` and `rules` were not given at the start, but chosen in Set-up."""

    def __post_init__(self) -> None:
        if not self.keep_days >= 0:
            raise FlawscopeError(f"`keep_days` must be 0 or more, not {self.keep_days}")
        names = [Path(model).stem for model in self.models]
        if twice := [name for name in names if names.count(name) > 1]:
            raise FlawscopeError(f"two models are named {twice[0]}; rename one of the files")
        if not re.fullmatch(r"[\w\-]{1,100}", self.name):
            raise FlawscopeError("`name` may have up to 100 letters, digits, - and _")
        self._check_source()
        self._check_ports()

    def check_suits(self, model: Model) -> None:
        """Refuse a model that could not judge what the source takes."""
        model.check(self.options)
        if self.source and self.source.trigger == "continuous":
            model.follow("check", self.options, line_scan=self.line_scan)
        if (
            self.source
            and (self.options.join or self.options.faces)
            and not model.joins(self.options)
        ):
            raise FlawscopeError("`join` and `faces` are for boards")

    def _check_ports(self) -> None:
        of_plc = (self.plc.modbus_address, self.plc.opcua_address) if self.plc else ()
        ports = [one.port for one in (self.page, *of_plc) if one and one.port]
        if len(set(ports)) < len(ports):
            raise FlawscopeError("`modbus`, `opcua` and the page's `port` each need their own port")

    def _check_source(self) -> None:
        trigger = self.source and self.source.trigger
        if self.plc and not self.source:
            raise FlawscopeError("[plc] needs a [source] to take its pictures from")
        if trigger == "plc" and not self.plc:
            raise FlawscopeError('`trigger` "plc" needs a [plc] table, such as modbus = 5020')
        is_folder = isinstance(self.source, FolderSettings)
        if self.line_scan and (trigger != "continuous" or is_folder):
            raise FlawscopeError('`line_scan` is for a camera or a recording, with "continuous"')
        if (self.options.join or self.options.faces) and self.source and not is_folder:
            raise FlawscopeError(
                "`join` and `faces` go by the names of files, so they need a watched `folder`"
            )
