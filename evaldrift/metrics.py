"""What a score means: its names, range, direction and default floor."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache


class Layer(Enum):
    """The part of a system that a metric judges."""

    RANKING = auto()
    CONTEXT = auto()
    ANSWER = auto()
    WHOLE = auto()


@dataclass(frozen=True)
class Metric:
    name: str
    title: str = ""
    aliases: tuple[str, ...] = ()
    layer: Layer = Layer.WHOLE
    span: tuple[float, float] | None = (0, 1)  # None when it is not known
    lower_is_better: bool = False
    floor: float = 0.70
    noisy: bool = True  # an unchanged system may get another score
    everyday: bool = False  # the name is an ordinary word too, so its column may hold no scores
    cutoff: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name.replace("_", " "))

    @property
    def kind(self) -> str:
        """The name without its cutoff."""
        return self.name.partition("@")[0]

    @property
    def is_judged(self) -> bool:
        return self.layer in (Layer.CONTEXT, Layer.ANSWER)


def _ranking(name: str, title: str = "", *aliases: str) -> Metric:
    return Metric(name, title, aliases, Layer.RANKING, noisy=False)


_WHOLE_RANKINGS = (_ranking("mrr", "MRR", "rr"), _ranking("map", "MAP", "ap"))
# These take a cutoff, as in `ndcg@10`.
_CUT_RANKINGS = (
    _ranking("ndcg", "nDCG"),
    _ranking("recall", "", "r"),
    _ranking("precision", "", "p"),
    _ranking("hit", "", "success"),
    *_WHOLE_RANKINGS,
)
# docs/generation.md shows how often good and bad clusters pass the judged metrics' floors.
_PLAIN = (
    *_WHOLE_RANKINGS,
    Metric("faithfulness", layer=Layer.ANSWER, floor=0.6),
    Metric("support", layer=Layer.ANSWER, floor=0.5, everyday=True),
    Metric("answer_relevance", layer=Layer.ANSWER, floor=0.15),
    Metric("answered", layer=Layer.ANSWER, everyday=True),
    Metric("context_recall", layer=Layer.CONTEXT),
    Metric("context_precision", layer=Layer.CONTEXT, floor=0.2),
    Metric("ndcg", "nDCG"),
    *map(Metric, ("score", "correctness", "accuracy", "f1", "recall", "precision", "hit")),
    Metric("recip_rank"),
)


@lru_cache(maxsize=4096)
def score_name(text: str) -> str:
    """One spelling for a score: "Answer Relevancy" is "answer_relevance"."""
    name = re.sub(r"(?i)ndcg", "ndcg", text)
    name = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).casefold()
    name = re.sub(r"[^\w@]+", "_", name).strip("_")
    name = re.sub(r"_*@_*", "@", name)
    name = re.sub(r"^(ndcg|recall|precision|hit)_(?:at_|cut_)?(\d+)$", r"\1@\2", name)
    return name.replace("relevancy", "relevance").replace("contextual_", "context_")


@lru_cache(maxsize=4096)
def metric_named(text: str) -> Metric:
    """The metric that any spelling or alias means. Of an unknown one, only the name is known."""
    name = score_name(text)
    cut = re.fullmatch(r"(.+)@([1-9]\d{0,8})", name)
    for metric in _CUT_RANKINGS if cut else _PLAIN:
        if (cut[1] if cut else name) in (metric.name, *metric.aliases):
            return _at(metric, int(cut[2])) if cut else metric
    return Metric(name, span=None, everyday=True)


def is_score_name(text: str) -> bool:
    """Whether the name can only be a score's, so that text under it is a mistake."""
    return not metric_named(text).everyday


def _at(metric: Metric, k: int) -> Metric:
    return replace(metric, name=f"{metric.name}@{k}", title=f"{metric.title}@{k}", cutoff=k)
