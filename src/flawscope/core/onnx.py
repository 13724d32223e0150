"""Running a network."""

import os
from typing import Any

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.core.threads import threads

INPUT = "input"

# Unless told before it is imported, ONNX Runtime reports its use over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Session:
    """A network from uint8 pictures, (N, H, W, C), to one output. Calls may overlap.

    Each call uses one thread, unless `spread` lets one that comes from outside the pool use all.
    """

    def __init__(self, graph: bytes, *, spread: bool = False) -> None:
        # ONNX names an outside file under this key, which no graph of ours holds.
        if b"location" in graph:
            raise FlawscopeError("its network points at files outside the model")
        self.graph, self._spread = graph, spread
        self._sessions: dict[int, Any] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_sessions": {}}  # another process opens its own

    def __call__(self, x: Array) -> Array:
        count = threads() if self._spread else 1
        if count not in self._sessions:
            self._sessions[count] = self._open(count)
        return self._sessions[count].run(None, {INPUT: x})[0]

    def _open(self, count: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = count, 1
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False  # it keeps a plan for every input size ever seen
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def check(self, given: tuple[int, ...], expected: tuple[int, ...]) -> None:
        """Refuse a network that does not turn the one shape into finite numbers of the other."""
        try:
            output = self(np.zeros(given, np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise FlawscopeError(f"its network is damaged: {error}") from error
        if output.shape != expected or not np.isfinite(output).all():
            raise FlawscopeError("its network does not fit the rest of the model")
