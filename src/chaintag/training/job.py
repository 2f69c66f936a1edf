"""A training as the user asks for it: its inputs, its folder, and what it reports."""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from chaintag.bundle import Bundle, Settings, read_bundle, write_bundle
from chaintag.bundle.folder import CHECKPOINT, MANIFEST, TEACHER_SCORES, is_ours
from chaintag.data import Sentence, TagSet, Tokenizer
from chaintag.data.formats.conllu import is_named_conllu
from chaintag.errors import ChaintagError, ChaintagWarning, require
from chaintag.kernels import default_threads
from chaintag.runtime.backend import Backend
from chaintag.runtime.tagger import Tagger
from chaintag.training.calibration import calibrate
from chaintag.training.fine_tuning import filled_in
from chaintag.training.loop.epochs import fit
from chaintag.training.loop.process_group import ProcessGroup
from chaintag.training.output_folder import check_folder, check_same_run, comparable
from chaintag.training.plan import Run, Trainer, UserCost
from chaintag.training.recipe import Recipe
from chaintag.training.supervision import corpora
from chaintag.training.supervision.corpora import Corpora, Labelled, TrainingData
from chaintag.training.trainers.linear import LinearTrainer
from chaintag.training.vectors import coverage, open_vectors


@dataclass(frozen=True, kw_only=True)
class Job:
    """Everything that can be refused is refused before the slow steps."""

    backend: Callable[[Bundle], Backend]
    recipe: Recipe
    out: Path | None = None
    vectors: str | PathLike[str] | None = None
    origin: Bundle | None = None
    cost: UserCost | None = None
    seed: int = 0
    threads: int | None = None
    resume: bool = False
    overwrite: bool = False
    quiet: bool = False
    reading: Mapping[str, Any] = field(default_factory=dict)
    team: ProcessGroup = field(default_factory=ProcessGroup.of_environment)

    def __post_init__(self) -> None:
        if not (isinstance(self.seed, int) and 0 <= self.seed < 2**63):
            raise ChaintagError(f"the seed must be from 0 to 2**63 - 1, not {self.seed}")
        if self.threads is not None and not 1 <= self.threads <= 1024:
            raise ChaintagError(f"threads must be from 1 to 1024, not {self.threads}")
        if self.resume and (self.overwrite or self.out is None):
            raise ChaintagError(
                "resume needs the `out` of the first run, and does not go with overwrite"
            )
        if self.origin and self.vectors is not None:
            raise ChaintagError("a model keeps its vectors when it goes on. Leave --vectors out.")
        if self.out and self.team.leads:
            check_folder(self.out, resume=self.resume, overwrite=self.overwrite)

    @property
    def own_threads(self) -> int:
        return self.threads or max(default_threads() // self.team.local_size, 1)

    @property
    def is_quiet(self) -> bool:
        return self.quiet or not self.team.leads

    def say(self, message: str) -> None:
        if not self.is_quiet:
            print(message, file=sys.stderr)

    def train(self, train: Corpora, dev: Labelled | None) -> Bundle:
        material = self.read(train, self.origin.tagset if self.origin else None)
        material = self.with_dev(material, dev)
        if not material.dev and (places := corpora.scorable(material, self.recipe.preview())):
            message = "no sentence can be spared for a dev set, so dev scores are training scores"
            warnings.warn(message, ChaintagWarning, stacklevel=3)
            material = replace(material, dev=[material.train[place] for place in places])
        if self.origin:
            # After the dev set is chosen, which must hold no guesses.
            material = filled_in(material, Tagger(self.origin, self.backend, self.own_threads))
        return self.carry_out(self.plan(material))

    def read(self, train: Corpora, known: TagSet | None = None) -> TrainingData:
        parts = corpora.read_corpora(train, self._reading)
        material, first = corpora.join(parts, self.recipe.preview(), known), 0
        for part in parts:
            if absent := ", ".join(sorted(material.unmarked[first])):
                self.say(
                    f"{corpora.name_of(part)} never marks {absent}, so its O may be that too. "
                    "If its O means O, pass --set unknown_types=false."
                )
            elif self.origin and known and known.marks_spans and not any(s.entities for s in part):
                message = (
                    f"{corpora.name_of(part)} has no entities, and teaches that there are none"
                )
                warnings.warn(message, ChaintagWarning, stacklevel=4)
            first += len(part)
        return material

    def with_dev(self, material: TrainingData, dev: Labelled | None) -> TrainingData:
        settings = self.recipe.preview()
        if dev is not None:
            sentences = corpora.read_labelled(dev, "the dev set", self._reading)
            return corpora.with_dev(material, sentences, settings)
        places = corpora.scorable(material, settings)
        held = corpora.hold_out(material.train, places, self.seed, documents=settings.context)
        if places:
            self.say(f"no dev set: {len(held):,} training sentences are held out for one")
        return material.split(held)

    def plan(self, material: TrainingData, tokenizer: Tokenizer | None = None) -> Run:
        tagset, origin = material.tagset, self.origin
        tokens = sum(len(sentence.tokens) for sentence in material.train)
        vectors = origin.vectors if origin else None
        settings = self.recipe.settings(
            tokens=tokens, vectors=self.vectors is not None, spans=tagset.marks_spans
        )
        self.trainer_for(settings, tagset)
        self.say(
            f"training on {len(material.train):,} sentences, {tokens:,} tokens, "
            f"{len(tagset.tags)} tags ({tagset.scheme}); {len(material.dev):,} dev sentences; "
            f"recipe {self.recipe.name}"
        )
        if self.vectors is not None:
            vectors = open_vectors(self.vectors)
            for line in coverage(vectors, {"training": material.train, "dev": material.dev}):
                self.say(line)
        return Run(
            material=material,
            tokenizer=origin.tokenizer if origin else tokenizer or Tokenizer.fit(material.train),
            vectors=vectors,
            recipe=self.recipe.name,
            settings=settings,
            seed=self.seed,
            threads=self.own_threads,
            origin=origin,
            team=self.team,
        )

    def carry_out(self, run: Run) -> Bundle:
        out = self.out
        if out and self.resume and is_ours(out / MANIFEST) and not (out / CHECKPOINT).exists():
            bundle = read_bundle(out)
            stored = comparable(bundle.settings) | bundle.training.identity
            check_same_run(out, stored, comparable(run.settings) | run.identity)
            self.say(f"{out} has already finished training")
            return bundle
        trainer = self.trainer_for(run.settings, run.tagset)(run)
        if not run.dev:
            self.say("no fully labelled sentence can serve as a dev set: the last epoch is kept")
        bundle = self._calibrated(
            fit(run, trainer, out, resume=self.resume, quiet=self.is_quiet), run
        )
        bundle = replace(bundle, training=replace(bundle.training, column=self._column(run.train)))
        if out and self.team.leads:
            write_bundle(bundle, out)
            (out / TEACHER_SCORES).unlink(missing_ok=True)
            (out / CHECKPOINT).unlink()
            self.say(f"saved the model in {out}")
        return bundle

    def trainer_for(self, settings: Settings, tagset: TagSet) -> Callable[[Run], Trainer]:
        """PyTorch is imported only for the family that needs it."""
        if settings.family == "transformer" and self.vectors is not None:
            raise ChaintagError("a transformer has its own embeddings. Leave --vectors out.")
        if settings.family == "features":
            if self.cost is not None:
                raise ChaintagError("the features recipe trains on likelihood, and takes no cost")
            if self.team.size > 1:
                raise ChaintagError("the features recipe trains in one process, without torchrun")
            return LinearTrainer
        require("torch", extra="transformers" if settings.family == "transformer" else "train")
        from chaintag.training.objective import Objective
        from chaintag.training.trainers.network import NetworkTrainer

        return partial(NetworkTrainer, objective=Objective(settings, tagset, self.cost))

    @property
    def _reading(self) -> dict[str, Any]:
        return {**self.reading, "columns": self.recipe.preview().columns}

    def _calibrated(self, bundle: Bundle, run: Run) -> Bundle:
        if run.dev and not run.material.dev_unmarked:
            found = calibrate(self.backend(bundle), run.tagset, run.dev, run.threads)
            return replace(bundle, calibration=found)
        self.say("no dev set marks every type, so the confidences are not calibrated anew")
        return replace(bundle, calibration=run.origin.calibration) if run.origin else bundle

    def _column(self, sentences: Sequence[Sentence]) -> str | None:
        """The column of CoNLL-U that the user chose, where `tag` will write."""
        if not (column := self.reading.get("column")):
            return self.origin.training.column if self.origin else None
        is_conllu = str(column).lower() == "xpos" or is_named_conllu(sentences[0].file)
        return str(column) if is_conllu else None
