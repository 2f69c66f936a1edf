"""One distribution, two rewards, two best answers."""

import torch

from chaintag.crf import Chain

TAGS = ["O", "PER", "LOC"]
TOKENS = ["Paris", "Hilton"]
CHANCES = {("PER", "PER"): 0.40, ("LOC", "O"): 0.35, ("LOC", "LOC"): 0.25}


def main() -> None:
    transitions = torch.zeros(len(TAGS), len(TAGS))
    for (first, second), chance in CHANCES.items():
        transitions[TAGS.index(first), TAGS.index(second)] = chance
    chain = Chain(torch.zeros(1, len(TOKENS), len(TAGS)), transitions.log())
    marginals = chain.marginals()

    # The path with the most tokens expected right is the best path of a chain of marginals.
    answers = {"whole sentence": chain, "each token": chain.uniform().shifted(marginals)}
    for reward, scored in answers.items():
        path, _ = scored.best()
        tags = " ".join(TAGS[tag] for tag in path[0])
        whole = chain.log_prob(path).exp().item()
        tokens = marginals.gather(2, path[..., None]).sum().item()
        print(
            f"{reward}: {tags} is all right {whole:.0%} of the time, with {tokens:.2f} tags right"
        )


if __name__ == "__main__":
    main()
