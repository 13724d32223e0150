"""Running a network."""

import numpy as np
import onnxruntime

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError


class Session:
    """A network with one input and one output. Each call uses one thread; calls may overlap."""

    def __init__(self, graph: bytes) -> None:
        # ONNX names an outside file under this key, which no graph of ours holds.
        if b"location" in graph:
            raise FlawscopeError("its network points at files outside the model")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it keeps a plan for every input size ever seen
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise FlawscopeError(f"its network is damaged: {error}") from error

    def __call__(self, x: Array) -> Array:
        output: Array = self._session.run(None, {"input": x})[0]
        return output

    def check(self, given: tuple[int, ...], expected: tuple[int, ...]) -> None:
        """Refuse a network that does not turn the one shape into finite numbers of the other."""
        try:
            output = self(np.ones(given, np.float32))
        except Exception as error:
            raise FlawscopeError(f"its network does not run: {error}") from error
        if output.shape != expected or not np.isfinite(output).all():
            raise FlawscopeError("its network does not fit the rest of the model")
