"""Label bias: a locally normalised model fails where a CRF does not.

"r i b" is tagged R1 I B and "r o b" is tagged R2 O B, so the first tag depends on the second
letter. Each model's encoder sees only the letter in front of it. The local model must spend all of
a state's probability on that state's successors whatever the letter, so once it has guessed R1, an
"o" cannot count against the guess. The CRF normalises once, over whole sequences, so there it can.
"""

import torch
from torch import nn

from chaintag.crf import Chain

LETTERS = "riob"
TAGS = ["R1", "I", "R2", "O", "B"]
DATA = [("rib", ["R1", "I", "B"])] * 3 + [("rob", ["R2", "O", "B"])]
# Both models know which tags may follow which.
MOVES = [("R1", "I"), ("I", "B"), ("R2", "O"), ("O", "B"), ("B", "B")]


class Tagger(nn.Module):
    def __init__(self, *, local: bool) -> None:
        super().__init__()
        self.local = local
        self.encoder = nn.Embedding(len(LETTERS), len(TAGS))
        self.transitions = torch.full((len(TAGS), len(TAGS)), -torch.inf)
        for previous, following in MOVES:
            self.transitions[TAGS.index(previous), TAGS.index(following)] = 0

    def forward(self, words: list[str]) -> Chain:
        scores = self.encoder(torch.tensor([[LETTERS.index(c) for c in word] for word in words]))
        if not self.local:
            return Chain(scores, self.transitions)
        # A softmax over the next tag, for each previous tag.
        steps = (self.transitions + scores[:, 1:, None]).log_softmax(-1)
        first = nn.functional.pad(scores[:, :1].log_softmax(-1), (0, 0, 0, 2))
        return Chain(first, steps)


def main() -> None:
    words = [word for word, _ in DATA]
    gold = torch.tensor([[TAGS.index(tag) for tag in tags] for _, tags in DATA])
    for name, local in ("locally normalised", True), ("CRF", False):
        torch.manual_seed(0)
        tagger = Tagger(local=local)
        optimizer = torch.optim.Adam(tagger.parameters(), lr=0.1)
        for _ in range(200):
            optimizer.zero_grad()
            (-tagger(words).log_prob(gold).sum()).backward()
            optimizer.step()
        chain = tagger(["rob"])
        tags = " ".join(TAGS[tag] for tag in chain.best()[0][0])
        right = chain.log_prob(gold[-1:]).exp().item()
        print(f"{name}: rob is tagged {tags}; the right tags have probability {right:.2f}")


if __name__ == "__main__":
    main()
