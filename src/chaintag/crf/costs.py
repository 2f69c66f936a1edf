"""The costs of mistakes, with weights for entity types, misses and false alarms."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from chaintag.data.tagset import TagSet


class Costs:
    """Costs over the tags with these names. With no weights, `tokens` is the Hamming cost.

    `types` weighs entity types, or the tags themselves where they mark no spans.
    """

    def __init__(
        self,
        names: Sequence[str],
        *,
        miss: float = 1.0,
        false_alarm: float = 1.0,
        types: Mapping[str, float] | None = None,
    ) -> None:
        self._tagset = tagset = TagSet.from_names(names)
        self._miss, self._false_alarm, self._types = miss, false_alarm, dict(types or {})
        kinds = tagset.tag_types if tagset.marks_spans else tagset.tags
        if unknown := sorted(self._types.keys() - set(kinds)):
            known = ", ".join(sorted({kind for kind in kinds if kind is not None}))
            raise ValueError(f"there is a cost for {unknown[0]!r}, but the types are: {known}")
        weights = torch.tensor([0.0 if k is None else self._types.get(k, 1.0) for k in kinds])
        # A wrong tag is a miss and a false alarm. If neither tag is O, each counts half.
        outside = torch.tensor([kind is None for kind in kinds])
        shares = torch.where(outside[:, None] | outside, 1.0, 0.5)
        self._matrix = shares * (miss * weights[:, None] + false_alarm * weights)
        self._matrix.fill_diagonal_(0)
        self._rows: list[list[float]] = self._matrix.tolist()

    def tokens(self, gold: Tensor) -> Tensor:
        """The cost [batch, time, tags] of each tag at each position, for gold [batch, time]."""
        # A number outside the tags is padding, and costs nothing.
        rows = gold.long().clamp(0, len(self._rows) - 1)
        return self._matrix.to(gold.device)[rows] * (rows == gold)[..., None]

    def hamming(self, gold: list[int], predicted: list[int]) -> float:
        """The sum of `tokens` along one sequence."""
        return sum(self._rows[a][b] for a, b in zip(gold, predicted, strict=True))

    def spans(self, gold: list[int], predicted: list[int]) -> float:
        """The missed spans and the false ones of one sequence, counted with their weights."""
        return self._compare(gold, predicted)[0]

    def f1(self, gold: list[int], predicted: list[int]) -> float:
        """1 - F1 over one sequence's spans, and 0 if neither has any."""
        wrong, right = self._compare(gold, predicted)
        return wrong / (wrong + 2 * right) if wrong else 0.0

    def _compare(self, gold: list[int], predicted: list[int]) -> tuple[float, float]:
        truth, guess = (set(self._tagset.spans(self.names(tags))) for tags in (gold, predicted))
        missed, false = self._weigh(truth - guess), self._weigh(guess - truth)
        return self._miss * missed + self._false_alarm * false, self._weigh(truth & guess)

    def names(self, tags: list[int]) -> list[str]:
        return [self._tagset.tags[tag] for tag in tags]

    def _weigh(self, spans: Iterable[tuple[int, int, str]]) -> float:
        return sum(self._types.get(kind, 1.0) for _, _, kind in spans)
