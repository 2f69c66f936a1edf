"""Ma and Hovy's recipe as it is usually written: plain PyTorch, with pytorch-crf on top."""

import random
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

import chaintag
from chaintag import Sentence
from chaintag.data.tagset import TagSet
from chaintag.data.text.vectors import Vectors
from chaintag.runtime.spelling import Spellings, index_of

Batch = tuple[Tensor, Tensor, Tensor]  # words, characters, mask


class PlainTagger(nn.Module):
    """Its words are those of the training set, and those of the dev set that have a vector."""

    def __init__(
        self, train: Sequence[Sentence], dev: Sequence[Sentence], vectors: Vectors, crf: type
    ) -> None:
        super().__init__()
        index = index_of(vectors)
        self.tagset = TagSet.detect([s.tags for s in train]).for_training()
        seen, later = (sorted({t.lower() for s in part for t in s.tokens}) for part in (train, dev))
        words = list(
            dict.fromkeys(
                [
                    "",
                    *seen,
                    *(
                        w
                        for w, row in zip(later, index.rows(Spellings(later)), strict=True)
                        if row >= 0
                    ),
                ]
            )
        )
        self.word_ids = {word: i for i, word in enumerate(words)}
        letters = sorted({c for s in train for t in s.tokens for c in t})
        self.letter_ids = {letter: i for i, letter in enumerate(letters, 1)}
        table = torch.from_numpy(index.lookup(Spellings(words)))
        bound = (3 / table.shape[1]) ** 0.5
        table = torch.where(
            table.any(1, keepdim=True), table, torch.empty_like(table).uniform_(-bound, bound)
        )
        self.words = nn.Embedding.from_pretrained(table, freeze=False)
        self.letters = nn.Embedding(len(letters) + 1, 30)
        nn.init.uniform_(self.letters.weight, -(0.1**0.5), 0.1**0.5)
        self.filters = nn.Conv1d(30, 30, 3, padding=1)
        self.lstm = nn.LSTM(table.shape[1] + 30, 200, batch_first=True, bidirectional=True)
        self.output = nn.Linear(400, len(self.tagset.tags))
        self.dropout = nn.Dropout(0.5)
        self.crf = crf(len(self.tagset.tags), batch_first=True)
        self.optimizer = torch.optim.SGD(self.parameters(), 0.015, momentum=0.9)

    def batch(self, sentences: Sequence[Sentence]) -> Batch:
        words = [
            torch.tensor([self.word_ids.get(t.lower(), 0) for t in s.tokens]) for s in sentences
        ]
        mask = pad_sequence([torch.ones(len(row), dtype=torch.bool) for row in words], True)
        width = max(len(t) for s in sentences for t in s.tokens)
        spelt = [
            [self.letter_ids.get(c, 0) for c in t] + [0] * (width - len(t))
            for s in sentences
            for t in s.tokens
        ]
        return pad_sequence(words, True), torch.tensor(spelt), mask

    def emissions(self, words: Tensor, letters: Tensor, mask: Tensor) -> Tensor:
        spelling = torch.zeros(*mask.shape, 30)
        spelling[mask] = self.filters(self.dropout(self.letters(letters)).mT).amax(2).tanh()
        inputs = self.dropout(torch.cat([self.words(words), spelling], 2))
        states, _ = self.lstm(pack_padded_sequence(inputs, mask.sum(1), True, enforce_sorted=False))
        return self.output(self.dropout(pad_packed_sequence(states, True)[0]))

    def learn(self, sentences: Sequence[Sentence]) -> None:
        tagset, batch = self.tagset, self.batch(sentences)
        gold = [
            [tagset.index[t] for t in tagset.encode(tagset.spans(s.tags), len(s.tags))]
            for s in sentences
        ]
        self.optimizer.zero_grad()
        tags = pad_sequence(list(map(torch.tensor, gold)), True)
        (-self.crf(self.emissions(*batch), tags, batch[2], reduction="mean")).backward()
        nn.utils.clip_grad_norm_(self.parameters(), 5)
        self.optimizer.step()

    @torch.no_grad()
    def tag(self, sentences: Sequence[Sentence]) -> list[list[str]]:
        batch = self.batch(sentences)
        return [
            [self.tagset.tags[i] for i in path]
            for path in self.crf.decode(self.emissions(*batch), batch[2])
        ]

    def epochs(self, train: Sequence[Sentence], dev: Sequence[Sentence]) -> Iterator[float]:
        """Dev F1 after each of 50 epochs."""
        for epoch in range(50):
            self.optimizer.param_groups[0]["lr"] = 0.015 / (1 + 0.05 * epoch)
            self.train()
            for sentences in batches(train, 10, epoch):
                self.learn(sentences)
            self.eval()
            groups = batches(dev, 100, 0)
            predicted = [tags for group in groups for tags in self.tag(group)]
            yield chaintag.score([s for group in groups for s in group], predicted).f1


def batches(sentences: Sequence[Sentence], size: int, seed: int) -> list[list[Sentence]]:
    """Of like length, which is the quickest for it."""
    chance = random.Random(seed)
    ordered = sorted(sentences, key=lambda s: len(s.tokens) * chance.uniform(0.95, 1.05))
    groups = [ordered[first : first + size] for first in range(0, len(ordered), size)]
    return chance.sample(groups, len(groups))
