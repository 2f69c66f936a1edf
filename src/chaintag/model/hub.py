"""The Hugging Face Hub: which names are its own, and fetching a model from it or from its cache."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from chaintag.data.terminal import notify
from chaintag.errors import ChaintagError, MissingExtraError, extra_command
from chaintag.model.manifest import MANIFEST, StoredFolder

# The files by which a Hugging Face model is known, and that hold its card.
HUB_CONFIG, HUB_CARD = "config.json", "README.md"
# A config.json can name kernels on the Hub, which Transformers would fetch and run. With these
# arguments it chooses among its own.
OWN_KERNELS = {"attn_implementation": None, "experts_implementation": None}
_NAME = re.compile(r"((?P<owner>\w[\w.-]*)/)?\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)
_FILE_SUFFIX = re.compile(
    r"\.(ann|bin|bio|conllu?|csv|emb|gz|iob2?|jsonl?|parquet|spacy|tsv|txt|vec|zip)(/|$)", re.I
)
# After this long with no answer from the Hub, the cache serves.
_PATIENCE_SECONDS = 5.0


def may_be_on_hub(name: object, *, needs_owner: bool = True) -> bool:
    """Whether it reads as OWNER/NAME or OWNER/NAME@REVISION, and not as a path, mistyped or not.

    The oldest encoders, such as roberta-base, are also known without their owner.
    """
    found = _NAME.fullmatch(name) if isinstance(name, str) else None
    if not found or _FILE_SUFFIX.search(found[0]) or Path(found[0]).exists():
        return False
    return not Path(found["owner"]).is_dir() if found["owner"] else not needs_owner


class HubModel:
    """A model on the Hub. Making one asks the Hub once, and says so if a download will follow.

    `offline` is true where the Hub did not give the model but the cache has it.
    """

    def __init__(self, name: str) -> None:
        if find_spec("huggingface_hub") is None:
            raise MissingExtraError(
                f"the model {name} does not exist here. If it is on the Hugging Face Hub, run: "
                + extra_command("hub")
            )
        from huggingface_hub import model_info

        self.name = name
        self.repository, _, revision = name.partition("@")
        self.revision = revision or None
        self._cached, self.offline = self._cached_folder(), False
        with self.explaining_failures():
            try:
                info = model_info(
                    self.repository, revision=self.revision, timeout=_PATIENCE_SECONDS
                )
            except Exception:
                if self._cached is None:
                    raise
                self.offline = True
                return
        if self._cached and self._cached.name != info.sha:
            self._cached = None
        if self._cached is None:
            notify(f"downloading {name} from the Hugging Face Hub")
        self._listed = {file.rfilename for file in info.siblings or ()}

    def folder(self) -> Path:
        """The folder of a chaintag model, with all its files. Of any other model, it need only
        have the configuration and the card."""
        with self.explaining_failures():
            folder = self._cached or self._first_files()
            if (folder / MANIFEST).exists():
                # The folder is named for its commit, so the files are those of this manifest.
                for file in StoredFolder(folder).fields.get("files", ()):
                    if not (folder / file).exists():
                        self._download(file, folder.name)
        return folder

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Turns what the Hub's client and the network raise into the cause and the way out."""
        try:
            yield
        except ChaintagError:
            raise
        except Exception as error:
            raise ChaintagError(f"cannot open the model {self.name}: {_cause(error)}") from None

    def _cached_folder(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        for file in MANIFEST, HUB_CONFIG:
            found = try_to_load_from_cache(self.repository, file, revision=self.revision)
            if isinstance(found, str):
                return Path(found).parent
        return None

    def _first_files(self) -> Path:
        """Downloads the file that says what the model is, and its card if it has one."""
        known_by = next((file for file in (MANIFEST, HUB_CONFIG) if file in self._listed), None)
        if known_by is None:
            raise ChaintagError(
                f"{self.name} on the Hugging Face Hub is not a chaintag model: it has no {MANIFEST}"
            )
        folder = self._download(known_by, self.revision).parent
        if HUB_CARD in self._listed:
            with suppress(OSError):
                self._download(HUB_CARD, folder.name)
        return folder

    def _download(self, file: str, revision: str | None) -> Path:
        from huggingface_hub import hf_hub_download

        return Path(
            hf_hub_download(self.repository, file, revision=revision, local_files_only=self.offline)
        )


def _cause(error: BaseException) -> str:
    # Every supported version has its errors here, though the newer ones do not declare them.
    utils = import_module("huggingface_hub.utils")
    advice: dict[type[BaseException], str] = {
        utils.GatedRepoError: (
            "it is gated on the Hugging Face Hub. Accept its terms on its page there, and set "
            "HF_TOKEN to that account's token."
        ),
        utils.RevisionNotFoundError: "the Hugging Face Hub has no such revision of it.",
        utils.RepositoryNotFoundError: (
            "no folder has that name, and the Hugging Face Hub has no public model of it. For a "
            "private one, set HF_TOKEN to a token that may read it."
        ),
    }
    # Transformers wraps the client's errors in its own.
    cause: BaseException | None = error
    while cause is not None:
        for kind, text in advice.items():
            if isinstance(cause, kind):
                return text
        cause = cause.__cause__
    return (
        "no folder has that name, and neither the Hugging Face Hub nor its cache gave it whole. "
        f"{type(error).__name__}: {' '.join(str(error).split())}"
    )
