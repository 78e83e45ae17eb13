"""The metrics that evaldrift knows by name, with each one's aliases and defaults.

`gate/score_meaning.py` combines these defaults with the settings and the scores of a run.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

from evaldrift import metric_words

FEEDBACK = "feedback"  # `score-range` gives the scale of users' ratings under this name.

USUAL_FLOOR = 0.70
USUAL_DROP = 0.01


class Layer(Enum):
    """The part of a system that a metric judges."""

    RANKING = auto()
    CONTEXT = auto()
    ANSWER = auto()
    WHOLE = auto()
    VERDICT = auto()  # a test's own pass or fail
    RESOURCE = auto()  # time and money, which have no upper bound
    UNKNOWN = auto()  # a number that may be no score at all


@dataclass(frozen=True)
class Metric:
    name: str
    title: str = ""
    aliases: tuple[str, ...] = ()
    layer: Layer = Layer.WHOLE
    span: tuple[float, float] | None = (0, 1)  # None when it is not known
    lower_is_better: bool = False
    direction_is_known: bool = True
    floor: float = USUAL_FLOOR  # where lower is better, the ceiling is 1 minus this
    max_drop: float = USUAL_DROP
    noisy: bool = True  # an unchanged system may get another score
    everyday: bool = False  # the name is an ordinary word too, so its column may hold no scores
    cutoff: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name.replace("_", " "))

    def with_direction(self, *, lower_is_better: bool) -> "Metric":
        return replace(self, lower_is_better=lower_is_better, direction_is_known=True)

    @property
    def kind(self) -> str:
        """The name without its cutoff."""
        return self.name.partition("@")[0]

    @property
    def is_judged(self) -> bool:
        return self.layer in (Layer.CONTEXT, Layer.ANSWER)


def _ranking(name: str, title: str = "", *aliases: str) -> Metric:
    return Metric(name, title, aliases, Layer.RANKING, noisy=False)


_UNCUT_RANKINGS = (
    _ranking("mrr", "MRR", "rr", "recip_rank", "reciprocal_rank"),
    _ranking("map", "MAP", "ap", "average_precision"),
)
# These take a cutoff, as in `ndcg@10`.
_WITH_CUTOFF = (
    _ranking("ndcg", "nDCG"),
    _ranking("recall", "", "r"),
    _ranking("precision", "", "p"),
    _ranking("hit", "", "success", "hits", "hit_rate"),
    *_UNCUT_RANKINGS,
)
# The judged metrics' limits are for our own judges. benchmarks/answers.md shows how well they do.
_WITHOUT_CUTOFF = (
    *_UNCUT_RANKINGS,
    Metric("faithfulness", layer=Layer.ANSWER, floor=0.6),
    Metric("support", layer=Layer.ANSWER, floor=0.5, everyday=True),
    Metric("answer_relevance", layer=Layer.ANSWER, floor=0.15, max_drop=0.05),
    Metric("correctness", layer=Layer.ANSWER, floor=0.35),
    Metric("refusal_correctness", layer=Layer.ANSWER),
    Metric("answered", layer=Layer.ANSWER, everyday=True),
    Metric("context_recall", layer=Layer.CONTEXT),
    Metric("context_precision", layer=Layer.CONTEXT, floor=0.2),
    Metric("ndcg", "nDCG"),
    *map(Metric, ("score", "tool_correctness", "accuracy", "f1", "recall", "precision", "hit")),
    *(
        Metric(name, "pass rate", layer=Layer.VERDICT, everyday=True)
        for name in ("success", "pass", "passed")
    ),
    # A verdict only where it holds `PASS` and `FAIL`, which the reader sees.
    Metric("status", "pass rate", layer=Layer.UNKNOWN, span=None, everyday=True),
)


def _normalised(text: str) -> str:
    """Return the one spelling of a score: "Answer Relevancy" is "answer_relevance"."""
    name = re.sub(r"(?i)ndcg", "ndcg", text)
    name = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).casefold()
    name = re.sub(r"[^\w@]+", "_", name).strip("_")
    name = re.sub(r"_*@_*", "@", name)
    return name.replace("relevancy", "relevance").replace("contextual_", "context_")


@lru_cache(maxsize=4096)
def metric_named(text: str) -> Metric:
    """Return the metric that any spelling or alias means."""
    name = _normalised(text)
    with_cutoff = re.fullmatch(r"(.+?)(?:@|_at_|_cut_|_)([1-9]\d{0,8})", name)
    if with_cutoff:
        kind, cutoff = with_cutoff.groups()
        ranking = _find(kind, _WITH_CUTOFF)
        if ranking:
            return _with_cutoff(ranking, int(cutoff))
        return _known_by_words(name)
    return _find(name, _WITHOUT_CUTOFF) or _known_by_words(name)


def _find(name: str, metrics: tuple[Metric, ...]) -> Metric | None:
    return next((metric for metric in metrics if name in (metric.name, *metric.aliases)), None)


def score_name(text: str) -> str:
    return metric_named(text).name


def is_score_name(text: str) -> bool:
    """Whether the name can only be a score's, so that text under it is a mistake."""
    return not metric_named(text).everyday


def _known_by_words(name: str) -> Metric:
    if metric_words.is_verdict_name(name):
        return Metric(name, layer=Layer.VERDICT, everyday=True)
    if metric_words.names_harm(name) or metric_words.names_quality(name):
        layer = Layer.WHOLE
    elif metric_words.names_cost(name):
        layer = Layer.RESOURCE
    else:
        layer = Layer.UNKNOWN
    return Metric(
        name,
        layer=layer,
        span=None,
        lower_is_better=metric_words.is_known_lower_is_better(name),
        direction_is_known=not metric_words.has_unknown_direction(name),
        everyday=True,
    )


def _with_cutoff(metric: Metric, k: int) -> Metric:
    return replace(metric, name=f"{metric.name}@{k}", title=f"{metric.title}@{k}", cutoff=k)
