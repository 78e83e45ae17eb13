"""What a person answered on the labelling page. Each answer holds all that saving it needs."""

from dataclasses import dataclass
from enum import StrEnum

from evaldrift.curation.edits import Labels

PICK, TOPIC = "pick:", "topic:"  # how their keys start


class Choice(StrEnum):
    SKIP = "skip"
    COVERED = "covered"  # This and the next are for a topic.
    MISSING = "missing"
    OUT_OF_SCOPE = "out_of_scope"  # This is for a topic or a pick.
    ADD = "add"  # This is for a pick.
    REMOVE = "remove"  # This and the next are for a finding of the audit.
    RELABEL = "relabel"


@dataclass(frozen=True)
class Answer:
    """Its fields are keys of a file that outlives the page, and cannot be renamed."""

    item: str  # the key of the topic, pick or finding that it answers
    choice: Choice
    date: str
    phrases: tuple[str, ...] = ()  # a topic's typical queries, or a pick's query as edited
    nearest: tuple[str, ...] = ()  # the eval queries that were shown beside a topic
    labels: Labels = Labels()
    trace_id: str | None = None
    eval_ids: tuple[str, ...] = ()  # of the rows to remove or relabel
    is_saved: bool = False

    @property
    def outlasts_saving(self) -> bool:
        """No file holds a rejected pick or a finding that was left, and neither is asked again."""
        if self.item.startswith(PICK):
            return self.choice is Choice.OUT_OF_SCOPE
        return self.choice is Choice.SKIP and not self.item.startswith(TOPIC)
