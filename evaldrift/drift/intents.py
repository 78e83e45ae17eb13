"""Give each query an intent: its own label, or else the nearest of the described classes."""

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
OTHER = "other"
# A query is `other` if one of these is nearer than every class. Unlike a least similarity, which
# would suit one model, rivals are measured on the same scale as the classes.
_OTHER_FORMS = (
    "When will it happen? How long does it take?",
    "Where is it? Where can I find or get one?",
    "Who is it? Who did it?",
    "How much does it cost? How many are there?",
    "I want to buy, order, book or cancel something.",
    "Can it happen? Will it? Does it? Should I?",
    "Hello, thanks, yes, no.",
    "Tell me about people, animals, places, health, food, money and products.",
)
_CATCH_ALLS = {OTHER, "unknown", "none", "n/a", "misc", "general"}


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
    of_evals, of_prod = _own_intents(evals.labels), _own_intents(prod.labels)
    if of_evals and of_prod and described is None and _are_shared(of_evals, of_prod):
        return replace(evals, intents=of_evals), replace(prod, intents=of_prod)
    classes = described or DEFAULT_INTENTS
    texts = [*evals.texts, *prod.texts] if evals.texts and prod.texts else None
    labels = None
    if texts and labeller and "intents" in labeller.jobs:
        offered = described or {**classes, OTHER: "Anything else."}
        from_claude = label_intents(texts, offered, labeller.options, labeller.cache, notes)
        # Two labellers would differ by themselves, which would read as drift.
        if None in from_claude:
            notes.append("Claude did not label every query, so the embedding model labelled all.")
        else:
            labels = [label for label in from_claude if label]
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
    rivals = _OTHER_FORMS if classes == DEFAULT_INTENTS else ()
    described = encoder.encode([*(f"{name}: {classes[name]}" for name in names), *rivals])
    names += [OTHER] * len(rivals)
    return [names[best] for best in (vectors @ described.T).argmax(axis=1)]


def _are_shared(of_evals: Sequence[str], of_prod: Sequence[str]) -> bool:
    """Whether the labels are one vocabulary, as intents and thumbs are not.

    One side may have many intents that the other lacks, since that is drift. A catch-all such as
    "other" turns up in any vocabulary, so it proves nothing.
    """
    kinds = [set(side) - _CATCH_ALLS for side in (of_evals, of_prod)]
    shared = kinds[0] & kinds[1]
    # Class numbers and star ratings overlap by chance, so numbers must match on both sides.
    are_numbers = all(label.lstrip("-").isdigit() for label in shared)
    sizes = [len(side) for side in kinds]
    vocabulary = max(sizes) if are_numbers else min(sizes)
    return bool(shared) and 2 * len(shared) >= vocabulary


def _own_intents(labels: Sequence[str | None]) -> list[str] | None:
    """The rows' labels, if most rows have one. Letter case and padding make no new intent."""
    found = [label.strip().casefold() for label in labels if label and label.strip()]
    return found if len(found) * 2 > len(labels) else None
