"""The check `must-pass`: a query marked `high_stakes` that passed may not fail, whatever the mean.

A query passes a metric if every one of its trials reaches `ScoreMeaning.pass_mark`. Only the
baseline is compared with, since a run that breaks such a query does not replace it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evaldrift.gate.baseline import Pairing, ScoredQuery
from evaldrift.gate.columns import Column
from evaldrift.gate.joining import shown_id
from evaldrift.gate.rules import HOW_TO_ACCEPT
from evaldrift.gate.score_meaning import ScoreMeaning
from evaldrift.gate.statistics import TOLERANCE
from evaldrift.report import MUST_PASS, Cause, Check, Fall, Identity, Status
from evaldrift.wording import listed, queries


@dataclass(frozen=True)
class MustPassResult:
    """The ids of the high-stakes queries, by what became of them on one metric."""

    compared: set[str] = field(default_factory=set)
    broken: set[str] = field(default_factory=set)  # They passed, and now fail.
    unscored: set[str] = field(default_factory=set)  # They passed, and now have no score.
    removed: set[str] = field(default_factory=set)  # They passed, and were removed or edited.
    still_failing: set[str] = field(default_factory=set)


def measure_must_pass(
    today: Sequence[ScoredQuery],
    pairing: Pairing | None,
    column: Column,
    meaning: ScoreMeaning,
    *,
    has_eval: bool,
) -> MustPassResult:
    result = MustPassResult()
    if not meaning.has_pass_mark:
        return result
    pairs = pairing.pairs if pairing else {}
    for i, query in enumerate(today):
        old = pairs.get(i)
        if i in column.exempt or not (query.high_stakes or (old and old.high_stakes)):
            continue
        fails = i in column.zeroed or _passes(query, meaning) is False
        if old and old.score is not None:
            result.compared.add(query.id)
        if not old or not _passes(old, meaning):
            if fails:
                result.still_failing.add(query.id)
        elif fails and _has_fallen(query, old, meaning):
            result.broken.add(query.id)
        elif query.score is None or i in column.partly_scored:
            result.unscored.add(query.id)
    if pairing:
        for old in (*pairing.removed, *pairing.edited.values()):
            if old.high_stakes and _passes(old, meaning):
                if has_eval:
                    result.removed.add(old.id)
                else:  # A query that was removed then looks like one that crashed.
                    result.unscored.add(shown_id(old.id))
    return result


def _passes(query: ScoredQuery, meaning: ScoreMeaning) -> bool | None:
    if query.score is None:
        return None
    trials = query.details.trial_range if query.details else None
    scores = meaning.mapped(np.array(trials or [query.score]))
    return bool((meaning.sign * (scores - meaning.pass_mark) >= -TOLERANCE).all())


def _has_fallen(query: ScoredQuery, old: ScoredQuery, meaning: ScoreMeaning) -> bool:
    """A scores.jsonl has only the mean of the trials, which may have hidden a failed one."""
    if query.score is None or old.score is None or (old.details and old.details.trial_range):
        return True
    return meaning.sign * (old.score - query.score) > TOLERANCE


def check_must_pass(results: Sequence[MustPassResult], *, any_is_marked: bool) -> list[Check]:
    """Make one check of all the metrics, or none if no query is marked."""
    compared = {id_ for result in results for id_ in result.compared}
    broken = sorted({id_ for result in results for id_ in result.broken})
    unscored = sorted({id_ for result in results for id_ in result.unscored})
    removed = sorted({id_ for result in results for id_ in result.removed})
    failing = sorted({id_ for result in results for id_ in result.still_failing})
    check = Check(Identity("regression", MUST_PASS), "Queries that must pass", Status.PASS, "")
    if broken:
        subject = queries(len(broken), "high-stakes ")
        verb = "fails" if len(broken) == 1 else "fail"
        check = replace(
            check,
            status=Status.FAIL,
            detail=f"{subject} passed before, and now {verb}: {listed(broken)}.",
            value=len(broken),
            limit=0,
            value_text=f"{len(broken):,} of {len(compared):,} broke",
            limit_text="none",
            headline=f"{subject} passed before, and now {verb}",
            next_step=f"Fix {listed(broken)}. {HOW_TO_ACCEPT}",
            fall=Fall(0, len(broken), sign=-1),
        )
    elif unscored:
        check = replace(
            check,
            status=Status.UNKNOWN,
            detail=f"{queries(len(unscored), 'high-stakes ')} passed before, and could not be "
            f"compared now: {listed(unscored)}.",
            value_text=f"{len(unscored):,} unscored",
            next_step=f"Run and score {listed(unscored)}, in every trial. {HOW_TO_ACCEPT}",
            cause=Cause.NOT_COMPARABLE,
        )
    elif removed:
        detail = f"Removed or edited, though marked high-stakes: {listed(removed)}."
        check = replace(check, status=Status.WARN, detail=detail, value_text="not compared")
    elif failing:
        detail = f"Marked high-stakes, and failing, with no earlier pass: {listed(failing)}."
        value_text = f"{len(failing):,} failing"
        check = replace(check, status=Status.WARN, detail=detail, value_text=value_text)
    elif compared:
        check = replace(check, value_text=f"all {len(compared):,} pass")
    elif any_is_marked:
        check = replace(check, status=Status.SKIPPED, detail="None of them has a baseline.")
    else:
        return []
    return [check]
