"""A column of entities for a Spark DataFrame."""

from os import PathLike
from typing import Unpack

from chaintag.api import open_tagger
from chaintag.errors import ChaintagError, require
from chaintag.integrations._checks import check_usable
from chaintag.runtime.tagger import Options, Tagger
from chaintag.training.named_models import read_model

require("pyspark", extra="spark")
require("pyarrow", extra="spark")

import pyarrow as pa  # noqa: E402
from pyspark.errors import AnalysisException  # noqa: E402
from pyspark.sql import DataFrame  # noqa: E402
from pyspark.sql.pandas.functions import arrow_udf  # noqa: E402
from pyspark.sql.pandas.types import from_arrow_type  # noqa: E402
from pyspark.sql.types import ArrayType, StringType  # noqa: E402

__all__ = ["with_entities"]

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
    **options: Unpack[Options],
) -> DataFrame:
    """Adds `output`: the entities of each text, or array of tokens, in `column`.

    `model` is a Tagger, or a folder or name that the driver can open. `options` are `Tagger.tag`'s.
    """
    raw = _holds_text(frame, column)
    if output.lower() in map(str.lower, frame.columns):
        raise ChaintagError(f"the frame has a column {output!r} already. Pass another `output`.")
    if not hasattr(frame.sparkSession, "sparkContext"):
        raise ChaintagError("Spark Connect cannot broadcast a model. Use a classic session.")
    context = frame.sparkSession.sparkContext
    bundle = model.bundle if isinstance(model, Tagger) else read_model(model)[0]
    if not bundle.tagset.marks_spans:
        raise ChaintagError("this model's tags mark no spans, so it finds no entities")
    # Spark runs as many tasks as an executor has room for, so each must keep to its share.
    tagger = open_tagger(bundle, int(context.getConf().get("spark.task.cpus", "1")))
    check_usable(tagger, options)
    # A worker unpickles a broadcast at first use and keeps it; a closure, anew for each task.
    shipped = context.broadcast(tagger)
    kind = pa.list_(pa.struct(_FIELDS + _CHARACTERS if raw else _FIELDS))

    def entities(batch: pa.Array) -> pa.Array:
        try:
            rows = batch.to_pylist()
        except UnicodeDecodeError as error:
            raise ChaintagError(
                f"the column {column!r} holds {error.object!r:.80}, which is not UTF-8. "
                "Read it with its own encoding, or apply make_valid_utf8."
            ) from None
        records = shipped.value.stream((row for row in rows if row is not None), **options)
        found = [
            None if row is None else [entity.as_json() for entity in next(records).entities]
            for row in rows
        ]
        return pa.array(found, kind)

    # PySpark's stubs lack the form that reads the type hints, though it warns of the others.
    function = arrow_udf(entities, from_arrow_type(kind))  # type: ignore[call-overload]
    # Spark copies a deterministic function into each filter on its result, such as the one that
    # `explode` implies, and so would tag the rows twice.
    return frame.withColumn(output, function.asNondeterministic()(column))


def _holds_text(frame: DataFrame, column: str) -> bool:
    """True for a column of texts, and False for one of tokens."""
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
