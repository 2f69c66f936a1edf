"""Compares a local Spark's entities with the library's, row for row, and times both.

python -m benchmarks.speed.spark MODEL CORPUS [--texts N]

A text is one to three of the corpus's sentences, drawn at random. A null follows every hundredth.
The exit status is 1 if any row differs.
"""

import argparse
import os
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import chaintag
from chaintag.integrations.spark import with_entities
from chaintag.kernels import default_threads


def draw_rows(corpus: Path, count: int) -> list[str | None]:
    sentences = list(dict.fromkeys(s.text or " ".join(s.tokens) for s in chaintag.read(corpus)))
    chance = random.Random(0)
    rows: list[str | None] = []
    for number in range(1, count + 1):
        rows.append(" ".join(chance.choices(sentences, k=chance.randint(1, 3))))
        if number % 100 == 0:
            rows.append(None)
    return rows


def local_session(workers: int) -> SparkSession:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master(f"local[{workers}]").config(map=settings).getOrCreate()


def through_spark(model: Path, rows: list[str | None], workers: int) -> tuple[pa.Table, float]:
    """The time leaves out Spark's start, but has its workers' and the shipping of the model."""
    table = pa.table({"id": range(len(rows)), "text": rows})
    with local_session(workers) as spark, TemporaryDirectory() as folder:
        pq.write_table(table, Path(folder, "texts.parquet"))
        frame = spark.read.parquet(Path(folder).as_uri()).repartition(4 * workers)
        began = perf_counter()
        tagged = with_entities(frame, model).select("id", "entities").toArrow()
        return tagged, perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--texts", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=default_threads())
    args = parser.parse_args()

    rows = draw_rows(args.corpus, args.texts)
    texts = [row for row in rows if row is not None]
    began = perf_counter()
    records = chaintag.load(args.model, threads=args.workers).stream(texts)
    expected = [
        None if row is None else [entity.as_json() for entity in next(records).entities]
        for row in rows
    ]
    alone = perf_counter() - began
    tagged, spread = through_spark(args.model, rows, args.workers)
    found = tagged.sort_by("id")["entities"].to_pylist()
    differing = sum(ours != theirs for ours, theirs in zip(expected, found, strict=True))

    print(
        f"{len(texts):,} texts ({len(set(texts)):,} distinct), {len(rows) - len(texts):,} nulls, "
        f"{sum(len(row or ()) for row in expected):,} entities; {args.workers} threads or workers"
    )
    for name, seconds in ("the library", alone), ("Spark", spread):
        print(f"  {name:12}{seconds:7.2f} s   {len(texts) / seconds:,.0f} texts/s")
    print(f"  rows that differ, confidences included: {differing:,}")
    sys.exit(1 if differing else 0)


if __name__ == "__main__":
    main()
