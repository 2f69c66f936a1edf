"""A column of entities, or of tagged tokens, for a Spark DataFrame."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Unpack

from chaintag.data.tagged import Tagged
from chaintag.errors import ChaintagError, require
from chaintag.families.loading import open_tagger, read_model
from chaintag.integrations._checks import check_usable
from chaintag.model.model import by_shown_name
from chaintag.runtime.tagger import Options, Tagger

require("pyspark", extra="spark")
require("pyarrow", extra="spark")

import pyarrow as pa  # noqa: E402
from pyspark.errors import AnalysisException  # noqa: E402
from pyspark.sql import Column, DataFrame, functions  # noqa: E402
from pyspark.sql.pandas.types import from_arrow_type  # noqa: E402
from pyspark.sql.types import ArrayType, StringType  # noqa: E402

__all__ = ["with_entities", "with_tags"]

_FIELDS = [
    ("type", pa.string()),
    ("text", pa.string()),
    ("start", pa.int32()),
    ("end", pa.int32()),
    ("confidence", pa.float64()),
]
_CHARACTERS = [("start_char", pa.int32()), ("end_char", pa.int32())]


def with_entities(
    frame: DataFrame,
    model: str | PathLike[str] | Tagger,
    column: str = "text",
    *,
    output: str = "entities",
    layer: str | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """Adds `output`: the entities of each text, or array of tokens, in `column`.

    `model` is a Tagger, or a folder or name that the driver can open. `options` are `Tagger.tag`'s.
    `layer` names one of several layers, in place of the first that marks spans.
    """
    raw, tagger = _holds_text(frame, column), _opened(frame, model, output, options)
    if layer is not None and layer not in tagger.layers:
        has = ", ".join(tagger.layers) or "only one, with no name"
        raise ChaintagError(f"the model has no layer {layer!r:.80}: it has {has}")
    asked = (each for each in tagger.model.layers if layer in (None, each.name))
    if (name := next((each.name for each in asked if each.tagset.marks_spans), None)) is None:
        raise ChaintagError(
            "this model's tags mark no spans, so it finds no entities. Use with_tags."
        )

    def entities(record: Tagged) -> list[dict[str, Any]]:
        return [entity.as_json() for entity in record.annotations[name].entities or ()]

    fields = _FIELDS + _CHARACTERS if raw else _FIELDS
    return frame.withColumn(output, _tagged(frame, column, tagger, options, fields, entities))


def with_tags(
    frame: DataFrame,
    model: str | PathLike[str] | Tagger,
    column: str = "text",
    *,
    output: str = "tags",
    **options: Unpack[Options],
) -> DataFrame:
    """Adds `output`: each token with its tag and confidence in every layer of the model.

    The arguments are as for `with_entities`.
    """
    raw, tagger = _holds_text(frame, column), _opened(frame, model, output, options)
    fields = [("token", pa.string()), *_CHARACTERS * raw]
    for name in by_shown_name(tagger.model.layers):
        tag, confidence = (name, f"{name}_confidence") if name else ("tag", "confidence")
        fields += [(tag, pa.string()), (confidence, pa.float64())]
    names = [name for name, _ in fields]

    def tokens(record: Tagged) -> list[dict[str, Any]]:
        columns: list[Sequence[Any]] = [record.tokens, *zip(*record.offsets or (), strict=True)]
        for answer in record.annotations.values():
            columns += answer.tags, answer.confidences or ()
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    return frame.withColumn(output, _tagged(frame, column, tagger, options, fields, tokens))


def _opened(
    frame: DataFrame, model: str | PathLike[str] | Tagger, output: str, options: Options
) -> Tagger:
    """The tagger for the executors, if it can add the column `output` to this frame."""
    if output.lower() in map(str.lower, frame.columns):
        raise ChaintagError(f"the frame has a column {output!r} already. Pass another `output`.")
    context = frame.sparkSession.sparkContext
    stored = model.model if isinstance(model, Tagger) else read_model(model)[0]
    # Spark runs as many tasks as an executor has room for, so each must keep to its share.
    tagger = open_tagger(stored, int(context.getConf().get("spark.task.cpus", "1")))
    check_usable(tagger, options)
    return tagger


def _tagged(
    frame: DataFrame,
    column: str,
    tagger: Tagger,
    options: Options,
    fields: Sequence[tuple[str, pa.DataType]],
    structs: Callable[[Tagged], list[dict[str, Any]]],
) -> Column:
    """A column with an array of `structs`, which have these fields, from each row's record."""
    # A worker unpickles a broadcast at first use and keeps it; a closure, anew for each task.
    shipped = frame.sparkSession.sparkContext.broadcast(tagger)
    kind = pa.list_(pa.struct(fields))

    def tag(batch: pa.Array) -> list[Any]:
        try:
            rows = batch.to_pylist()
        except UnicodeDecodeError as error:
            raise ChaintagError(
                f"the column {column!r} holds {error.object!r:.80}, which is not UTF-8. "
                "Read it with its own encoding, or apply Spark 4's make_valid_utf8."
            ) from None
        records = shipped.value.stream((row for row in rows if row is not None), **options)
        return [None if row is None else structs(next(records)) for row in rows]

    return _in_batches(tag, kind, column, raw=_holds_text(frame, column))


def _in_batches(
    answer: Callable[[pa.Array], list[Any]], kind: pa.DataType, column: str, *, raw: bool
) -> Column:
    """The column of the answers, of the type `kind`, to batches of texts or else of tokens."""
    # PySpark's stubs lack the forms that read the type hints, though it warns of the others.
    spark: Any = functions
    if hasattr(spark, "arrow_udf"):

        def through_arrow(batch: pa.Array) -> pa.Array:
            return pa.array(answer(batch), kind)

        function, given = spark.arrow_udf(through_arrow, from_arrow_type(kind)), spark.col(column)
    else:  # before Spark 4.1
        import pandas as pd

        def through_pandas(batch: pd.Series) -> pd.Series:
            sent, meant = (x if raw else pa.list_(x) for x in (pa.binary(), pa.string()))
            return pd.Series(answer(pa.array(batch, sent).view(meant)), dtype=object)

        # As bytes, since pandas would fail on a string that is not UTF-8 without naming it.
        given = spark.col(column).cast("binary" if raw else "array<binary>")
        function = spark.pandas_udf(through_pandas, from_arrow_type(kind))
    # Spark copies a deterministic function into each filter on its result, such as the one that
    # `explode` implies, and so would tag the rows twice.
    answers: Column = function.asNondeterministic()(given)
    return answers


def _holds_text(frame: DataFrame, column: str) -> bool:
    """True for a column of texts, and False for one of tokens."""
    if type(frame).__module__.startswith("pyspark.sql.connect."):
        raise ChaintagError("Spark Connect cannot broadcast a model. Use a classic session.")
    if not isinstance(frame, DataFrame):
        raise ChaintagError(f"expected a pyspark.sql.DataFrame, not a {type(frame).__name__}")
    try:
        (kind,) = (field.dataType for field in frame.select(column).schema)
    except (AnalysisException, ValueError):
        raise ChaintagError(
            f"{column!r} does not name one column of the frame, which has {frame.columns}"
        ) from None
    if not isinstance(kind.elementType if isinstance(kind, ArrayType) else kind, StringType):
        raise ChaintagError(
            f"the column {column!r} must be string or array<string>, not {kind.simpleString()}"
        )
    return isinstance(kind, StringType)
