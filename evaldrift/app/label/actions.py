"""What the labelling page can ask for and do. Each method takes and returns plain JSON values."""

from dataclasses import asdict, dataclass, replace
from threading import Lock

from evaldrift.app.label import views
from evaldrift.app.label.answer_file import AnswerFile
from evaldrift.app.label.changes import check_can_save, planned_changes, scope_file_after
from evaldrift.app.label.views import View
from evaldrift.app.label.workspace import load_workspace, scope_in
from evaldrift.app.scope_file import rulings_in_force
from evaldrift.app.session import Session
from evaldrift.curation.answers import Answer, Choice
from evaldrift.curation.edits import Labels
from evaldrift.curation.meter import meter_after
from evaldrift.drift.measuring import digest
from evaldrift.errors import InputError
from evaldrift.publishers.eval_edits import FileChange, apply_changes, describe_change

_TOPIC_CHOICES = (Choice.COVERED, Choice.MISSING, Choice.OUT_OF_SCOPE, Choice.SKIP)
_PICK_CHOICES = (Choice.ADD, Choice.OUT_OF_SCOPE, Choice.SKIP)
_FINDING_CHOICES = (Choice.REMOVE, Choice.RELABEL, Choice.SKIP)


@dataclass(frozen=True)
class Reply:
    """An answer as the page sends it."""

    item: str
    choice: Choice
    query: str = ""
    labels: Labels = Labels()
    eval_ids: tuple[str, ...] = ()


class Actions:
    """Requests come on several threads. Only the meter, which is slow, runs beside the others."""

    def __init__(self, session: Session, file: AnswerFile) -> None:
        self._session, self._file = session, file
        self._lock, self._meter_lock = Lock(), Lock()
        self._answers = file.read()
        self._workspace = load_workspace(session)
        check_can_save(self._workspace, session.settings)
        self._pick = self._workspace.labelling.next_pick(self._answers)

    @property
    def unsaved(self) -> list[Answer]:
        return [answer for answer in self._answers if not answer.is_saved]

    def state(self) -> View:
        with self._lock:
            return self._state()

    def answer(self, reply: Reply) -> View:
        with self._lock:
            self._keep([*self._answers, self._answer_from(reply)])
            return self._state()

    def undo(self) -> View:
        with self._lock:
            if not self.unsaved:
                raise InputError("There is no answer to undo. Saved ones are in your files.")
            undone = self._answers[-1]
            self._keep(self._answers[:-1])
            return self._state() | {"undone": asdict(undone)}

    def search(self, query: str) -> View:
        with self._lock:
            return {"documents": views.documents_view(self._workspace, query)}

    def meter(self) -> View:
        with self._lock:
            workspace, answers = self._workspace, self._answers
        edits = workspace.labelling.edits(answers)
        kept = [x for n, x in enumerate(workspace.labelling.cases) if n not in edits.removed]
        with self._meter_lock:
            with scope_file_after(workspace, answers, self._session.settings.scope) as copy:
                scope = rulings_in_force(scope_in(copy), [case.text or "" for case in kept], [])
            return asdict(meter_after(workspace.labelling, edits, scope, workspace.past))

    def preview(self) -> View:
        with self._lock:
            changes = self._changes()
        files = [{"path": str(change.path), "diff": describe_change(change)} for change in changes]
        return {"files": files, "digest": _digest_of(changes)}

    def save(self, previewed: str) -> View:
        """`previewed` is the digest of the changes that the page showed."""
        with self._lock:
            changes = self._changes()
            if _digest_of(changes) != previewed:
                raise InputError(
                    "The changes are no longer the ones that were shown, so nothing was saved. "
                    "Look at them again."
                )
            apply_changes(changes)
            kept = [replace(x, is_saved=True) for x in self._answers if x.outlasts_saving]
            self._file.write(kept)
            self._answers = kept
        return self.reload() | {"saved": [str(change.path) for change in changes]}

    def reload(self) -> View:
        with self._lock:
            self._workspace = load_workspace(self._session)
            self._pick = self._workspace.labelling.next_pick(self._answers)
            return self._state()

    def _changes(self) -> list[FileChange]:
        return planned_changes(self._workspace, self._answers, self._session.settings)

    def _keep(self, answers: list[Answer]) -> None:
        self._file.write(answers)
        self._answers = answers
        self._pick = self._workspace.labelling.next_pick(answers)

    def _state(self) -> View:
        workspace, answers = self._workspace, self._answers
        topics = workspace.labelling.open_topics(answers)
        findings = workspace.labelling.open_findings(answers)
        pick = None
        if self._pick is not None:
            pick = views.pick_view(workspace, self._pick, workspace.labelling.added_rows(answers))
        return {
            "eval": str(workspace.eval_files[-1]),
            "eval_n": len(workspace.labelling.cases),
            "notes": [note.replace("`", "") for note in workspace.notes],
            "asks": asdict(workspace.kinds) | {"has_corpus": workspace.search is not None},
            "topic": views.topic_view(workspace, topics[0]) if topics else None,
            "topics_left": len(topics),
            "pick": pick,
            "finding": views.finding_view(workspace, findings[0]) if findings else None,
            "findings_left": len(findings),
            "unsaved": sum(answer.choice is not Choice.SKIP for answer in self.unsaved),
            "can_undo": bool(self.unsaved),
        }

    def _answer_from(self, reply: Reply) -> Answer:
        """Only what is on the page now can be answered, so nothing is answered unseen."""
        labelling = self._workspace.labelling
        answer = Answer(reply.item, reply.choice, self._session.now.date().isoformat())
        for topic in labelling.open_topics(self._answers)[:1]:
            if reply.item == labelling.topic_key(topic) and reply.choice in _TOPIC_CHOICES:
                return replace(answer, phrases=tuple(topic.phrases), nearest=tuple(topic.nearest))
        for finding in labelling.open_findings(self._answers)[:1]:
            if reply.item == labelling.finding_key(finding) and reply.choice in _FINDING_CHOICES:
                if reply.choice is Choice.RELABEL:
                    self._check_labels(reply.labels)
                return replace(answer, eval_ids=reply.eval_ids, labels=reply.labels)
        row = self._pick
        if (
            row is None
            or reply.item != labelling.pick_key(row)
            or reply.choice not in _PICK_CHOICES
        ):
            raise InputError("That was already answered, perhaps in another tab.")
        query = reply.query.strip()
        if reply.choice is not Choice.SKIP and not query:
            raise InputError("The query is empty. Write it again, or skip it.")
        if reply.choice is Choice.ADD:
            self._check_labels(reply.labels)
        trace_id = self._workspace.traffic.trace_ids[row]
        return replace(answer, phrases=(query,), labels=reply.labels, trace_id=trace_id)

    def _check_labels(self, labels: Labels) -> None:
        """A row without this eval set's labels could not be scored, and would cover nothing."""
        kinds = self._workspace.kinds
        ways = []
        if kinds.documents:
            ways.append("tick a document")
        if kinds.reference:
            ways.append("give a reference answer")
        is_labelled = labels.relevant_ids is not None or labels.reference or labels.expects_refusal
        if ways and not is_labelled:
            raise InputError(f"To be scored, it needs a label: {' or '.join(ways)}.")
        if kinds.intents and not ways and not labels.intent:
            raise InputError("To be scored, it needs an intent.")


def _digest_of(changes: list[FileChange]) -> str:
    return digest([(change.path, change.before, describe_change(change)) for change in changes])
