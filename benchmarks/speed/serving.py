"""`chaintag serve` under 64 concurrent clients, beside the library on the same raw texts.

Each client keeps a connection, and sends its next request when it has the last answer. An answer is
mixed up unless its texts and tags are the library's for that request. The clients run on the
server's machine, so their work counts against it.
"""

import argparse
import asyncio
import gc
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import quantiles
from threading import Thread

import chaintag
from benchmarks.timing import seconds_per_call

CLIENTS = 64
SIZES = (1, 32)
MEMORY_READINGS = 6
PATIENCE_SECONDS = 60


@dataclass
class Exchange:
    request: bytes
    expected: list[tuple[str, list[str]]]
    tokens: int
    accepted: bytes | None = None

    def is_answered_by(self, body: bytes) -> bool:
        """A repeat is not parsed again, which would take the processor from the server."""
        if body != self.accepted:
            if [
                (result["text"], result["tags"]) for result in json.loads(body)["results"]
            ] != self.expected:
                return False
            self.accepted = body
        return True


@dataclass
class Tally:
    errors: int = 0
    mix_ups: int = 0
    tokens: int = 0
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    megabytes: list[int] = field(default_factory=list)


def exchanges(records: list[chaintag.Tagged], size: int) -> Iterator[Exchange]:
    for first in range(0, len(records) - size + 1, size):
        batch = records[first : first + size]
        body = json.dumps({"texts": [record.text for record in batch]})
        head = f"POST /tag HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
        expected = [(record.text, list(record.tags)) for record in batch]
        yield Exchange((head + body).encode(), expected, sum(len(r.tokens) for r in batch))


async def client(port: int, work: Iterator[Exchange], deadline: float, tally: Tally) -> None:
    """On bare streams, since an HTTP library would take more of the processor than the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        while (began := time.perf_counter()) < deadline:
            exchange = next(work)
            writer.write(exchange.request)
            async with asyncio.timeout(PATIENCE_SECONDS):
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            tally.latencies.append(time.perf_counter() - began)
            if not head.startswith(b"HTTP/1.1 200"):
                tally.errors += 1
            elif not exchange.is_answered_by(body):
                tally.mix_ups += 1
            else:
                tally.tokens += exchange.tokens
    except (OSError, EOFError):
        tally.errors += 1
    finally:
        writer.close()


async def load(pid: int, port: int, work: Iterator[Exchange], seconds: float) -> Tally:
    tally, began = Tally(), time.perf_counter()
    async with asyncio.TaskGroup() as clients:
        for _ in range(CLIENTS):
            clients.create_task(client(port, work, began + seconds, tally))
        for _ in range(MEMORY_READINGS if sys.platform == "linux" else 0):
            await asyncio.sleep(seconds / MEMORY_READINGS)
            status = Path(f"/proc/{pid}/status").read_text()
            tally.megabytes.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) // 1024)
    tally.seconds = time.perf_counter() - began
    return tally


def report(size: int, tally: Tally, library: float) -> None:
    cuts, rate = quantiles(tally.latencies, n=100), tally.tokens / tally.seconds
    print(f"\n{CLIENTS} clients for {tally.seconds:.0f} s; sentences in a request: {size}")
    print(f"  {len(tally.latencies):,} requests, {tally.errors} errors, {tally.mix_ups} mix-ups")
    print(f"  {len(tally.latencies) / tally.seconds:.0f} requests/s")
    print(f"  p50 {1000 * cuts[49]:.1f} ms, p99 {1000 * cuts[98]:.1f} ms")
    print("  resident memory through the run, in MB:", *tally.megabytes or ["needs Linux"])
    print(
        f"  {rate:,.0f} tokens/s, {rate / library:.2f} of the library's {library:,.0f}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", help="its distinct sentences are sent as raw texts")
    parser.add_argument("--seconds", type=float, default=60, help="for each size of request")
    parser.add_argument("--threads", type=int, help="of both the server and the library")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="sentences a request")
    args = parser.parse_args()

    texts = list(dict.fromkeys(" ".join(s.tokens) for s in chaintag.read(args.corpus)))
    if len(texts) < 2 * max(args.sizes):
        parser.error(f"the corpus needs {2 * max(args.sizes)} distinct sentences, to show a mix-up")
    tagger = chaintag.load(args.model, threads=args.threads)
    records = tagger.tag(texts)
    tokens = sum(len(record.tokens) for record in records)
    work = {size: cycle(list(exchanges(records, size))) for size in args.sizes}
    # A full collection would walk all the expected answers, at the library's cost.
    gc.collect()
    gc.freeze()

    def library() -> float:
        return tokens / seconds_per_call({"library": lambda: tagger.tag(texts)}, 5)["library"]

    command = [sys.executable, "-m", "chaintag", "serve", args.model, "--port", "0"]
    command += ["--threads", str(args.threads)] if args.threads else []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = server.stderr.readline()
            if not line.startswith("serving on"):
                sys.exit(line)
            # Faults must not fill the pipe, which would stop the server.
            Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
            port = int(line.rpartition(":")[2])
            for size in args.sizes:
                before = library()
                tally = asyncio.run(load(server.pid, port, work[size], args.seconds))
                report(size, tally, (before + library()) / 2)
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main()
