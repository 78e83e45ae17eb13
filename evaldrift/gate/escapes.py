"""Checks that no query slips past the gate: by being deleted, unscored, unjudged or missing."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from evaldrift.gate.baselines import Scored
from evaldrift.gate.groups import GroupScore
from evaldrift.gate.joining import Joined
from evaldrift.gate.pairing import Pairing
from evaldrift.gate.rules import ACCEPT, about, object_, subject
from evaldrift.gate.scales import Limits
from evaldrift.gate.scoring import RETRIEVAL, Column
from evaldrift.report import EVERYTHING, Cause, Check, Identity, Status
from evaldrift.wording import counted, label_key, queries

_ORDINARY_LOSS = 1 / 5


def check_losses(
    pairing: Pairing,
    column: Column,
    limits: Limits,
    is_gated: Callable[[str, int], bool],
    *,
    has_eval: bool,
) -> list[Check]:
    """The aggregate and the baseline's clusters, where more went than an ordinary edit takes."""
    gone = [old for old in (*pairing.removed, *pairing.edited.values()) if old.score is not None]
    kept = [old for old in pairing.pairs.values() if old.score is not None]
    sizes, lost = _by_cluster([*gone, *kept]), _by_cluster(gone)
    absent = sum(old.score is not None for old in pairing.removed) - len(pairing.added)
    if (
        not has_eval
        and is_gated(EVERYTHING, sizes[EVERYTHING])
        and _is_much(absent, sizes[EVERYTHING])
    ):
        return [_check_cut_short(len(column.values), sizes[EVERYTHING], limits)]
    unscored = _by_cluster(
        old
        for i, old in pairing.pairs.items()
        if old.score is not None and column.values[i] is None and i not in column.exempt
    )
    checks = []
    for name, size in sizes.items():
        is_whole = name != EVERYTHING and size == sizes[EVERYTHING]
        if is_whole or not is_gated(name, size) or not _is_much(lost[name] + unscored[name], size):
            continue
        check = about("regression", name, limits, size - lost[name] - unscored[name])
        if _is_much(lost[name], size):
            checks.append(_check_removed(check, name, lost[name], size))
            continue
        detail = f"{subject(name)}: {unscored[name]:,} of its {size:,} queries are now unscored."
        checks.append(replace(check, status=Status.UNKNOWN, detail=detail, value_text="unscored"))
    return checks


def _by_cluster(scored: Iterable[Scored]) -> Counter[str]:
    names = sorted(old.cluster or "" for old in scored)
    spelling = {label_key(name): name for name, _ in reversed(Counter(names).most_common())}
    return Counter({EVERYTHING: len(names)}) + Counter(spelling[label_key(x)] for x in names if x)


def _is_much(lost: int, size: int) -> bool:
    return lost == size or lost > max(_ORDINARY_LOSS * size, 1)


def _check_removed(check: Check, name: str, lost: int, size: int) -> Check:
    what = f"{lost:,} of its {queries(size)} were removed or edited"
    return replace(
        check,
        status=Status.FAIL,
        detail=f"{subject(name)}: {what}, so nothing shows that they still work.",
        value_text=f"{lost:,} of {size:,} removed or edited",
        limit_text="≤ a fifth",
        next_step=f"Restore the queries of {object_(name)}. {ACCEPT}",
        headline=f"{object_(name)} cannot be compared, as {what}",
    )


def _check_cut_short(n: int, size: int, limits: Limits) -> Check:
    metric = limits.scale.metric
    return Check(
        Identity("regression", "regression", metric.name, part="rows"),
        f"Results for {metric.title}",
        Status.UNKNOWN,
        f"`results` has {queries(n)}, and the baseline has {size:,}. It may have been cut short.",
        value_text=f"{n:,} of {size:,}",
        next_step=f"Run the whole eval set. {ACCEPT}",
        cause=Cause.NOT_COMPARABLE,
    )


def check_scored(score: GroupScore, limits: Limits, allowed: float, why: str) -> list[Check]:
    unscored = score.n - score.scored
    if not unscored and score.scored:
        return []
    most = int(allowed * score.n if allowed < 1 else allowed)
    too_many = unscored > most or not score.scored
    metric = limits.scale.metric
    step = "Score every eval query, or allow some with `max-unscored`."
    return [
        Check(
            Identity("floor", "scored", metric.name),
            f"Queries scored for {metric.title}",
            Status.UNKNOWN if too_many else Status.WARN,
            f"{score.scored:,} of {queries(score.n)} are scored for {metric.title}. {why}".strip(),
            unscored,
            most,
            f"{score.scored:,} of {score.n:,}",
            f"≤ {most} unscored",
            step if too_many else None,
            cause=Cause.TOO_FEW_SCORED if too_many else None,
        )
    ]


def check_left_out(joined: Joined, columns: Sequence[Column]) -> list[Check]:
    """Queries that the gated `columns` do not really speak for."""
    missing = max(len(column.zeroed) for column in columns)
    unjudged = max(len(column.exempt) * (column.scorer == RETRIEVAL) for column in columns)
    left_out, total = unjudged + len(joined.strangers), len(joined.cases) + len(joined.strangers)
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
    # A system that retrieves nothing has no contexts to give.
    plain = replace(check, status=Status.SKIPPED, value=None, next_step=None)
    return [check if unread_passages else plain]


def check_scale(limits: Limits, mean: float | None) -> list[Check]:
    scale, bound = limits.scale, limits.bound or 0
    title = scale.metric.title
    if scale.raw and scale.sign > 0 and 0 < bound < 1 < (mean or 0):
        detail = (
            f"`min-score` is {bound:g}, but {title} averages {mean:.3g}, so it can hardly fail."
        )
    elif limits.unproven:
        detail = (
            "Every score is 1. That was taken for the best on 0–1, but may be the worst of 1–5."
        )
    else:
        return []
    step = "Give the scale as `score-range`, such as `1-5` or `0-1`."
    identity = Identity("floor", "scale", scale.metric.name)
    return [Check(identity, f"Scale of {title}", Status.WARN, detail, next_step=step)]


def _warning(kind: str, title: str, detail: str, n: int, step: str) -> Check:
    identity = Identity("floor", kind)
    return Check(identity, title, Status.WARN, detail, n, value_text=queries(n), next_step=step)
