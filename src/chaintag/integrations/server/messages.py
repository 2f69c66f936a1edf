"""The JSON of requests and answers. These docstrings appear on the OpenAPI page."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from chaintag.data import annotation, tagged
from chaintag.integrations.server.intake import RefusalError
from chaintag.layers.decoding.options import MAX_WIDTH

Message = TypeVar("Message", bound=BaseModel)
PAGE_CHARACTERS = 10_000
# What each field must be, for a refusal. pydantic's messages speak of its own types.
_EXPECTED = {
    "texts": 'a list of texts, as in {"texts": ["A text."]}',
    "nbest": f"a whole number from 0 to {MAX_WIDTH:,}",
    "types": 'a list of types, as in ["PERSON", "EMAIL"]',
    "key": 'an object from placeholders to texts, as in {"[PERSON_1]": "Ida Roth"}',
    "text": f"a string of {PAGE_CHARACTERS:,} characters at most",
}


class TagRequest(BaseModel):
    """The inputs to tag."""

    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        json_schema_extra={
            "examples": [{"texts": ["Bayer opened an office in Lisbon.", ["or", "its", "tokens"]]}]
        },
    )

    texts: list[str | Annotated[list[str], Field(fail_fast=True)]] = Field(
        fail_fast=True, description="Each is a raw text, or one sentence's tokens."
    )
    nbest: int = Field(
        default=0, ge=0, le=MAX_WIDTH, description="Add this many of each input's n-best paths."
    )
    types: list[str] | None = Field(
        default=None,
        fail_fast=True,
        description="Keep only these types. Identifiers, such as `EMAIL`, are found if named here.",
    )


class RedactRequest(BaseModel):
    """The texts to redact."""

    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        json_schema_extra={
            "examples": [{"texts": ["Write to Ida Roth at ir@example.org."], "key": {}}]
        },
    )

    texts: list[str] = Field(fail_fast=True, description="Each is a document of plain text.")
    types: list[str] | None = Field(
        default=None,
        fail_fast=True,
        description="Remove only these types, and not all of the model's and the identifiers.",
    )
    key: dict[str, str] | None = Field(
        default=None,
        description="Number the placeholders. Send `{}` at first, and then the last answer's key.",
    )


class PageRequest(BaseModel):
    text: str = Field(max_length=PAGE_CHARACTERS)


@dataclass(frozen=True)
class LayerResult:
    """One layer's answer. A lemma layer's tags are the lemmas. Only spans give `entities`."""

    tags: list[str]
    confidences: list[float]
    entities: list[annotation.Entity] | None = None


@dataclass(frozen=True)
class SplitToken:
    """A token of the text, such as "del", that was split into the tokens `start` to `end`."""

    start: int
    end: int
    form: str


@dataclass(frozen=True)
class TagResult:
    """A tagger's answer for one sentence of tokens, or for one raw text.

    For raw text, `offsets` has a pair of characters for each token, and `sentences` a pair of
    token indices for each sentence. With nested entities, `entities` has them all and `tags` the
    outermost. With several layers, `layers` has each by its name, and the other fields the first.
    """

    tokens: list[str]
    tags: list[str]
    confidences: list[float]
    entities: list[annotation.Entity]
    text: str | None = None
    offsets: list[tuple[int, int]] | None = None
    sentences: list[tuple[int, int]] | None = None
    nbest: list[tagged.NBestPath] | None = None
    layers: dict[str, LayerResult] | None = None
    multiwords: list[SplitToken] | None = None


@dataclass(frozen=True)
class TagResponse:
    """A record for each input, in order. A field that does not apply is left out."""

    results: list[TagResult]


@dataclass(frozen=True)
class RedactResponse:
    """Each text with its placeholders. If a key was sent, `key` is it with the new entries."""

    results: list[str]
    key: dict[str, str] | None = None


@dataclass(frozen=True)
class Health:
    """The status is "ok"."""

    status: str


@dataclass(frozen=True)
class Refusal:
    """Why a request was refused."""

    detail: str


def serialise(records: Iterable[str]) -> bytes:
    """The JSON of a `TagResponse`, from its records'."""
    return f'{{"results": [{", ".join(records)}]}}'.encode()


def parse(kind: type[Message], body: bytearray) -> Message:
    """The body as a message. Unlike `json`, pydantic refuses deep nesting and lone surrogates."""
    try:
        return kind.model_validate_json(body.removeprefix(BOM_UTF8))
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)
    # A misspelt field is also a missing one, and its spelling is the cause.
    fault = min(faults, key=lambda fault: fault["type"] == "missing")
    match fault["type"], fault["loc"]:
        case "json_invalid", _:
            cause = fault["ctx"]["error"].replace("unexpected end of hex escape", "lone surrogate")
            raise RefusalError(400, f"the body is not JSON in UTF-8: {cause}")
        case _, ():
            cause = 'the body must be an object, such as {"texts": ["A text."]}'
        case "extra_forbidden", (name,):
            cause = f"unknown field {name!r:.80}: use {', '.join(kind.model_fields)}"
        case _, ("texts", number, *_):
            cause = f"texts[{number}] must be a string"
            cause += ", or a list of tokens that are strings" * (kind is TagRequest)
        case _, place:
            cause = f"{place[0]} must be {_EXPECTED[str(place[0])]}"
    raise RefusalError(422, cause)
