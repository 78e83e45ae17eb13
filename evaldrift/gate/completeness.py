"""Checks that no query avoids the gate by being removed, unscored, unjudged or missing."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import isclose
from operator import itemgetter
from statistics import fmean

from evaldrift.gate.baseline import Pairing, ScoredQuery
from evaldrift.gate.columns import Column
from evaldrift.gate.joining import Case, Joined
from evaldrift.gate.rules import HOW_TO_ACCEPT, as_object, as_subject, blank_check
from evaldrift.gate.score_meaning import ScoreMeaning
from evaldrift.gate.statistics import MeanScore
from evaldrift.report import EVERYTHING, Cause, Check, Fall, Identity, Status
from evaldrift.wording import counted, label_key, queries

# The share of a cluster that an ordinary edit of the eval set may remove or change.
_ORDINARY_LOSS = 1 / 5
_ROUNDING = 1e-6  # of a score that was written to a file


def check_lost_queries(
    pairing: Pairing,
    column: Column,
    meaning: ScoreMeaning,
    is_gated: Callable[[str, int], bool],
    *,
    has_eval: bool,
) -> list[Check]:
    """Check all queries, and each of the baseline's clusters, for more than an ordinary loss."""
    removed = [old for old in pairing.removed if old.score is not None]
    edited = [old for old in pairing.edited.values() if old.score is not None]
    paired = {i: old for i, old in pairing.pairs.items() if old.score is not None}
    sizes = _count_by_cluster([*removed, *edited, *paired.values()])
    total = sizes[EVERYTHING]
    shortfall = len(removed) - len(pairing.added)
    if not has_eval and is_gated(EVERYTHING, total) and _is_large_loss(shortfall, total):
        return [_check_cut_short(len(column.values), total, meaning)]

    lost = _count_by_cluster([*removed, *edited])
    unscored = _count_by_cluster(old for i, old in paired.items() if column.is_unscored(i))
    checks = []
    if removed and not has_eval:
        checks.append(_check_absent(len(removed), total, meaning))
    for name, size in sizes.items():
        repeats_aggregate = name != EVERYTHING and size == total
        not_compared = lost[name] + unscored[name]
        if repeats_aggregate or not is_gated(name, size) or not _is_large_loss(not_compared, size):
            continue
        check = blank_check("regression", name, meaning, size - not_compared)
        if _is_large_loss(lost[name], size):
            checks.append(_check_removed(check, name, lost[name], size))
        else:
            checks.append(_check_now_unscored(check, name, unscored[name], size))
    return checks


def _count_by_cluster(scored: Iterable[ScoredQuery]) -> Counter[str]:
    """Count the queries in all and in each cluster, under the cluster's commonest spelling."""
    names = sorted(old.cluster or "" for old in scored)
    spellings: dict[str, str] = {}
    for name, _ in Counter(names).most_common():
        spellings.setdefault(label_key(name), name)
    by_cluster = Counter(spellings[label_key(name)] for name in names if name)
    return Counter({EVERYTHING: len(names)}) + by_cluster


def _is_large_loss(lost: int, size: int) -> bool:
    return lost == size or lost > max(_ORDINARY_LOSS * size, 1)


def _check_now_unscored(check: Check, name: str, unscored: int, size: int) -> Check:
    detail = f"{as_subject(name)}: {unscored:,} of its {size:,} queries are now unscored."
    return replace(check, status=Status.UNKNOWN, detail=detail, value_text="unscored")


def _check_removed(check: Check, name: str, lost: int, size: int) -> Check:
    what = f"{lost:,} of its {queries(size)} were removed or edited"
    return replace(
        check,
        status=Status.FAIL,
        detail=f"{as_subject(name)}: {what}, so nothing shows that they still work.",
        value_text=f"{lost:,} of {size:,} removed or edited",
        limit_text="≤ a fifth",
        next_step=f"Restore the queries of {as_object(name)}. {HOW_TO_ACCEPT}",
        headline=f"{as_object(name)} cannot be compared, as {what}",
        fall=Fall(size, size - lost),
    )


def _check_cut_short(n: int, size: int, meaning: ScoreMeaning) -> Check:
    metric = meaning.metric
    return Check(
        Identity("regression", "regression", metric.name, part="rows"),
        f"Results for {metric.title}",
        Status.UNKNOWN,
        f"`results` has {queries(n)}, and earlier runs had {size:,}. It may have been cut short.",
        value_text=f"{n:,} of {size:,}",
        next_step=f"Run the whole eval set. {HOW_TO_ACCEPT}",
        cause=Cause.NOT_COMPARABLE,
        fall=Fall(size, n),
    )


def _check_absent(absent: int, size: int, meaning: ScoreMeaning) -> Check:
    """Without an eval set, a query that was removed looks like one that crashed."""
    metric = meaning.metric
    return Check(
        Identity("regression", "absent", metric.name),
        f"Results for {metric.title}",
        Status.WARN,
        f"`results` has no row for {queries(absent)} that earlier runs had.",
        value_text=f"{absent:,} of {size:,} absent",
        next_step="Run every query. If those were removed on purpose, give the eval set as `eval`.",
        against="baseline",
    )


def check_trials(today: Sequence[ScoredQuery], pairing: Pairing | None) -> list[Check]:
    """Warn of queries with fewer trials than most, or than before. Those lost may be the worst."""
    counts = Counter(query.trials for query in today)
    usual = max(counts, key=lambda trials: (counts[trials], trials))
    before = {i: old.trials for i, old in pairing.pairs.items()} if pairing else {}
    short = sum(0 < query.trials < max(usual, before.get(i, 0)) for i, query in enumerate(today))
    if not short:
        return []
    detail = f"{queries(short)} had fewer trials than the others, or than before."
    step = "Write a row for every trial, even one that crashed."
    return [_warning("trials", "Missing trials", detail, short, step)]


def check_appended_run(
    cases: Sequence[Case], pairing: Pairing, column: Column, meaning: ScoreMeaning
) -> list[Check]:
    """Notice results that are the baseline's rows with a new run's rows added after them.

    They would be averaged as trials, and the old scores would hide a fall in the new ones.
    """
    if not column.by_trial:
        return []
    paired = {i: old for i, old in pairing.pairs.items() if old.score is not None}
    grown = {i: old for i, old in paired.items() if len(cases[i].rows) > old.trials}
    if 2 * len(grown) <= len(paired):
        return []
    for i, old in grown.items():
        positions = (row.position for row in cases[i].rows)
        in_file_order = sorted(zip(positions, column.by_trial[i], strict=True), key=itemgetter(0))
        if not _has_mean([score for _, score in in_file_order[: old.trials]], old):
            return []
    if all(_has_mean(column.by_trial[i], old) for i, old in grown.items()):
        return []  # The added rows changed no score, so they hide nothing.
    metric = meaning.metric
    return [
        Check(
            Identity("regression", "regression", metric.name, part="trials"),
            f"Results for {metric.title}",
            Status.UNKNOWN,
            f"`results` repeats the baseline's scores for {queries(len(grown))}, and then has more "
            "rows for them. A new run may have been appended to an old one.",
            value_text="several runs",
            next_step=f"Write only the newest run to `results`. {HOW_TO_ACCEPT}",
            cause=Cause.NOT_COMPARABLE,
        )
    ]


def _has_mean(scores: Sequence[float | None], old: ScoredQuery) -> bool:
    scored = [score for score in scores if score is not None]
    if not scored or old.score is None:
        return False
    return isclose(fmean(scored), old.score, abs_tol=_ROUNDING)


def most_unscored(max_unscored: float, n: int) -> int:
    """`max-unscored` is a share of the queries if it is under 1, and otherwise a count."""
    return int(max_unscored * n if max_unscored < 1 else max_unscored)


def check_scored(
    score: MeanScore, column: Column, meaning: ScoreMeaning, max_unscored: float, why: str
) -> list[Check]:
    """A query with an unscored trial counts as unscored: the trials that crash may be its worst."""
    scored = score.scored - len(column.partly_scored)
    unscored = score.n - scored
    if column.partly_scored:
        why = f"{queries(len(column.partly_scored))} had a trial without a score. {why}"
    if not unscored and score.scored:
        return []
    most = most_unscored(max_unscored, score.n)
    too_many = unscored > most or not score.scored
    metric = meaning.metric
    step = "Score every eval query, or allow some with `max-unscored`."
    return [
        Check(
            Identity("floor", "scored", metric.name),
            f"Queries scored for {metric.title}",
            Status.UNKNOWN if too_many else Status.WARN,
            f"{scored:,} of {queries(score.n)} are scored for {metric.title}. {why}".strip(),
            value=unscored,
            limit=most,
            value_text=f"{scored:,} of {score.n:,}",
            limit_text=f"≤ {most} unscored",
            next_step=step if too_many else None,
            cause=Cause.TOO_FEW_SCORED if too_many else None,
        )
    ]


def check_left_out(joined: Joined, columns: Sequence[Column]) -> list[Check]:
    """Warn of queries that have no result, no judgements, or no place in the eval set."""
    missing = max(len(column.zeroed) for column in columns)
    unjudged = max(len(column.unjudged_rows) for column in columns)
    left_out = unjudged + len(joined.unmatched)
    total = len(joined.cases) + len(joined.unmatched)
    checks = []
    if missing:
        detail = f"{queries(missing)} missing from the results scored 0."
        step = "Run every eval query, so that none is missing from `results`."
        checks.append(_warning("missing", "Missing results", detail, missing, step))
    if left_out > _ORDINARY_LOSS * total:
        detail = f"{left_out:,} of {queries(total)} have no judgements or are not in the eval set."
        step = "Give every query its `relevant_ids`, and check that `results` is of this eval set."
        checks.append(_warning("unjudged", "Queries left out", detail, left_out, step))
    return checks


def check_unjudged_answers(joined: Joined, *, unread_passages: bool) -> list[Check]:
    rows = (case.row for case in joined.cases)
    n = sum(row is not None and row.answer is not None and row.contexts is None for row in rows)
    if not n:
        return []
    detail = f"{counted(n, 'answer')} not judged for faithfulness: no `contexts` were found."
    step = "The rows hold passages under another name. Call them `contexts` to judge the answers."
    check = _warning("unjudged-answers", "Unjudged answers", detail, n, step)
    if unread_passages:
        return [check]
    # A system that retrieves nothing has no contexts to give.
    return [replace(check, status=Status.SKIPPED, value=None, next_step=None)]


def check_scale(meaning: ScoreMeaning, mean: float | None) -> list[Check]:
    """Warn if a score looks to be on another scale than its floor, so that it cannot fail."""
    bound = meaning.bound or 0
    title = meaning.metric.title
    if meaning.raw_units and meaning.sign > 0 and 0 < bound < 1 < (mean or 0):
        detail = (
            f"`min-score` is {bound:g}, but {title} averages {mean:.3g}, so it can hardly fail."
        )
    elif meaning.all_ones_assumed_best:
        detail = (
            "Every score is 1. That was taken for the best on 0–1, but may be the worst of 1–5."
        )
    else:
        return []
    step = "Give the scale as `score-range`, such as `1-5` or `0-1`."
    identity = Identity("floor", "scale", meaning.metric.name)
    return [Check(identity, f"Scale of {title}", Status.WARN, detail, next_step=step)]


def _warning(kind: str, title: str, detail: str, n: int, step: str) -> Check:
    identity = Identity("floor", kind)
    return Check(identity, title, Status.WARN, detail, n, value_text=queries(n), next_step=step)
