"""Finding the newest state that this run may trust."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evaldrift.errors import InputError, Unavailable
from evaldrift.gate.baselines import Track
from evaldrift.github.context import Context
from evaldrift.github.workspace import relative_to_workspace
from evaldrift.sources import ARTIFACT, Artifact, NoArtifact, Sources, is_url
from evaldrift.sources.addresses import may_be_address
from evaldrift.state.model import EvalState, Writer
from evaldrift.state.store import STATE_FILE, decode_state, is_borrowed, read_folder
from evaldrift.wording import listed, quoted

MAX_DOWNLOADS = 100


@dataclass(frozen=True)
class StateOptions:
    """Each is filled from the setting of its name."""

    out: Path | None
    state: str | None
    name: str | None
    eval: str | None = field(repr=False)
    qrels: str | None = field(repr=False)
    baseline: str | None = field(repr=False)
    baseline_from: str
    keep_baseline: bool


@dataclass(frozen=True)
class Memory:
    name: str
    track: Track
    writer: Writer
    eval_sets: Mapping[str, EvalState] = field(default_factory=dict)
    loss: str | None = None  # why there is less to remember than there should be
    failure: str | None = None  # why the state could not be read; nothing may be written then
    is_kept: bool = False  # `state` is set
    borrowed: bool = False  # `state` is another run's `out`, which is only read
    by_hand: bool = False  # `baseline` is set

    @property
    def own(self) -> EvalState:
        return self.eval_sets.get(self.name, EvalState())


def recall(options: StateOptions, context: Context, sources: Sources) -> Memory:
    name = step_name(options, context)
    on_release = options.baseline_from == "auto" and context.is_release
    track: Track = "release" if on_release or options.baseline_from == "release" else "branch"
    writer = _writer(options, context, track)
    try:
        eval_sets, loss = _load(options, context, sources, name, track)
    except InputError as error:
        return Memory(name, track, writer, failure=str(error))
    if eval_sets and name not in eval_sets:
        loss = (
            f"The state knows nothing of {quoted(name)}, only of {listed(eval_sets)}. "
            "If this is one of them renamed, set `name` to the old name."
        )
    folder, out = state_folder(options), options.out and options.out.resolve()
    return Memory(
        name,
        track,
        writer,
        eval_sets,
        loss,
        is_kept=options.state is not None,
        borrowed=bool(folder and folder.resolve() != out and is_borrowed(folder)),
        by_hand=options.baseline is not None,
    )


def step_name(options: StateOptions, context: Context) -> str:
    spec = options.eval or options.qrels or "default"
    if options.name or may_be_address(spec) or spec.startswith(ARTIFACT):
        return options.name or ("eval URL" if may_be_address(spec) else spec)
    return relative_to_workspace(Path(spec), context)


def state_folder(options: StateOptions) -> Path | None:
    if not options.state or options.state.startswith(ARTIFACT):
        return None
    return Path(options.state).expanduser()


def _writer(options: StateOptions, context: Context, track: Track) -> Writer:
    """A "change" never renews a baseline. Artifacts keep branches apart; one folder cannot."""
    on_side_branch = context.default_branch and context.branch not in (None, context.default_branch)
    shares_folder = on_side_branch and track == "branch" and state_folder(options)
    return "change" if context.is_change or context.from_fork or shares_folder else track


def _load(
    options: StateOptions, context: Context, sources: Sources, name: str, track: Track
) -> tuple[dict[str, EvalState], str | None]:
    if options.out:
        read_folder(options.out)  # It is about to be extended, so it must be whole.
    if options.state is None:
        return {}, None
    if not options.state or is_url(options.state):
        raise Unavailable("`state` is empty or a URL. Set it to `artifact:NAME` or to a folder.")
    if folder := state_folder(options):
        if folder.is_file():
            raise InputError(f"`state` names the file `{folder}`. Set it to that file's folder.")
        state = read_folder(folder)
        return (state.eval_sets if state else {}), None
    return _from_artifacts(options.state.removeprefix(ARTIFACT), context, sources, name, track)


def _from_artifacts(
    artifact_name: str, context: Context, sources: Sources, name: str, track: Track
) -> tuple[dict[str, EvalState], str | None]:
    eval_sets: dict[str, EvalState] = {}
    loss, found_in, downloads = None, None, 0
    for artifact, writer in _candidates(sources.artifacts(artifact_name), context, track):
        # Matrix jobs may leave one artifact each, so a run's other artifacts are read too.
        if name in eval_sets or (eval_sets and artifact.run_id != found_in):
            break
        where = f"artifact {artifact.id} ({quoted(artifact_name)})"
        downloads += not artifact.expired
        if downloads > MAX_DOWNLOADS:
            raise Unavailable(
                f"None of the newest {MAX_DOWNLOADS} artifacts named {quoted(artifact_name)} holds "
                "a state for this run. Upload the `out` folder, and give releases their own name."
            )
        try:
            if artifact.expired:
                raise NoArtifact("", expired=True)
            files = sources.download(artifact, only=f"*{STATE_FILE}")
        except NoArtifact:
            loss = loss or f"The state in {where} has expired. Run more often, or keep it longer."
            continue
        states = [decode_state(file.path, where) for file in files]
        if not states:
            loss = loss or f"There is no {STATE_FILE} in {where}: its run could not write one."
        for state in states:
            if state.writer == writer:
                eval_sets, found_in = state.eval_sets | eval_sets, artifact.run_id
    return eval_sets, loss


def _candidates(
    artifacts: list[Artifact], context: Context, track: Track
) -> Iterator[tuple[Artifact, Writer]]:
    """Artifacts in order of preference, each with the kind of run that must have written it."""
    if track == "release":
        # A tag's artifact looks like any branch's, so only the state inside can vouch for it.
        yield from ((artifact, "release") for artifact in artifacts)
    base = context.base_branch if context.is_change else context.branch
    for branch in dict.fromkeys(filter(None, [base, context.default_branch])):
        yield from ((artifact, "branch") for artifact in artifacts if artifact.branch == branch)
