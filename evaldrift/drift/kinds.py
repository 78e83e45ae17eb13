"""Find the kinds of query that production has and the eval set all but lacks.

A query's *kind* is its language if that is not the eval set's main one, and otherwise its form
(`text/forms.py`). All the traffic of a missing kind is uncovered, whatever it is about. It takes no
part in the topics, where a comparison of two tested subjects would look like a third subject.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.drift.rulings import TopicStatus
from evaldrift.drift.sides import Side
from evaldrift.text.forms import FORMS, form_of
from evaldrift.text.language import languages_of
from evaldrift.text.language_names import ENGLISH, NAMES
from evaldrift.wording import label_key

# A missing kind has this much of the traffic, and this many times its share of the eval set.
LEAST_SHARE, TIMES_RARER = 0.05, 3
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Kind:
    name: str
    status: TopicStatus
    is_ruled: bool  # by the `scope` file
    prod_rows: list[int]
    eval_rows: list[int]
    first_seen: str | None = None  # a date, for a missing kind that was not always there


def with_languages_and_forms(side: Side) -> Side:
    if side.forms or not side.texts:
        return side
    languages = languages_of(side.asked)
    pairs = list(zip(side.asked, languages, strict=True))
    forms = {text: form_of(text, is_english=language == ENGLISH) for text, language in set(pairs)}
    return replace(side, languages=languages, forms=[forms[text] for text in side.asked])


def kind_names(side: Side, evals: Side) -> list[str]:
    """Name the kind of each of a side's queries."""
    main_language = Counter(sorted(evals.languages)).most_common(1)[0][0]
    return [
        form if language == main_language else _name_of(language)
        for language, form in zip(side.languages, side.forms, strict=True)
    ]


def kind_called(phrase: str) -> str | None:
    """Return the kind that a phrase of the `scope` file names, if it names one."""
    names = (*FORMS, *map(_name_of, NAMES.values()))
    key = label_key(phrase)
    return next((name for name in names if label_key(name) == key), None)


def judge_kinds(
    evals: Side,
    prod: Side,
    rulings: Mapping[str, TopicStatus],
    in_scope: np.ndarray | None = None,
    added_rows: Sequence[int] = (),
) -> list[Kind]:
    """Return the kinds, the busiest first. `added_rows` of production count as eval queries."""
    if not (evals.forms and prod.forms):
        return []
    of_evals, of_prod = kind_names(evals, evals), kind_names(prod, evals)
    rows = range(len(of_prod)) if in_scope is None else np.flatnonzero(in_scope).tolist()
    in_eval_set = Counter([*of_evals, *(of_prod[row] for row in added_rows)])
    tested = {*map(label_key, evals.asked), *(label_key(prod.asked[row]) for row in added_rows)}
    keys = {row: label_key(prod.asked[row]) for row in rows}
    all_wordings = len(set(keys.values()))

    kinds = []
    for name in sorted({*of_evals, *of_prod}):
        own = [row for row in rows if of_prod[row] == name]
        # A query that is itself in the eval set is tested, however rare its kind is there.
        untested = [row for row in own if keys[row] not in tested]
        status = rulings.get(name, TopicStatus.COVERED)
        if name not in rulings and untested:
            wordings = len({keys[row] for row in untested})
            # A few much repeated queries are a topic, and not a way of asking.
            share = min(len(untested) / len(rows), wordings / all_wordings)
            if _is_lacking(in_eval_set[name], in_eval_set.total(), share, all_wordings):
                status = TopicStatus.MISSING
        if status is TopicStatus.MISSING:
            own = untested
        eval_rows = [row for row, kind in enumerate(of_evals) if kind == name]
        kinds.append(Kind(name, status, name in rulings, own, eval_rows))
    return sorted(kinds, key=lambda kind: -len(kind.prod_rows))


def queries_wanted(missing: Sequence[Kind], eval_n: int, in_scope: np.ndarray) -> list[int]:
    """Return how many more give each kind half as much of the eval set as it has of traffic."""
    shares = [len(kind.prod_rows) / in_scope.sum() / 2 for kind in missing]
    size_after = eval_n / (1 - sum(shares))
    return [
        max(math.ceil(share * size_after) - len(kind.eval_rows), 1)
        for kind, share in zip(missing, shares, strict=True)
    ]


def rows_with_status(kinds: Sequence[Kind], status: TopicStatus, row_count: int) -> np.ndarray:
    """Flag the production rows of the kinds that have this status."""
    flags = np.zeros(row_count, dtype=bool)
    for kind in kinds:
        if kind.status is status:
            flags[kind.prod_rows] = True
    return flags


def _name_of(language: str) -> str:
    return f"queries in {language}"


def _is_lacking(eval_count: int, eval_n: int, share: float, prod_n: int) -> bool:
    if share < LEAST_SHARE or TIMES_RARER * eval_count / eval_n >= share:
        return False
    from scipy.special import bdtr

    of_kind = eval_count + round(share * prod_n)
    chance_of_so_few = bdtr(eval_count, of_kind, eval_n / (eval_n + prod_n))
    return bool(chance_of_so_few < _SIGNIFICANCE)
