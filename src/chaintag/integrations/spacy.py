"""A spaCy pipeline component.

spaCy imports this module whenever it makes a pipeline, with or without the component. So the rest
of chaintag is imported at first use.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import chaintag
from chaintag.errors import ChaintagError, require

require("spacy", extra="spacy")

from spacy.language import Language  # noqa: E402
from spacy.pipeline import Pipe  # noqa: E402
from spacy.pipeline.spancat import spancat_score  # noqa: E402
from spacy.scorer import Scorer, get_ner_prf  # noqa: E402
from spacy.tokens import Doc  # noqa: E402
from spacy.training import Example  # noqa: E402

if TYPE_CHECKING:
    from chaintag.integrations._annotation import DocTargets
    from chaintag.runtime.tagger import Tagger

__all__ = ["make_component"]

_TARGETS = ("ents", "spans", "pos", "tag", "morph", "lemma")
# Where spaCy's span categoriser puts its spans, and displaCy looks for them.
_SPANS_KEY = "sc"


@dataclass(frozen=True, kw_only=True)
class _Settings:
    model: str | None  # an absolute path, or a model's name
    target: str | list[str] | None
    overwrite: bool
    threads: int | None
    options: dict[str, Any]
    spans_key: str = _SPANS_KEY


class _Component(Pipe):
    """Made by `nlp.add_pipe("chaintag", config=...)`. docs/deploy.md has the settings."""

    def __init__(self, name: str, settings: _Settings, tagger: "Tagger | None" = None) -> None:
        from chaintag.integrations._annotation import add_extensions

        self.name, self._settings, self._loaded = name, settings, tagger
        add_extensions()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        has_model = self._loaded or self._settings.model
        return _Component, (self.name, self._settings, self._tagger if has_model else None)

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        rest = iter(stream)
        while docs := list(islice(rest, batch_size)):
            try:
                self._annotate(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    @property
    def labels(self) -> tuple[str, ...]:
        from chaintag.data.tagset import TagSet
        from chaintag.integrations._annotation import label_of
        from chaintag.model.folder import read_layers
        from chaintag.model.names import local_folder

        tagset = TagSet((), "plain")
        if self._loaded:
            tagset = self._loaded.model.layers[0].tagset
        elif self._settings.model:
            # spacy.load asks before it calls from_disk, when the folder may be long gone.
            with suppress(ChaintagError, OSError):
                tagset = read_layers(local_folder(self._settings.model))[0].tagset
        return tuple(sorted(map(label_of, tagset.labels)))

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        targets, examples = self._targets(self._tagger), list(examples)
        scores = get_ner_prf(examples, **kwargs) if targets.ents else {}
        for key in targets.spans:
            scores |= spancat_score(examples, **kwargs | {"spans_key": key})
        for target in targets.tokens:
            # A set of features is compared by its key, which is 0 where there is none.
            kwargs["getter"] = (lambda token, _: token.morph.key) if target == "morph" else getattr
            scores |= Scorer.score_token_attr(examples, target, **kwargs)
        return scores

    def to_disk(self, path: str | PathLike[str], *, exclude: Iterable[str] = ()) -> None:
        """Writes a plain model folder, whose format is versioned."""
        from chaintag.model import write_model

        write_model(self._tagger.model, Path(path))

    def from_disk(self, path: str | PathLike[str], *, exclude: Iterable[str] = ()) -> "_Component":
        self._loaded = self._open(path)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """The model folder as a ZIP archive. It has no dates, so one model gives the same bytes."""
        data = BytesIO()
        with TemporaryDirectory() as folder, ZipFile(data, "w") as archive:
            self.to_disk(folder)
            for file in sorted(Path(folder).iterdir()):
                archive.writestr(ZipInfo(file.name), file.read_bytes())
        return data.getvalue()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "_Component":
        # Word vectors stay mapped, and Windows cannot delete a mapped file.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            try:
                with ZipFile(BytesIO(data)) as archive:
                    archive.extractall(folder)
            except BadZipFile as error:
                raise ChaintagError(
                    f"the bytes for {self.name!r} are damaged, or not from to_bytes: {error}"
                ) from None
            return self.from_disk(folder)

    @property
    def _tagger(self) -> "Tagger":
        """The model, opened at first use: after spacy.load, the config's folder may be gone."""
        if self._loaded is None:
            if self._settings.model is None:
                raise ChaintagError(
                    f'the component {self.name!r} has no model. Pass config={{"model": FOLDER}}.'
                )
            self._loaded = self._open(self._settings.model)
        return self._loaded

    def _open(self, folder: str | PathLike[str]) -> "Tagger":
        from chaintag.integrations._checks import check_usable

        tagger = chaintag.load(folder, threads=self._settings.threads)
        check_usable(tagger, self._settings.options)
        self._targets(tagger)
        return tagger

    def _targets(self, tagger: "Tagger") -> "DocTargets":
        from chaintag.integrations._annotation import targets_of

        return targets_of(tagger, _listed(self._settings.target), self._settings.spans_key)

    def _annotate(self, docs: list[Doc]) -> None:
        from chaintag.integrations._annotation import set_entities, set_tags

        tagger, overwrite, options = self._tagger, self._settings.overwrite, self._settings.options
        targets = self._targets(tagger)
        if targets.ents or targets.spans:
            set_entities(docs, tagger, targets, overwrite=overwrite, options=options)
        if targets.tokens:
            set_tags(docs, tagger, targets.tokens, overwrite=overwrite, options=options)


def _listed(target: str | list[str] | None) -> list[str]:
    return [target] if isinstance(target, str) else target or []


@Language.factory(
    "chaintag",
    default_config={
        "model": None,
        "target": None,
        "overwrite": False,
        "threads": None,
        "options": {},
        "spans_key": _SPANS_KEY,
    },
    assigns=[
        *("doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"),
        *("token.pos", "token.tag", "token.morph", "token.lemma"),
    ],
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    target: str | list[str] | None,
    overwrite: bool,
    threads: int | None,
    options: dict[str, Any],
    spans_key: str = _SPANS_KEY,
) -> _Component:
    for each in _listed(target):
        if each not in _TARGETS:
            raise ChaintagError(f"unknown target {each!r}: use {', '.join(_TARGETS)}")
    settings = _Settings(
        model=None if model is None else _from_anywhere(model),
        target=target,
        overwrite=overwrite,
        threads=threads,
        options=dict(options),
        spans_key=spans_key,
    )
    return _Component(name, settings)


def _from_anywhere(model: str) -> str:
    """The model's absolute path, which outlasts a change of directory, or else its name."""
    from chaintag.model.names import local_folder

    return str(folder.absolute()) if (folder := local_folder(model)).exists() else model
