"""After eval queries were removed or edited, ask whether a topic of production lost its tests."""

from evaldrift.app.loading import Inputs
from evaldrift.app.model_choice import encoder_that_made
from evaldrift.app.session import Session
from evaldrift.drift.assessment import DriftOutcome
from evaldrift.drift.lost_topics import check_lost_topics, lost_since_memory, lost_with
from evaldrift.gate.release import GateOutcome
from evaldrift.report import Check
from evaldrift.state.loading import LoadedState
from evaldrift.text.prepare import prepare


def assess_lost_topics(
    session: Session, inputs: Inputs, state: LoadedState, drift: DriftOutcome, gate: GateOutcome
) -> list[Check]:
    """Use the removed queries' text if a `baseline` file has it, and else the state's memory."""
    was_edited = any(figures.removed or figures.edited for figures in gate.gates)
    has_own_vectors = inputs.eval_vectors is not None or inputs.prod_vectors is not None
    memory = state.entry.traffic
    if not (was_edited and inputs.eval_set and session.encoder) or has_own_vectors:
        return []
    if drift.ledger and drift.ledger.encoder and gate.removed_texts:
        removed = drift.ledger.encoder.encode(prepare(gate.removed_texts)[0])
        return check_lost_topics(lost_with(removed, drift.ledger))
    if memory and (encoder := encoder_that_made(memory, session)):
        texts = [query.text for query in inputs.eval_set.queries]
        return check_lost_topics(lost_since_memory(memory, encoder.encode(prepare(texts)[0])))
    return []
