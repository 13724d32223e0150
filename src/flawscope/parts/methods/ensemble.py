"""The methods that a model uses, acting as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from flawscope.core.arrays import Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.onnx import Session
from flawscope.core.threads import one_blas_thread
from flawscope.io.modelfile import ModelFile
from flawscope.parts.methods.allowances import Allowances
from flawscope.parts.methods.method import Method, Reading, Scorer
from flawscope.parts.methods.patch.method import PatchMethod

_MAX_ZOOM = 128


@dataclass(frozen=True)
class Ensemble:
    """The methods, and in the same order the scorer that each has learned."""

    methods: Sequence[Method]
    scorers: Sequence[Scorer]
    allowances: Allowances | None = None

    def describe(self, pixels: Pixels) -> list[Any]:
        """Describe a picture by each method."""
        return [method.describe(pixels) for method in self.methods]

    def read(self, descriptions: Sequence[Any]) -> Reading:
        """Gather the signals of all the methods."""
        with one_blas_thread():
            pairs = zip(self.scorers, descriptions, strict=True)
            reading = Reading.join([scorer.read(described) for scorer, described in pairs])
        return self.allowances(reading) if self.allowances else reading

    def reasons(self, descriptions: Sequence[Any]) -> list[str]:
        """Say in words what weighed most with each method."""
        pairs = zip(self.scorers, descriptions, strict=True)
        return [reason for scorer, described in pairs for reason in scorer.reasons(described)]

    def store(self, file: ModelFile) -> None:
        """Put every method and scorer into `file`."""
        for method, scorer in zip(self.methods, self.scorers, strict=True):
            method.store(file)
            scorer.store(file)
        file.put("allowances", self.allowances)

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        """Read back the ensemble that `store` put into `file`."""
        methods: list[Method] = []
        if "zoom" in file.manifest:
            zoom = file.setting("zoom", float)
            broad_zoom = file.setting("broad_zoom", float | None)
            border = file.setting("border", float)
            if not (0 < zoom <= _MAX_ZOOM and 0 < (broad_zoom or 1) <= 1 and 0 <= border < 0.25):
                raise FlawscopeError(f"its zoom, {zoom}, or its border is out of range")
            backbone = Session(file.graph("backbone"), spread=True)
            methods.append(PatchMethod(backbone, zoom, broad_zoom, border))
            if file.has("transformer"):  # imported only now, as the ONNX writer is slow to load
                from flawscope.parts.methods.thorough import TransformerMethod

                network = Session(file.graph("transformer"), spread=True)
                methods.append(TransformerMethod(network, zoom))
        if "descriptor" in file.manifest:  # imported only now, as Numba is slow to load
            from flawscope.features.threshold_stack.descriptors import Descriptor
            from flawscope.parts.methods.sfd_paper import PaperMethod
            from flawscope.parts.methods.threshold_stack import ThresholdStackMethod

            kind = PaperMethod if file.has("svm") else ThresholdStackMethod
            methods.append(kind(file.setting("descriptor", Descriptor)))
        if not methods:
            raise FlawscopeError("its method is unknown to this Flawscope; upgrade")
        scorers = [method.restore_scorer(file) for method in methods]
        return cls(methods, scorers, file.take_if_stored("allowances", Allowances))
