"""Give `satisfaction` the ledger, the eval scores and a judge for production's answers."""

from dataclasses import replace
from functools import partial

import numpy as np

from evaldrift.app.session import Session
from evaldrift.drift.assessment import DriftOutcome
from evaldrift.drift.ledger import Ledger
from evaldrift.errors import Unavailable
from evaldrift.gate.release import GateOutcome
from evaldrift.judges import make_judge
from evaldrift.judges.replies import Replies
from evaldrift.records import Traffic
from evaldrift.satisfaction.answers import JudgedTraffic, judge_traffic
from evaldrift.satisfaction.appraisal import Appraisal, EvalScores, appraise


def assess_satisfaction(
    session: Session,
    traffic: Traffic | None,
    drift: DriftOutcome,
    gate: GateOutcome,
    notes: list[str],
) -> Appraisal | None:
    if drift.drift is None:
        return None
    judged = judge_answers(session, traffic, drift.ledger, notes)
    scored = None
    if gate.gates and drift.ledger and not drift.ledger.evals.texts:
        gate = GateOutcome()  # Bare embeddings as `eval` cannot be joined with the results.
    if gate.gates:
        main = gate.gates[0]
        low, high = main.score_range or (0, 1)
        scores = np.array([row[main.metric] for row in gate.score_rows], float)
        faithfulness = gate.generation.faithfulness if gate.generation else None
        scored = EvalScores(main, (scores - low) / (high - low), faithfulness)
    required = any(chosen.group == "satisfaction" for chosen in session.settings.fail_on)
    return appraise(drift.drift, drift.ledger, traffic, judged, scored, required=required)


def judge_answers(
    session: Session, traffic: Traffic | None, ledger: Ledger | None, notes: list[str]
) -> JudgedTraffic | None:
    settings, encoder = session.settings, session.encoder
    if not (traffic and ledger and encoder):
        return None
    # `judge: claude` is about the eval set. Production text leaves only on its own request.
    name = "claude" if "answers" in (settings.claude_labels or ()) else "local"
    claude, replies = replace(session.claude, rows="all"), Replies({}, session.disk_cache)
    judge = partial(
        make_judge, name, encoder, claude=claude, cache=replies, disk=session.disk_cache
    )
    progress = session.progress and partial(session.progress, job="Judging production answers")
    try:
        judged = judge_traffic(
            traffic,
            ledger.coverage.in_scope,
            settings.judge_traffic,
            judge,
            encoder,
            settings.seed,
            progress,
        )
    except Unavailable as error:  # Claude's key, on a fork.
        notes.append(f"Production answers were not judged. {error}")
        return None
    if judged:
        notes += [f"Some production answers were not judged: {why}." for why in judged.problems]
    return judged
