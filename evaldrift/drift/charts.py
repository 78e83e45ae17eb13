"""Eval against production, as shares per label."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from evaldrift.report import Bar

_LENGTH_LIMITS = (3, 7, 15, 30, 100)
_LENGTH_LABELS = ("1–3", "4–7", "8–15", "16–30", "31–100", "over 100")
_MOST_INTENTS = 8


def length_bin(words: int) -> int:
    return bisect_left(_LENGTH_LIMITS, words)


def bars(evals: Sequence[str], prod: Sequence[str], order: Sequence[str]) -> list[Bar]:
    ours, theirs = Counter(evals), Counter(prod)
    used = [label for label in order if ours[label] or theirs[label]]
    return [Bar(label, ours[label] / len(evals), theirs[label] / len(prod)) for label in used]


def length_bars(evals: Sequence[int], prod: Sequence[int]) -> list[Bar]:
    ours, theirs = ([_LENGTH_LABELS[length_bin(n)] for n in side] for side in (evals, prod))
    return bars(ours, theirs, _LENGTH_LABELS)


def intent_bars(evals: Sequence[str], prod: Sequence[str], *, public: set[str]) -> list[Bar]:
    """The intents that differ most. A label that only production has is production text."""
    unseen, rest = "(not in the eval set)", "(the rest)"
    known = public | set(evals)
    prod = [label if label in known else unseen for label in prod]
    every = bars(evals, prod, sorted({*evals, *prod}))
    every.sort(key=lambda bar: -abs(bar.prod_share - bar.eval_share))
    shown = [bar.label for bar in every[:_MOST_INTENTS]]
    ours, theirs = ([x if x in shown else rest for x in side] for side in (evals, prod))
    return bars(ours, theirs, [*shown, rest])
