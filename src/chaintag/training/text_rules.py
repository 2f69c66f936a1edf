"""Which format's rules for text a training follows."""

import json
from contextlib import suppress

from safetensors import SafetensorError, safe_open

from chaintag.bundle.manifest import CHECKPOINT, MANIFEST
from chaintag.data import Tokenizer
from chaintag.data.text.versions import TOKENIZERS
from chaintag.training.job import Job


def tokenizer_class(job: Job) -> type[Tokenizer]:
    """That of the source model, or of the training that is resumed, or else the newest."""
    if job.source_model:
        return type(job.source_model.tokenizer)
    # What is damaged or too new is refused later, by the code that loads it.
    with suppress(OSError, SafetensorError, LookupError, TypeError, ValueError, RecursionError):
        if job.resume and job.out and (job.out / CHECKPOINT).exists():
            with safe_open(job.out / CHECKPOINT, "np") as file:
                return TOKENIZERS[json.loads(file.metadata()["chaintag"])["format"]]
        if job.resume and job.out:
            return TOKENIZERS[json.loads((job.out / MANIFEST).read_bytes())["chaintag_format"]]
    return Tokenizer
