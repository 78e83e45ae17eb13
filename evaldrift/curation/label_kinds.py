"""Tell which kinds of label an eval set uses, so that the page asks for no others."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaldrift.gate.joining import Case
from evaldrift.gate.scoreable import LEAST_LABELLED
from evaldrift.records import Traffic


@dataclass(frozen=True)
class LabelKinds:
    documents: bool
    reference: bool
    intents: Sequence[str]  # those in use; empty if the eval set has no intents


def label_kinds(cases: Sequence[Case], traffic: Traffic, *, has_corpus: bool) -> LabelKinds:
    """With no eval set yet, ask for whatever the log and the corpus can offer."""
    if not cases:
        return LabelKinds(has_corpus or any(traffic.retrieved), any(traffic.answers), [])

    def is_usual(labels: Sequence[object]) -> bool:
        return sum(map(bool, labels)) >= LEAST_LABELLED * len(cases)

    documents = is_usual([case.relevant for case in cases])
    reference = is_usual([case.references for case in cases])
    # The page cannot ask for passages or tool calls. A reference makes such a row scoreable.
    has_others = is_usual([case.reference_contexts or case.expected.tools for case in cases])
    intents = [case.label for case in cases if case.label]
    return LabelKinds(
        documents,
        reference or (has_others and not documents),
        sorted(set(intents)) if is_usual(intents) else [],
    )
