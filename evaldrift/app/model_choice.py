"""Choose the English or the multilingual default model, by the languages of the queries."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from evaldrift.app.session import Session
from evaldrift.drift.kinds import judge_kinds
from evaldrift.drift.ledger import Scope, is_made_by, kind_rulings
from evaldrift.drift.memory import TrafficMemory
from evaldrift.drift.rulings import TopicStatus
from evaldrift.drift.sides import Side
from evaldrift.models import MULTILINGUAL_MODEL, Encoder
from evaldrift.models.defaults import EMBEDDING, default_embedding
from evaldrift.records import EvalSet
from evaldrift.text.language import languages_of
from evaldrift.text.language_names import ENGLISH, READ_BY_MULTILINGUAL_MODEL
from evaldrift.text.terms import sample
from evaldrift.wording import percent

# The multilingual model is used when this much of the eval set or the traffic is not in English.
_WORTH_ANOTHER_MODEL = 0.1
# There is no verdict when the model cannot read this much of the traffic.
_TOO_MUCH_UNREAD = 0.25
_SAMPLE_SIZE = 500


@dataclass(frozen=True)
class ModelChoice:
    encoder: Encoder | None
    name: str | None = None  # None if the user brought the vectors or the encoder
    note: str | None = None
    cannot_read: str | None = None  # why there can be no verdict, as a clause
    next_step: str | None = None


def choose_model(
    session: Session, evals: Side, prod: Side, scope: Scope, memory: TrafficMemory | None
) -> ModelChoice:
    settings, encoder = session.settings, session.encoder
    has_own_vectors = evals.vectors is not None or prod.vectors is not None
    if encoder is None or session.supplied_encoder or has_own_vectors:
        return ModelChoice(encoder)
    network = default_embedding(settings.model)
    if network is None or not prod.languages:
        return ModelChoice(encoder, settings.model)

    kinds = judge_kinds(evals, prod, kind_rulings(scope))
    rows = [row for kind in kinds if kind.status is TopicStatus.COVERED for row in kind.prod_rows]
    # The rows of a missing kind are untested whatever they say, so they need not be read.
    to_read = Counter(prod.languages[row] for row in rows) if kinds else Counter(prod.languages)
    name, note = network.name, None
    if _may_choose(session):
        encoder_of_memory = memory and encoder_that_made(memory, session)
        if encoder_of_memory is session.multilingual_encoder:
            note = "as it was in earlier runs"
        else:
            in_traffic = to_read if encoder_of_memory else Counter(prod.languages)
            for_traffic = _why_multilingual("traffic", in_traffic, len(prod.languages))
            in_evals = Counter(evals.languages)
            note = for_traffic or _why_multilingual("the eval set", in_evals, in_evals.total())
    if note:
        encoder, name = session.multilingual_encoder, MULTILINGUAL_MODEL
        note = f"The multilingual model, `{name.partition('/')[2]}`, was used, {note}."

    is_english_only = name == EMBEDDING.name
    unread = _other_than(to_read, [ENGLISH] if is_english_only else READ_BY_MULTILINGUAL_MODEL)
    share = unread.total() / len(prod.languages)
    if share < _TOO_MUCH_UNREAD:
        return ModelChoice(encoder, name, note)
    step = "Set `model` to one that reads it. In a workflow, that needs the `/full` action."
    if is_english_only and READ_BY_MULTILINGUAL_MODEL.issuperset(unread):
        step = "Remove the `model` setting, and a multilingual model will be used."
    why = f"{percent(share)} of traffic is in {_listed(unread)}, which the model cannot read"
    return ModelChoice(None, cannot_read=why, next_step=step)


def encoder_for_clusters(session: Session, eval_set: EvalSet | None) -> Encoder | None:
    """The gate's clusters follow the eval set alone, so that a run with no `prod` agrees."""
    if eval_set and _may_choose(session):
        texts = sample((query.text for query in eval_set.queries), _SAMPLE_SIZE)
        if _why_multilingual("the eval set", Counter(languages_of(texts)), len(texts)):
            return session.multilingual_encoder
    return session.encoder


def encoder_that_made(memory: TrafficMemory, session: Session) -> Encoder | None:
    encoders = [session.encoder]
    if _may_choose(session):
        encoders.append(session.multilingual_encoder)
    return next((encoder for encoder in encoders if encoder and is_made_by(memory, encoder)), None)


def _may_choose(session: Session) -> bool:
    return "model" not in session.settings.given and not session.supplied_encoder


def _why_multilingual(side: str, languages: Counter[str], total: int) -> str | None:
    others = _other_than(languages, [ENGLISH])
    if not others or others.total() / total < _WORTH_ANOTHER_MODEL:
        return None
    return f"since {percent(others.total() / total)} of {side} is in {_listed(others)}"


def _other_than(languages: Counter[str], known: Collection[str]) -> Counter[str]:
    return Counter({name: count for name, count in languages.items() if name not in known})


def _listed(languages: Counter[str]) -> str:
    return " or ".join(name for name, _ in languages.most_common())
