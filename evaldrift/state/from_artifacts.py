"""The newest state among the artifacts that a run may trust."""

from collections.abc import Iterator

from evaldrift.errors import Unavailable
from evaldrift.gate.baselines import Track
from evaldrift.github.context import Context
from evaldrift.sources import Artifact, NoArtifact, Sources
from evaldrift.state.model import EvalState, Writer
from evaldrift.state.store import STATE_FILE, decode_state
from evaldrift.wording import quoted

MAX_DOWNLOADS = 100


class TooMany(Unavailable):
    """The search was given up."""


def read_artifacts(
    artifact_name: str, context: Context, sources: Sources, name: str, track: Track
) -> tuple[dict[str, EvalState], str | None]:
    """The eval sets, and why a newer state was passed over."""
    eval_sets: dict[str, EvalState] = {}
    loss, found_in, downloads = None, None, 0
    for batch, writer in _candidates(artifact_name, context, sources, track):
        for artifact in batch:
            # Matrix jobs may leave one artifact each, so a run's other artifacts are read too.
            if name in eval_sets or (eval_sets and artifact.run_id != found_in):
                continue
            where = f"artifact {artifact.id} ({quoted(artifact_name)})"
            downloads += not artifact.expired
            if downloads > MAX_DOWNLOADS:
                raise TooMany(
                    f"None of the newest {MAX_DOWNLOADS} artifacts named {quoted(artifact_name)} "
                    "holds a state for this run. Upload the `out` folder, and give releases "
                    "their own name. Or use `state: branch:NAME`, which needs neither."
                )
            try:
                if artifact.expired:
                    raise NoArtifact(expired=True)
                files = sources.download(artifact, only=f"*{STATE_FILE}")
            except NoArtifact:
                loss = loss or f"The state in {where} has expired. `state: branch:NAME` never does."
                continue
            if not files:
                loss = loss or f"There is no {STATE_FILE} in {where}: its run could not write one."
            for state in (decode_state(file.path, where) for file in files):
                if state.writer == writer:
                    eval_sets, found_in = state.eval_sets | eval_sets, artifact.run_id
        if eval_sets:
            break
    return eval_sets, loss


def _candidates(
    artifact_name: str, context: Context, sources: Sources, track: Track
) -> Iterator[tuple[list[Artifact], Writer]]:
    """Artifacts in order of preference, with the kind of run that must have written them."""
    listing = sources.listing(artifact_name)
    if track == "release":
        # A tag's artifact looks like any branch's, so only the state inside can vouch for it.
        yield from ((batch, "release") for batch in listing.batches())
    base = context.base_branch if context.is_change else context.branch
    for branch in dict.fromkeys(filter(None, [base, context.default_branch])):
        yield from ((batch, "branch") for batch in listing.batches(branch=branch))
