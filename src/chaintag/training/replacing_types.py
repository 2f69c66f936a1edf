"""Fine-tuning that replaces a model's types: which old tag each of the new ones starts as."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from chaintag.data.tagset import TagSet, join_tag, split_tag
from chaintag.families import open_backend
from chaintag.model import Model
from chaintag.runtime.layers.choosing import only_layers
from chaintag.runtime.tagger import Tagger
from chaintag.training.corpora import TrainingData
from chaintag.training.job import Job

# So many sentences are enough to see which labels coincide.
_SAMPLE = 5000


def with_origins(job: Job, data: TrainingData) -> tuple[Job, TrainingData]:
    """For flat data: the source cut down to its most similar layer, and each new tag's origin."""
    assert job.source_model
    if data.layers:  # They start as the layers and tags that have their names.
        return job, data
    source, tagset = _nearest_layer(job.source_model, data.tagset), data.tagset
    sample = data.train[:: len(data.train) // _SAMPLE + 1]
    records = Tagger(source, open_backend(source), job.process_threads).stream(sample)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sentence, record in zip(sample, records, strict=True):
        new, old = _labels(sentence.tags or (), tagset), _labels(record.tags, source.tagset)
        for ours, theirs in zip(new, old, strict=True):
            if ours in tagset.labels and theirs is not None:
                counts[ours][theirs] += 1
    likeliest = {label: count.most_common(1)[0][0] for label, count in sorted(counts.items())}
    if source.tagset.marks_spans != tagset.marks_spans:
        likeliest = {}
    elif tagset.marks_spans:
        if pairs := [f"{new} as {old}" for new, old in likeliest.items()]:
            job.say(f"the new types start as those of {source.name}: {', '.join(pairs)}")
        likeliest = {
            join_tag(prefix, new): join_tag(prefix, old)
            for new, old in likeliest.items()
            for prefix in "BIES"
        }
    return replace(job, source_model=source), replace(data, origins=likeliest)


def _nearest_layer(source: Model, tagset: TagSet) -> Model:
    """The model with only its first chain of the same kind, and of those, the most labels alike."""
    if len(source.layers) < 2:
        return source
    nearest = max(
        source.layers,
        key=lambda layer: (
            layer.is_chain,
            layer.tagset.marks_spans == tagset.marks_spans,
            len(layer.tagset.labels & tagset.labels),
        ),
    )
    return only_layers(source, [nearest.name])


def _labels(tags: Sequence[str], tagset: TagSet) -> Sequence[str | None]:
    """Each token's type, or None outside entities. Plain tags stay as they are."""
    if not tagset.marks_spans:
        return tags
    return [(split_tag(tag) or (tag, None))[1] for tag in tags]
