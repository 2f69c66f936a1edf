"""spaCy's `en_core_web_trf`, cut down to what finds entities, with its encoder in 8 bits."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import spacy
import torch
from spacy.tokens import Doc, Token
from spacy_curated_transformers.models.output import DocTransformerOutput
from thinc.types import Ragged
from torch import Tensor

from chaintag.model.writing import write_whole
from chaintag.nn.transformer.quantise import even_out, quantise
from models.en.rebuild.sources import BREAK, Span

NAME = "en_core_web_trf"
_UNUSED = ("tagger", "parser", "attribute_ruler", "lemmatizer")
_MOST_SUBWORDS = 288  # twice the window that it was trained on


class FastTeacher:
    """Finds entities on one thread. `graph` keeps the exported encoder, and is made if missing.

    Each text is one window, and only texts of one length share a batch. So no subword is encoded
    twice, as in spaCy's overlapping windows, and none is padding.
    """

    def __init__(self, graph: Path) -> None:
        self._nlp = spacy.load(NAME, exclude=_UNUSED)
        transformer = self._nlp.get_pipe("transformer").model
        self._subwords = transformer.get_ref("piece_encoder")
        if not graph.exists():
            network = transformer.get_ref("transformer").shims[0]._model
            write_whole(graph, _int8_graph(_Encoder(network).eval().requires_grad_(False)))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, texts: Sequence[str]) -> list[list[Span] | None]:
        tokens = [[t for t in self._nlp.make_doc(text) if _is_read(t)] for text in texts]
        docs = [self._doc(text, kept) for text, kept in zip(texts, tokens, strict=True)]
        subwords, batches = self._subwords.predict(docs), defaultdict(list)
        for row, pieces in enumerate(subwords):
            if len(pieces.dataXd) <= _MOST_SUBWORDS:
                batches[len(pieces.dataXd)].append(row)
        found: list[list[Span] | None] = [None] * len(texts)
        for rows in batches.values():
            ids = np.array([subwords[row].dataXd for row in rows], np.int64)
            for row, states in zip(
                rows, self._session.run(None, {"subwords": ids})[0], strict=True
            ):
                # Without the marks of the start and the end.
                inner = Ragged(states[1:-1], subwords[row].lengths[1:-1])
                docs[row]._.trf_data = DocTransformerOutput(
                    all_outputs=[inner], last_layer_only=True
                )
                kept = tokens[row]
                found[row] = [
                    (kept[entity.start].idx, _end(kept[entity.end - 1]), entity.label_)
                    for entity in self._nlp.get_pipe("ner")(docs[row]).ents
                ]
        return found

    def _doc(self, text: str, tokens: Sequence[Token]) -> Doc:
        """These tokens alone. A sentence starts after a break or a link, so no entity spans one."""
        gaps = [text[_end(a) : b.idx] for a, b in pairwise(tokens)]
        starts = [True, *(True if BREAK in gap or gap.strip() else None for gap in gaps)]
        return Doc(
            self._nlp.vocab,
            words=[token.text for token in tokens],
            spaces=[*map(bool, gaps), False][: len(tokens)],
            sent_starts=starts[: len(tokens)],
        )


def _is_read(token: Token) -> bool:
    """A link is no entity, and can take as many subwords as the rest of a tweet."""
    return not token.is_space and not token.text.startswith(("http://", "https://"))


def _end(token: Token) -> int:
    return token.idx + len(token)


class _Encoder(torch.nn.Module):
    """The pipeline's RoBERTa, from subwords [windows, subwords] to its last states."""

    width = 768

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        for layer in network.curated_encoder.layers:
            layer.mha.attention = _Attention()

    def forward(self, subwords: Tensor) -> Tensor:
        return self.network(subwords).all_outputs[-1]


class _Attention(torch.nn.Module):
    """Attention with no mask. Nothing is padding, and the pipeline's mask cannot be exported."""

    def forward(self, keys: Tensor, queries: Tensor, values: Tensor, mask: object) -> Tensor:
        scores = queries @ keys.transpose(-2, -1) / keys.shape[-1] ** 0.5
        return scores.softmax(-1) @ values


def _int8_graph(encoder: _Encoder) -> bytes:
    probe = torch.randint(3_000, 16_000, (8, 30), generator=torch.Generator().manual_seed(0))
    probe[:, 0], probe[:, -1] = 0, 2  # RoBERTa's marks of the start and the end
    even_out(encoder, probe)
    program = torch.onnx.export(
        encoder,
        (probe[:2, :6].contiguous(),),
        input_names=["subwords"],
        dynamic_shapes=[{0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}],
        opset_version=20,
        verbose=False,
    )
    model = program.model_proto
    quantise(model)
    return model.SerializeToString()
