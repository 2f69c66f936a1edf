"""Picks varied sentences, and asks about those that have no answer yet."""

import heapq
import time
from collections import deque
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from itertools import chain, islice
from threading import Event, Lock, Thread
from typing import Never

from tqdm import tqdm

from chaintag.data.read.inputs import Input
from chaintag.data.sentence import spaced
from chaintag.data.terminal import notify
from chaintag.data.text.tokenizer import tokenizer_for_files
from chaintag.errors import ChaintagError, warn
from chaintag.prompting.answers import Answers
from chaintag.prompting.chat import Chat
from chaintag.prompting.question import ChatAnswer
from chaintag.runtime.selection import select

# In characters. Anything longer is a table or an encoded file, which would only cost money.
_LONGEST = 2000
# So many sentences are compared for each that is picked.
_POOL = 20
# So many unlabelled sentences in a row show a fault of the server or the model.
_MOST_FAULTS = 10
# How long a run that stops waits for the answers that are under way, in seconds.
_GRACE = 15


def sentences_of(inputs: Iterable[Input]) -> dict[str, str]:
    """The text of each distinct sentence that has a letter, with its file and line."""
    sources: dict[str, str] = {}
    too_long = 0
    for given in inputs:
        if isinstance(text := given.content, str):
            offsets, bounds = tokenizer_for_files().split(text)
            sentences = [text[offsets[first][0] : offsets[end - 1][1]] for first, end in bounds]
        else:
            sentences = [spaced(text)[0]]
        for sentence in sentences:
            if len(sentence) > _LONGEST:
                too_long += 1
            elif any(map(str.isalpha, sentence)):
                sources.setdefault(sentence, given.place)
    if too_long:
        warn(f"sentences of over {_LONGEST:,} characters are left out: {too_long:,}")
    return sources


def varied(texts: Iterable[str], count: int, *, had: Iterable[str] = ()) -> list[str]:
    """Up to `count` texts from all over, in which near-duplicates come only after all others.

    The order is that of a hash, so it is random and yet the same in every run. The texts that are
    `had` already are not picked again.
    """

    def shuffled(text: str) -> bytes:
        return blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()

    def words(text: str) -> list[str]:
        return [text[start:end] for start, end in tokenizer_for_files().split(text)[0]]

    had = set(had)
    pool = heapq.nsmallest(_POOL * (count + len(had)), set(texts) - had, key=shuffled)
    tokens = list(map(words, pool))
    # Where no sentence is less certain than another, `select` keeps their order.
    distinct = select(tokens, [[1.0] * len(each) for each in tokens], map(words, had))
    order = dict.fromkeys(chain(islice(distinct, count), range(len(pool))))
    return [pool[place] for place in islice(order, count)]


def label(
    sources: Mapping[str, str], chat: Chat, answers: Answers, *, count: int, parallel: int
) -> None:
    """Adds answers until there are `count`, or one for each sentence of `sources`."""
    had = [record["text"] for record in answers.records]
    texts = varied(sources, count - len(had), had=had) if count > len(had) else []
    # What failed once may fail for good, and must not hold up the others.
    texts.sort(key=answers.failed_before.__contains__)
    if had:
        notify(f"{answers.path} has {len(had):,} answers already")
    if not texts:
        return
    notify(f"sending {len(texts):,} of {len(sources):,} sentences to {chat.url}")
    with (
        answers.appending(),
        tqdm(total=len(texts), unit=" sentences", leave=False, disable=None) as progress,
    ):
        run = _Run(sources, chat, answers, progress)
        # A wrong key or address costs one request, and the others profit from what it settles.
        run.ask(texts[:1], threads=1)
        run.ask(texts[1:], threads=parallel)


class _Run:
    """Asks from several threads, each of which keeps its answers as they arrive."""

    def __init__(
        self, sources: Mapping[str, str], chat: Chat, answers: Answers, progress: "tqdm[Never]"
    ) -> None:
        self._sources, self._chat, self._answers = sources, chat, answers
        self._progress, self._lock = progress, Lock()
        self._faults_in_a_row = 0
        self._errors: list[Exception] = []

    def ask(self, texts: Iterable[str], *, threads: int) -> None:
        waiting, ended = deque(texts), [Event() for _ in range(threads)]
        stopped = self._chat.stopped
        try:
            for event in ended:
                # An executor's threads would keep the process from exiting during a long pause.
                Thread(target=self._work, args=(waiting, event), daemon=True).start()
            for event in ended:
                while not (event.wait(0.1) or stopped.is_set()):
                    pass
        except KeyboardInterrupt:
            stopped.set()
            raise
        finally:
            deadline = time.monotonic() + _GRACE
            for event in ended:
                event.wait(max(deadline - time.monotonic(), 0))
        if self._errors:
            raise self._errors[0]

    def _work(self, waiting: deque[str], ended: Event) -> None:
        try:
            while not self._chat.stopped.is_set():
                with self._lock:
                    if not waiting:
                        break
                    text = waiting.popleft()
                self._keep(text, self._chat.ask(text))
        except Exception as error:
            self._errors.append(error)
            self._chat.stopped.set()
        finally:
            ended.set()

    def _keep(self, text: str, answer: ChatAnswer) -> None:
        with self._lock:
            self._answers.add(text, self._sources[text], answer)
            self._progress.update()
            # A model that names what is not in the text is at least answering the question.
            is_fault = answer.fault and not answer.dropped
            self._faults_in_a_row = self._faults_in_a_row + 1 if is_fault else 0
            if self._faults_in_a_row == _MOST_FAULTS:
                why = f"{answer.fault}: {answer.detail}" if answer.detail else answer.fault
                raise ChaintagError(
                    f"stopped, since {_MOST_FAULTS} sentences in a row stayed unlabelled. For the "
                    f"last, {why}. Check the server and the model; the same command goes on."
                )
