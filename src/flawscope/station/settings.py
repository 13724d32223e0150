"""Everything that a station is told, checked once."""

import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flawscope.boards.options import BoardOptions
from flawscope.core.errors import FlawscopeError
from flawscope.models import TIMBER


@dataclass(frozen=True)
class FolderSettings:
    """The folder that a camera writes to."""

    path: Path
    board_wait: float = 3
    """The longest pause, in seconds, between the pictures of one board."""

    def __post_init__(self) -> None:
        if not self.path.is_dir():
            raise FlawscopeError(f"{self.path} is not a folder")


@dataclass(frozen=True, kw_only=True)
class PageSettings:
    """Where HTTP and the page are served, and to whom."""

    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    max_upload_mb: int = 200

    def __post_init__(self) -> None:
        if not is_loopback(self.host) and not self.token:
            raise FlawscopeError(
                f"`host` {self.host} lets other PCs in, so it needs `token` or FLAWSCOPE_TOKEN"
            )


@dataclass(frozen=True, kw_only=True)
class StationSettings:
    """The models and their options, the log, and where pictures come from and results go."""

    models: Sequence[str | Path] = (TIMBER,)
    """Files, or `timber`. Each is known by its stem."""
    options: BoardOptions = field(default_factory=BoardOptions)
    log: Path
    keep_days: float = 30
    """How long pictures are kept, unless they have been corrected."""
    folder: FolderSettings | None = None
    page: PageSettings | None = None
    mqtt: str | None = field(default=None, repr=False)
    backbone: Path | None = None
    """For retraining without a network."""

    def __post_init__(self) -> None:
        if not self.keep_days >= 0:
            raise FlawscopeError(f"`keep_days` must be 0 or more, not {self.keep_days}")
        names = [Path(model).stem for model in self.models]
        if twice := [name for name in names if names.count(name) > 1]:
            raise FlawscopeError(f"two models are named {twice[0]}; rename one of the files")

    @property
    def sender(self) -> str:
        """What the log and MQTT call this station."""
        return "watch" if self.folder else "serve"


def is_loopback(host: str) -> bool:
    """Whether only this PC can be meant."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
