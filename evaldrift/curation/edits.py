"""The changes that labelling makes to an eval set, whatever its format."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Labels:
    """What a query is scored against. None means that a label is not given."""

    relevant_ids: tuple[str, ...] | None = None  # empty if no document answers the query
    reference: str | None = None
    expects_refusal: bool = False
    intent: str | None = None


@dataclass(frozen=True)
class NewRow:
    query: str
    labels: Labels
    date: str  # the day on which it was labelled
    trace_id: str | None = None  # of the production row that it came from


@dataclass(frozen=True)
class Edits:
    """Existing queries are known by their positions in `EvalSet.queries`."""

    added: Sequence[NewRow] = ()
    removed: Collection[int] = ()
    relabelled: Mapping[int, Labels] = field(default_factory=dict)
