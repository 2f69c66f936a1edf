"""Gives each column of a table its role: token, tag, sentence id, document id or index."""

from collections.abc import Mapping, Sequence

from chaintag.data.annotation import UNNAMED
from chaintag.data.read import names
from chaintag.data.read.cells import Levels
from chaintag.data.read.description import Roles, column_name
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.rows import SEPARATOR_NAMES, Dialect
from chaintag.data.read.sniff.sample import Sample, holds_parts_of_speech, numbering
from chaintag.data.terminal import quoted

# Ids and indices are looked for among this many first columns.
_LEADING_COLUMNS = 3
# From this many rows on, a column of placeholders alone cannot hold the tokens.
_ROWS_TO_SHOW_EMPTY = 3
# Of two columns, the second holds the words if it has more distinct cells than a tag set has,
# and this many times as many as the first.
_MOST_TAGS = 50
_WORDS_PER_TAG = 3


def find_roles(
    sample: Sample, levels: Levels | None, options: ReadOptions, found: Findings
) -> Roles:
    """Each column's role: by the user's choice, else by the header, else by its cells."""
    source, header = sample.source, sample.header
    tags = sample.chosen_tags(options)
    token = sample.take(
        sample.chosen(options.token_column, "--token-column")
        or sample.named(names.TOKENS, sample.free)
    )
    sentence = sample.take(sample.named(names.SENTENCES, sample.free))
    document = sample.take(sample.named(names.DOCUMENTS, sample.free))
    numbers = _take_numbers(sample, has_token=token is not None)
    if token is None:
        token = sample.take(_token_columns(sample))
    if token is None:
        raise source.error(None, "no column holds tokens. If one does, pass --token-column.")
    if options.side and len(sample.filled()) + len(tags) < min(2, 3 - len(options.layers)):
        raise source.has_one_side()
    if not tags:
        best = tag_columns(sample, options)[:1]
        if levels and options.nested:
            best = [levels.columns.start]
        elif levels and best and best[0] in levels.columns:
            best = sample.named(names.TAGS, levels.columns) or [levels.columns.start]
        elif options.labelled and "index" in numbers and len(sample.spans) > 1 and not header:
            message = "several columns hold span tags, and the last was read. See --column."
            found.report(source, None, "columns", message)
        tag = sample.take(best)
        tags = only_tags(best)
        if options.side and tag is None:
            raise source.has_one_side()
        if options.as_gold and tag is not None and names.is_prediction(sample.titles[tag]):
            message = f"the predictions in {quoted(sample.titles[tag])} were read as the gold tags"
            found.report(source, None, "gold", message)
    return Roles(
        token=token,
        tags=tags,
        sentence=numbers.get("sentence") if sentence is None else sentence,
        document=document,
        index=numbers.get("index"),
        misc=next(iter(sample.named(["misc"], sample.free)), None),
    )


def find_features(sample: Sample, tags: Mapping[str, int], options: ReadOptions) -> dict[str, int]:
    """The columns that a model takes as features, by the names that it has for them."""
    features = {}
    for choice in map(str, options.columns):
        at = names.position(choice, sample.titles)
        if at is None:
            message = f"the model needs column {choice}, but no column has that name or number"
            raise sample.source.error(None, message)
        if at in tags.values() and options.labelled:
            message = f"column {choice} holds the tags, so it cannot be a feature"
            raise sample.source.error(None, message)
        features[choice] = at
    return features


def note_columns(
    sample: Sample, dialect: Dialect, token: int, tags: Mapping[str, int], found: Findings
) -> None:
    """Notes a table's separator, and where its tokens and tags are read from."""
    found.columns["separator"] = SEPARATOR_NAMES[dialect.separator]
    found.columns["tokens"] = column_name(token, sample.header)
    for layer, at in tags.items():
        found.note_layer(layer, column_name(at, sample.header))


def only_tags(candidates: Sequence[int]) -> dict[str, int]:
    """The best of these columns as the only layer, if there is any."""
    return dict(zip([UNNAMED], candidates, strict=False))


def _take_numbers(sample: Sample, *, has_token: bool) -> dict[str, int]:
    """Takes the first columns that hold numbers, by role. One is left if it must be the token."""
    first, last = sample.data[0].line, sample.data[-1].line
    parted = any(not row.cells and first < row.line < last for row in sample.body)
    roles: dict[str, int] = {}
    for at in sample.free[:_LEADING_COLUMNS]:
        role = None if at in sample.spans else numbering(sample.columns[at])
        others = set(sample.free) - {at, *sample.spans}
        if role is None or not (has_token or (others and (sample.width > 2 or role == "index"))):
            break
        # Where blank lines part the sentences, an id without a header may be a document's.
        roles.setdefault("other" if role == "sentence" and parted else role, at)
        sample.take([at])
    return roles


def _token_columns(sample: Sample) -> list[int]:
    """The columns that may hold the tokens, the best first."""
    free = sample.filled() if len(sample.fitting) >= _ROWS_TO_SHOW_EMPTY else sample.free
    words = [at for at in free if at not in sample.spans]
    if len(words) == 2 and not sample.spans:
        first, second = (sample.columns[at] for at in words)
        few = len(set(second)) > max(_MOST_TAGS, _WORDS_PER_TAG * len(set(first)))
        if few or (holds_parts_of_speech(first) and not holds_parts_of_speech(second)):
            return words[1:]
    return words or (free if len(free) > 1 else [])


def tag_columns(sample: Sample, options: ReadOptions) -> list[int]:
    """The columns that may hold the tags, the best first: span tags, then named, then last."""
    rest, spans = sample.filled(), sample.spans
    predicted = sample.named(names.PREDICTED, rest[::-1])
    others = [at for at in rest if not names.is_prediction(sample.titles[at])]
    if options.side == "predicted":
        return predicted or rest[-1:]
    if options.side == "gold":
        prediction = (predicted or rest[-1:])[0]
        others = [at for at in reversed(others) if at != prediction]
        if prediction in spans:
            return [at for at in others if at in spans] or others
        if others and others[0] in spans:
            return [at for at in others if holds_parts_of_speech(sample.columns[at])] or others
        return others
    ranked = [
        *predicted,
        *sample.named(names.TAGS, spans),
        *reversed(spans),
        *sample.named(names.TAGS, rest),
    ]
    if options.as_gold and predicted:
        alike = (at for at in ranked if (at in spans) == (predicted[0] in spans))
        return [at for at in alike if at in others] or predicted
    return [*ranked, *reversed(rest)]
