"""Runs an exported encoder with ONNX Runtime."""

import os
from typing import Any

import numpy as np

from chaintag.errors import require
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.model import Model
from chaintag.model.folder import ENCODER_GRAPH
from chaintag.model.manifest import damaged
from chaintag.model.weights import Weights


class ExportedEncoder:
    """A model's ONNX graph, which holds the encoder's weights itself."""

    def __init__(self, model: Model, weights: Weights) -> None:
        require("onnxruntime", extra="onnx")
        self._graph = model.files[ENCODER_GRAPH]
        # A session's threads are fixed when it is made, and do not survive `fork`.
        self._sessions: dict[tuple[int, int], Any] = {}
        try:
            trial = {"subwords": np.zeros((1, 3), np.int64)}
            states = self._open(1, optimised=False).run(None, trial)[0]
        except Exception as error:  # ONNX Runtime's errors have no class in common.
            raise damaged(model.name, f"its graph does not run ({error!s:.200})") from None
        if not np.isfinite(states).all():
            raise damaged(model.name, "its graph gives NaN or infinity")
        self.width: int = states.shape[2]

    def encode(self, subwords: Ints, threads: int) -> Float32Array:
        """From subwords [windows, subwords] to states [windows, subwords, width]."""
        key = os.getpid(), threads
        if key not in self._sessions:
            self._sessions.setdefault(key, self._open(threads))
        states: Float32Array = self._sessions[key].run(None, {"subwords": subwords})[0]
        return states

    def _open(self, threads: int, *, optimised: bool = True) -> Any:
        """A session. One that is not optimised opens sooner, and serves for a single trial."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        # Between calls the decoder needs the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if not optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.add_session_config_entry("session.disable_prepacking", "1")
        return onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])
