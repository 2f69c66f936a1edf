"""Turns a transformer model's encoder into an ONNX graph."""

import contextlib
import io
import logging
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from chaintag.errors import ChaintagError, require
from chaintag.kernels.chain import Ints
from chaintag.kernels.network import Float32Array
from chaintag.model import Model
from chaintag.model.folder import ENCODER_GRAPH, SUBWORDS
from chaintag.model.weights import Weights
from chaintag.nn.transformer.encoder import SubwordEncoder, load_encoder
from chaintag.runtime.subwords import Subwords
from chaintag.runtime.transformer.exported import ExportedEncoder

_MOST_BYTES = 2**31 - 2**20  # of one ONNX file


def exported_model(stored: Model, *, int8: bool) -> Model:
    """The same model, with a graph in place of the encoder's weights."""
    require("onnxscript", extra="transformers")
    encoder = load_encoder(stored, Weights(stored.weights, stored.name))
    if not int8 and sum(4 * x.numel() for x in encoder.parameters()) > _MOST_BYTES:
        raise ChaintagError("this encoder is over the 2 GB that an ONNX file holds. Pass --int8.")
    from chaintag.nn.transformer.quantise import even_out, quantise

    probe = partial(_probe, encoder, Subwords(stored.files[SUBWORDS]))
    # Of another shape than is traced, since tracing can fix a size in the graph.
    trial = probe(3, 6)
    expected = encoder.encode(trial, 1)
    if int8:
        even_out(
            encoder, torch.from_numpy(probe(8, min(stored.settings.transformer.window - 4, 28)))
        )
    model = _trace(encoder, probe(2, 4))
    if int8:
        quantise(model)
    exported = replace(
        stored,
        weights={name: x for name, x in stored.weights.items() if not name.startswith("encoder.")},
        files={SUBWORDS: stored.files[SUBWORDS], ENCODER_GRAPH: model.SerializeToString()},
    )
    found = ExportedEncoder(exported, Weights({}, stored.name)).encode(trial, 1)
    _check(found, expected, tolerance=0.3 if int8 else 1e-3)
    return exported


def _trace(encoder: SubwordEncoder, subwords: Ints) -> Any:
    encoder.network.set_attn_implementation("eager")
    any_size = {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            program = torch.onnx.export(
                encoder,
                (torch.from_numpy(subwords),),
                input_names=["subwords"],
                output_names=["states"],
                dynamic_shapes=[any_size],
                dynamo=True,  # the default only from PyTorch 2.9
                opset_version=20,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = " ".join(str(error.__cause__ or error).split())[:300]
        raise ChaintagError(f"PyTorch cannot export this encoder: {cause}") from None
    finally:
        logging.disable(level)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    return model


def _probe(encoder: SubwordEncoder, subwords: Subwords, windows: int, length: int) -> Ints:
    """Windows of random subwords, from the commoner part of the table."""
    size, random = encoder.network.config.vocab_size, np.random.default_rng(0)
    rows = random.integers(size // 16, size // 3, (windows, length)).tolist()
    return np.array([[*subwords.opening, *row, *subwords.closing] for row in rows])


def _check(ours: Float32Array, theirs: Float32Array, tolerance: float) -> None:
    errors = np.linalg.norm(ours - theirs, axis=2) / np.linalg.norm(theirs, axis=2)
    if not (error := np.median(errors)) <= tolerance:
        raise ChaintagError(f"the exported encoder is {error:.1%} off its source, and was not kept")
