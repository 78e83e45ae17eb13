"""Reading the newest state among the artifacts that a run may trust."""

from collections.abc import Iterator

from evaldrift.errors import Unavailable
from evaldrift.gate.baseline import Track
from evaldrift.gate.baseline_and_anchor_rules import Writer
from evaldrift.github.context import Context
from evaldrift.sources import Artifact, NoArtifact, Sources
from evaldrift.state.model import STATE_FILE, EvalSets, decode_state
from evaldrift.wording import quoted

MAX_DOWNLOADS = 100


class TooManyArtifacts(Unavailable):
    """The search was given up."""


def read_artifacts(
    artifact_name: str,
    context: Context,
    sources: Sources,
    name: str,
    track: Track,
    commit: str | None = None,
) -> tuple[EvalSets, str | None]:
    """Return the eval sets, and the reason if a newer state was passed over.

    The state that a branch's run of `commit` left is preferred.
    """
    eval_sets: EvalSets = {}
    passed_over = []
    found_in_run = None
    downloads = 0
    for batch, writer in _candidates(artifact_name, context, sources, track, commit):
        for artifact in batch:
            # Matrix jobs may leave one artifact each, so a run's other artifacts are read too.
            if name in eval_sets or (eval_sets and artifact.run_id != found_in_run):
                continue
            where = f"artifact {artifact.id} ({quoted(artifact_name)})"
            expired = f"The state in {where} has expired. `state: branch:NAME` never does."
            if artifact.expired:
                passed_over.append(expired)
                continue
            downloads += 1
            if downloads > MAX_DOWNLOADS:
                raise TooManyArtifacts(
                    f"None of the newest {MAX_DOWNLOADS} artifacts named {quoted(artifact_name)} "
                    "holds a state for this run. Upload the `out` folder, and give releases "
                    "their own name. Or use `state: branch:NAME`, which needs neither."
                )
            try:
                files = sources.download(artifact, only=f"*{STATE_FILE}")
            except NoArtifact:
                passed_over.append(expired)
                continue
            if not files:
                passed_over.append(
                    f"There is no {STATE_FILE} in {where}: its run could not write one."
                )
            for file in files:
                state = decode_state(file.path, where)
                if state.writer == writer:
                    eval_sets = state.eval_sets | eval_sets
                    found_in_run = artifact.run_id
        if eval_sets:
            break
    return eval_sets, passed_over[0] if passed_over else None


def _candidates(
    artifact_name: str, context: Context, sources: Sources, track: Track, commit: str | None
) -> Iterator[tuple[list[Artifact], Writer]]:
    """Yield artifacts in order of preference, with the kind of run that must have written them."""
    listing = sources.listing(artifact_name)
    if track == "release":
        # A tag's artifact looks like any branch's, so only the state inside can vouch for it.
        yield from ((batch, "release") for batch in listing.batches())
    if commit:
        yield from ((batch, "branch") for batch in listing.batches(commit=commit))
    base = context.base_branch if context.is_change else context.branch
    for branch in dict.fromkeys([base, context.default_branch]):
        if branch:
            yield from ((batch, "branch") for batch in listing.batches(branch=branch))
