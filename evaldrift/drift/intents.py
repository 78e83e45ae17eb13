"""The intent of each query: its own label, or the nearest described class."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evaldrift.drift.sides import Side
from evaldrift.judges.claude_labels import Labeller, label_intents
from evaldrift.models import Encoder

# Question forms with no subject, so that a class does not pull in a domain's nouns.
DEFAULT_INTENTS = {
    "definition": "What is it? What does this mean? Explain or define the term.",
    "comparison": "What is the difference between them? Which is better, this versus that?",
    "troubleshooting": "It is not working. Why did it fail? How do I fix this error or problem?",
    "configuration": "How do I set it up? How can I enable, change or configure this setting?",
    "compliance": "Is it allowed and legal? What do the policy, rules and regulations require?",
}


def with_intents(
    evals: Side,
    prod: Side,
    described: Mapping[str, str] | None,
    encoder: Encoder | None,
    labeller: Labeller | None,
    notes: list[str],
    *,
    foreign_vectors: bool,
) -> tuple[Side, Side]:
    """`foreign_vectors` are the user's own, which may come from another model than `encoder`."""
    ours, theirs = _own_intents(evals.labels), _own_intents(prod.labels)
    if ours and theirs and described is None:
        return replace(evals, intents=ours), replace(prod, intents=theirs)
    classes = described or DEFAULT_INTENTS
    texts = [*evals.texts, *prod.texts] if evals.texts and prod.texts else None
    labels = None
    if texts and labeller and "intents" in labeller.jobs:
        asked = label_intents(texts, classes, labeller.options, labeller.cache)
        # Two labellers would differ by themselves, which would read as drift.
        if None in asked:
            notes.append("Claude did not label every query, so the embedding model labelled all.")
        else:
            labels = [label for label in asked if label]
    if labels is None and encoder and evals.vectors is not None and prod.vectors is not None:
        if not foreign_vectors:
            labels = nearest_intents(np.vstack([evals.vectors, prod.vectors]), classes, encoder)
        elif texts and described:
            labels = nearest_intents(encoder.encode(texts), classes, encoder)
    if labels is None:
        return evals, prod
    n = len(evals.positions)
    return replace(evals, intents=labels[:n]), replace(prod, intents=labels[n:])


def nearest_intents(vectors: np.ndarray, classes: Mapping[str, str], encoder: Encoder) -> list[str]:
    names = sorted(classes)
    described = encoder.encode([f"{name}: {classes[name]}" for name in names])
    return [names[best] for best in (vectors @ described.T).argmax(axis=1)]


def _own_intents(labels: Sequence[str | None]) -> list[str] | None:
    """The rows' labels, if most rows have one. Letter case and padding make no new intent."""
    found = [label.strip().casefold() for label in labels if label and label.strip()]
    return found if len(found) * 2 > len(labels) else None
