"""Adds a CRF to any of Hugging Face's token classifiers."""

from functools import cache
from os import PathLike
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.initialization import zeros_
from transformers.modeling_outputs import TokenClassifierOutput

from chaintag.crf import CRF, Chain
from chaintag.crf.potentials import SKIP
from chaintag.errors import ChaintagError
from chaintag.model.hub import OWN_KERNELS

# These say where the files are, so the configuration and the weights both need them.
_HUB_OPTIONS = (
    "cache_dir",
    "force_download",
    "local_files_only",
    "proxies",
    "revision",
    "subfolder",
    "token",
)


class AutoModelWithCRF:
    """Opens a model as `AutoModelForTokenClassification` does, and adds a CRF to it."""

    @staticmethod
    def from_pretrained(
        name: str | PathLike[str], *, scheme: str | None = None, **options: Any
    ) -> Any:
        """`scheme` is that of the labels, where their names do not show it."""
        config = options.pop("config", None)
        hub = {key: options[key] for key in _HUB_OPTIONS if key in options}
        kernels = {key: options.pop(key, None) for key in OWN_KERNELS}
        if config is None:
            options.setdefault("trust_remote_code", False)
            auto = transformers.AutoConfig
            config, options = auto.from_pretrained(name, return_unused_kwargs=True, **options)
        config.crf_scheme = scheme or getattr(config, "crf_scheme", None)
        mapping: Any = transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING
        if type(config) not in mapping:
            raise ChaintagError(f"transformers has no token classifier for {config.model_type}")
        return _with_crf(mapping[type(config)]).from_pretrained(
            name, config=config, **options | hub | kernels
        )


def _blank_model(classifier: Any) -> Any:
    """What a pickle's state is put into. Pickles name this function."""
    return object.__new__(_with_crf(classifier))


@cache
def _with_crf(classifier: Any) -> Any:
    class WithCRF(classifier):  # type: ignore[misc]
        accepts_loss_kwargs = False

        def __init__(self, config: Any) -> None:
            super().__init__(config)
            names = [config.id2label[number] for number in range(config.num_labels)]
            self.crf = CRF.from_tags(names, batch_first=True, scheme=config.crf_scheme)

        def __reduce__(self) -> tuple[Any, ...]:
            # Pickle finds a class by its name, and this one is made on demand.
            return _blank_model, (classifier,), self.__getstate__()

        def _init_weights(self, module: nn.Module) -> None:
            if isinstance(module, CRF):
                for parameter in module.parameters():
                    zeros_(parameter)  # unless it was loaded
            else:
                super()._init_weights(module)

        def chain(self, input_ids: Tensor, word_mask: Tensor, **inputs: Any) -> Chain:
            """The distribution over the tags of the subwords that `word_mask` marks."""
            emissions = super().forward(input_ids=input_ids, **inputs).logits
            return self.crf.chain(emissions.float(), word_mask.bool())

        def forward(
            self,
            input_ids: Tensor,
            attention_mask: Tensor | None = None,
            token_type_ids: Tensor | None = None,
            labels: Tensor | None = None,
            word_mask: Tensor | None = None,
            **inputs: Any,
        ) -> TokenClassifierOutput:
            """The logits are 1 on the best path and 0 elsewhere, so `argmax` reads it off."""
            if labels is not None:
                word_mask = labels != SKIP
            elif word_mask is None:
                raise ChaintagError(
                    "the CRF must know which subwords stand for words. Pass labels, or a word_mask "
                    "that is true at each word's first subword. Trainer withholds the labels "
                    "under label_smoothing_factor, which does not go with a CRF."
                )
            inputs |= {} if token_type_ids is None else {"token_type_ids": token_type_ids}
            outputs = super().forward(input_ids=input_ids, attention_mask=attention_mask, **inputs)
            chain = self.crf.chain(outputs.logits.float(), word_mask.bool())
            with torch.no_grad():
                numbers = torch.arange(self.crf.num_tags, device=input_ids.device)
                logits: Any = (chain.best()[0][..., None] == numbers).float()
            loss: Any = None
            if labels is not None:
                loss = -chain.log_prob(labels, strict=True).sum() / word_mask.sum().clamp(min=1)
            return TokenClassifierOutput(loss, logits, outputs.hidden_states, outputs.attentions)

    WithCRF.__name__ = WithCRF.__qualname__ = f"{classifier.__name__}WithCRF"
    return WithCRF
