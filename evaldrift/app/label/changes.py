"""Turn the page's answers into changes of the eval set, the `scope` file and the config."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evaldrift.app.label.workspace import Workspace, digest_if_there
from evaldrift.app.scope_file import save_ruling
from evaldrift.app.settings import Settings
from evaldrift.curation.answers import Answer
from evaldrift.curation.edits import Edits, Labels, NewRow
from evaldrift.errors import InputError
from evaldrift.publishers.eval_edits import FileChange, plan_edits
from evaldrift.readers import ReadOptions


def planned_changes(
    workspace: Workspace, answers: Sequence[Answer], settings: Settings
) -> list[FileChange]:
    for path, digest in workspace.digests.items():
        if digest_if_there(path) != digest:
            raise InputError(
                f"`{path}` has changed since it was read, so nothing was saved. Read the files "
                "again, which keeps your answers, and then save."
            )
    changes = []
    edits = workspace.labelling.edits(answers)
    if edits.added or edits.removed or edits.relabelled:
        options = settings.options(ReadOptions)
        changes += plan_edits(workspace.eval_files, workspace.qrels, edits, options)
        changes += _config_change(workspace, settings)
    if workspace.labelling.rulings(answers):
        before = settings.scope.read_bytes() if settings.scope.exists() else None
        with scope_file_after(workspace, answers, settings.scope) as copy:
            changes.append(FileChange(settings.scope, before, copy.read_bytes()))
    return [change for change in changes if change.before != change.after]


def check_can_save(workspace: Workspace, settings: Settings) -> None:
    """Try a row, so that a file which cannot take one is refused before any work is done."""
    kinds = workspace.kinds
    labels = Labels(
        ("document",) if kinds.documents else None,
        "An answer." if kinds.reference else None,
        intent=next(iter(kinds.intents), None),
    )
    edits = Edits([NewRow("Can this file take a new row?", labels, "2000-01-01")])
    plan_edits(workspace.eval_files, workspace.qrels, edits, settings.options(ReadOptions))


@contextmanager
def scope_file_after(workspace: Workspace, answers: Sequence[Answer], path: Path) -> Iterator[Path]:
    """Yield a copy of the `scope` file that holds the answers' rulings."""
    with TemporaryDirectory(prefix="evaldrift-") as folder:
        copy = Path(folder, path.name)
        if path.exists():
            copy.write_bytes(path.read_bytes())
        for status, answer in workspace.labelling.rulings(answers):
            save_ruling(copy, status, list(answer.phrases), list(answer.nearest))
        yield copy


def _config_change(workspace: Workspace, settings: Settings) -> list[FileChange]:
    """Name a first eval set in the config, so that `run` finds it."""
    config = Path(settings.config)
    if settings.eval or config.suffix == ".json" or not config.is_file():
        return []
    before = config.read_bytes()
    line = f"eval: {json.dumps(workspace.eval_files[0].as_posix())}\n".encode()
    if line in before:  # An earlier save of this page added it.
        return []
    return [FileChange(config, before, before.rstrip(b"\n") + b"\n" + line)]
