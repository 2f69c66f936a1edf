"""What people call the columns and fields of a labelled file."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

TOKENS = ("token", "word", "form", "wordform", "tokentext", "text")
TEXTS = ("text", "sentence", "content", "data")
# In order of preference. A prediction comes first, so that a tagged file reads as what was tagged.
PREDICTED = ("predicted", "prediction", "pred", "predictedtag", "predictedlabel")
TAGS = (
    *PREDICTED,
    *("tag", "inputtag", "nertag", "ner", "nerlabel", "label", "gold", "ne", "netag", "entity"),
    *("entitytag", "bio", "biotag", "iob", "iobtag", "iob2", "clas", "chunktag", "chunk"),
    *("upo", "postag", "po", "xpo"),
)
CONLLU = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
# The column of tokens in WebAnno TSV, from 0.
WEBANNO_TOKEN = 2
# The outermost of HIPE's layers.
COARSE = ("necoarselit", "necoarse")
SENTENCES = tuple(
    stem + end
    for stem in ("sentence", "sent")
    for end in ("id", "idx", "index", "no", "nr", "num", "number", "")
)
DOCUMENTS = ("document", "documentid", "doc", "docid")


@lru_cache(maxsize=1024)  # Every record of JSON repeats its fields' names.
def key(name: str) -> str:
    """Drops case, punctuation and a plural, so that "NER_Tags" is "nertag" and "POS" is "po"."""
    return re.sub(r"[\W_]", "", name.lower()).removesuffix("s")


def is_prediction(name: str) -> bool:
    """Whether it names a prediction, or an earlier one that tagging again has renamed."""
    is_of_layer = re.match("(input_)*predicted_(?!id$|score|prob|conf)", name)
    return bool(is_of_layer) or re.sub("^(input)+", "", key(name)) in PREDICTED


def predicted_title(layer: str | None, level: int = 0) -> str:
    """The title of the column that `tag` adds for a layer, or for an inner level of its spans."""
    return "_".join(
        ["predicted", *[layer or ""] * bool(layer), *[f"level{level + 1}"] * bool(level)]
    )


def before_prediction(titles: Sequence[str], added: Sequence[str] = ("predicted",)) -> list[str]:
    """A header's titles, with none left that could be taken for one that is to be added."""
    kept = list(titles)
    for at, title in enumerate(titles):
        if key(title) in map(key, added):
            while key(title) in map(key, kept):
                title = f"input_{title}"
            kept[at] = title
    return kept


def ranked(names: Iterable[str], wanted: Sequence[str]) -> list[str]:
    """Those of the names that are among the wanted, in the order of the wanted."""
    return sorted((n for n in names if key(n) in wanted), key=lambda n: wanted.index(key(n)))


def position(choice: str | int, names: Sequence[str]) -> int | None:
    """Which column, from 0, a user means by a name or by a number from 1."""
    text = str(choice).strip()
    if text.isascii() and text.isdigit():
        return int(text) - 1 if len(text) < 9 and 0 < int(text) <= len(names) else None
    if text in names:
        return names.index(text) if text else None
    return next((at for at, name in enumerate(names) if name and key(name) == key(text)), None)
