"""Opens Hugging Face models by name or folder. No code that comes with a model is ever run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from chaintag.errors import ChaintagError, require
from chaintag.model.hub import OWN_KERNELS, HubModel, may_be_on_hub
from chaintag.runtime.subwords import Subwords

_LONGEST_WINDOW = 8192


@contextmanager
def quietly() -> Iterator[Any]:
    """Gives the `transformers` module, without its reports on the weights that go unused."""
    require("transformers", extra="transformers")
    import transformers

    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def longest_window(network: Any) -> int:
    # RoBERTa's positions start after its padding's, so it has two fewer than it lists.
    padding = getattr(getattr(network.base_model, "embeddings", None), "padding_idx", -1)
    positions: int = getattr(network.config, "max_position_embeddings", 0) - (padding + 1)
    return positions if 0 < positions < _LONGEST_WINDOW else _LONGEST_WINDOW


class Pretrained:
    """An encoder, or with `classifier` a token classifier, and its CRF if it has one."""

    def __init__(self, name: str, *, classifier: bool = False) -> None:
        self.name = name
        self._on_hub = HubModel(name) if may_be_on_hub(name, needs_owner=False) else None
        if not (self._on_hub or Path(name).is_dir()):
            raise ChaintagError(f"cannot open the Hugging Face model {name!r}: no such folder")
        with quietly() as transformers:
            config = self._open(transformers.AutoConfig)
            if config.is_encoder_decoder or not hasattr(config, "hidden_size"):
                raise ChaintagError(f"{name} is a {config.model_type} model, not a text encoder")
            tokenizer = self._open(transformers.AutoTokenizer)
            if not tokenizer.is_fast:
                raise ChaintagError(
                    f"the tokenizer of {name} cannot align subwords with words. Choose a model "
                    "that has a tokenizer.json."
                )
            if len(tokenizer) <= len(tokenizer.all_special_ids):
                raise ChaintagError(f"{name} has no tokenizer. Save one in its folder.")
            auto = transformers.AutoModel
            if classifier:
                from chaintag.nn.transformer.classifier import AutoModelWithCRF

                has_crf = hasattr(config, "crf_scheme")
                auto = AutoModelWithCRF if has_crf else transformers.AutoModelForTokenClassification
            self.network, report = self._open(
                auto, dtype=torch.float32, output_loading_info=True, **OWN_KERNELS
            )
        if lacking := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ChaintagError(f"{name} has no weights for {lacking[0]}, so it cannot serve here")
        if max(tokenizer.get_vocab().values()) >= len(self.network.get_input_embeddings().weight):
            raise ChaintagError(
                f"the tokenizer of {name} has more subwords than its table has rows. "
                "Call resize_token_embeddings, and save the model again."
            )
        self.tokenizer: bytes = tokenizer.backend_tokenizer.to_str().encode()
        self.subwords = Subwords(self.tokenizer)
        self.window: int = min(longest_window(self.network), tokenizer.model_max_length)

    def _open(self, auto: Any, **options: object) -> Any:
        options["trust_remote_code"] = False
        if hub := self._on_hub:
            options |= {"revision": hub.revision or "main", "local_files_only": hub.offline}
            with hub.explaining_failures():
                return auto.from_pretrained(hub.repository, **options)
        try:
            return auto.from_pretrained(self.name, local_files_only=True, **options)
        except Exception as error:  # Each format's library raises its own.
            cause = " ".join(str(error).split())
            raise ChaintagError(
                f"cannot open the Hugging Face model {self.name!r}: {cause}"
            ) from None
