"""Pretrained weights: from the Hugging Face hub, or from a folder on a PC without a network."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.io.atomic import write_file

_ON_THE_HUB = "model.safetensors"
_LONGEST_WAIT_S = 86_400
"""Behind a mirror, the hub's wait is often set to decades, which overflows in its client."""


class Pretrained(NamedTuple):
    """One revision of a network's weights, and the name of their file in a user's folder."""

    repository: str
    revision: str
    file_name: str

    def fetch(self, folder: Path) -> Path:
        """Save the weights in `folder`."""
        write_file(folder / self.file_name, self.download().read_bytes())
        return folder / self.file_name

    def download(self) -> Path:
        """Give the file in the hub's cache, which is filled the first time."""
        # The hub's client reads this when it is imported, and otherwise tells the hub of this PC.
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)
        cached = try_to_load_from_cache(self.repository, _ON_THE_HUB, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        try:
            return Path(hf_hub_download(self.repository, _ON_THE_HUB, revision=self.revision))
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            raise FlawscopeError(
                f"the pretrained backbone {self.repository} could not be downloaded from "
                f"huggingface.co ({type(error).__name__}). You can:\n"
                "  - connect this PC to the internet and try again;\n"
                "  - run 'flawscope fetch DIR' on another PC, copy DIR here and give it as "
                "`backbone`;\n"
                "  - or use `method` sfd, which needs no backbone but misses small flaws."
            ) from error

    def build(
        self,
        folder: str | os.PathLike[str] | None,
        write_graph: Callable[[Mapping[str, Array]], bytes],
    ) -> bytes:
        """Give the ONNX graph that is written from the weights in `folder`, or on the hub."""
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        file = self.download() if folder is None else Path(folder)
        if file.is_dir():
            file = file / self.file_name
        try:
            return write_graph(load_file(file))
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise FlawscopeError(
                f"{file} is missing, damaged or not the weights of {self.repository} ({error}); "
                "make the folder again with: flawscope fetch DIR"
            ) from error
