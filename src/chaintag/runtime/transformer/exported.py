"""Runs an exported encoder with ONNX Runtime."""

import os
from typing import Any

from chaintag.errors import require
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array


class ExportedEncoder:
    def __init__(self, graph: bytes) -> None:
        require("onnxruntime", extra="onnx")
        self._graph = graph
        # A session's threads are fixed when it is made, and do not survive `fork`.
        self._sessions: dict[tuple[int, int], Any] = {}

    def __call__(self, subwords: Ints, threads: int) -> Float32Array:
        key = os.getpid(), threads
        if key not in self._sessions:
            self._sessions.setdefault(key, self._open(threads))
        states: Float32Array = self._sessions[key].run(None, {"subwords": subwords})[0]
        return states

    def _open(self, threads: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # Between calls the decoder needs the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])
