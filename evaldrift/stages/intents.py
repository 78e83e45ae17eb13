"""The intent of each query: its own label, or the nearest described class."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from evaldrift.embeddings import Encoder
from evaldrift.errors import InputError

# Question forms with no subject, so that a class does not pull in a domain's nouns.
DEFAULT_INTENTS = {
    "definition": "What is it? What does this mean? Explain or define the term.",
    "comparison": "What is the difference between them? Which is better, this versus that?",
    "troubleshooting": "It is not working. Why did it fail? How do I fix this error or problem?",
    "configuration": "How do I set it up? How can I enable, change or configure this setting?",
    "compliance": "Is it allowed and legal? What do the policy, rules and regulations require?",
}


def intent_classes(setting: str | None) -> Mapping[str, str]:
    if setting is None:
        return DEFAULT_INTENTS
    if "\n" in setting or ";" in setting:
        lines = (line.partition(":") for line in setting.split("\n" if "\n" in setting else ";"))
        classes = {name.strip(): text.strip() for name, _, text in lines if name.strip()}
    else:
        from evaldrift.readers.config import read_config

        classes = read_config(Path(setting), "intents")
    described = isinstance(classes, dict) and all(
        isinstance(x, str) and x for x in classes.values()
    )
    if not described or len(classes) < 2:
        raise InputError(
            "`intents` needs two or more lines like `billing: Charges and refunds`, "
            "or the path of a .yml or .json file that holds them."
        )
    return {str(name): description for name, description in classes.items()}


def nearest_intents(vectors: np.ndarray, classes: Mapping[str, str], encoder: Encoder) -> list[str]:
    names = sorted(classes)
    described = encoder.encode([f"{name}: {classes[name]}" for name in names])
    return [names[best] for best in (vectors @ described.T).argmax(axis=1)]


def own_intents(labels: Sequence[str | None]) -> list[str] | None:
    """The rows' labels, if most rows have one. Letter case and padding make no new intent."""
    found = [label.strip().casefold() for label in labels if label and label.strip()]
    return found if len(found) * 2 > len(labels) else None
