"""Finding the newest state that this run may trust."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from evaldrift.errors import InputError
from evaldrift.gate.baselines import Track
from evaldrift.github.client import Forbidden, NotFound
from evaldrift.github.context import Context
from evaldrift.github.workspace import relative_to_workspace
from evaldrift.sources import ARTIFACT, Sources
from evaldrift.sources.addresses import hide_addresses, may_be_address
from evaldrift.state.branch import read_branch
from evaldrift.state.commits import is_outrun
from evaldrift.state.from_artifacts import TooMany, read_artifacts
from evaldrift.state.merging import merged, with_moved
from evaldrift.state.model import EvalState, Writer
from evaldrift.state.places import Place, place_of
from evaldrift.state.store import is_borrowed, read_folder
from evaldrift.wording import listed, quoted


@dataclass(frozen=True)
class StateOptions:
    """Each is filled from the setting of its name."""

    out: Path | None
    state: str | None
    name: str | None
    eval: str | None = field(repr=False)
    qrels: str | None = field(repr=False)
    results: str | None = field(repr=False)
    baseline: str | None = field(repr=False)
    baseline_from: str
    keep_baseline: bool
    matrix: str | None = field(repr=False)


@dataclass(frozen=True)
class Memory:
    name: str
    track: Track
    writer: Writer
    place: Place = Place()
    eval_sets: Mapping[str, EvalState] = field(default_factory=dict)
    moved: Mapping[str, EvalState] = field(default_factory=dict)  # from artifacts, by their name
    loss: str | None = None  # why there is less to remember than there should be
    absence: str | None = None  # why there is nothing under this name
    failure: str | None = None  # why the state could not be read; nothing may be written then
    borrowed: bool = False  # `state` is another run's `out`, which is only read
    outrun: bool = False  # the baseline is of later code than this run's
    by_hand: bool = False  # `baseline` is set

    @property
    def own(self) -> EvalState:
        return self.eval_sets.get(self.name, EvalState())

    @property
    def is_kept(self) -> bool:
        return self.place != Place()


def recall(options: StateOptions, context: Context, sources: Sources) -> Memory:
    on_release = options.baseline_from == "auto" and context.is_release
    track: Track = "release" if on_release or options.baseline_from == "release" else "branch"
    memory = Memory(step_name(options, context), track, track, by_hand=options.baseline is not None)
    try:
        place = place_of(options.state)
        memory = replace(memory, place=place, writer=_writer(place, context, track))
        if options.out:
            read_folder(options.out)  # It is about to be extended, so it must be whole.
        memory = _load(memory, options, context, sources)
    except InputError as error:
        return replace(memory, failure=str(error))
    if memory.name in memory.eval_sets:
        return replace(memory, absence=None, outrun=is_outrun(memory.own, track, context))
    if not memory.eval_sets:
        return memory
    renamed = (
        f"The state knows nothing of {quoted(memory.name)}, only of {listed(memory.eval_sets)}. "
        "If this is one of them renamed, set `name` to the old name."
    )
    # A gate says it with its missing baseline.
    is_told = options.results is not None and not memory.by_hand
    return replace(memory, absence=renamed, loss=memory.loss if is_told else renamed)


def step_name(options: StateOptions, context: Context) -> str:
    spec = options.eval or options.qrels or "default"
    if options.name or may_be_address(spec) or spec.startswith(ARTIFACT):
        return options.name or ("eval URL" if may_be_address(spec) else spec)
    return relative_to_workspace(Path(spec), context)


def _writer(place: Place, context: Context, track: Track) -> Writer:
    """A "change" never renews a baseline. Only artifacts keep branches apart."""
    on_side_branch = context.default_branch and context.branch not in (None, context.default_branch)
    shares_state = on_side_branch and track == "branch" and (place.folder or place.branch)
    # A trial on someone's own machine must not move the team's baseline.
    is_trial = place.branch and not context.in_actions
    return "change" if context.is_change or context.from_fork or shares_state or is_trial else track


def _load(memory: Memory, options: StateOptions, context: Context, sources: Sources) -> Memory:
    place = memory.place
    if place.branch:
        return _from_branch(memory, place.branch, options, context, sources)
    if folder := place.folder:
        if folder.is_file():
            raise InputError(f"`state` names the file `{folder}`. Set it to that file's folder.")
        state, out = read_folder(folder), options.out and options.out.resolve()
        fleeting = " A hosted runner keeps no folder: set `state: branch:evaldrift-state`."
        return replace(
            memory,
            eval_sets=state.eval_sets if state else {},
            absence=f"The folder `{folder}` held no state." + fleeting * context.in_actions,
            borrowed=folder.resolve() != out and is_borrowed(folder),
        )
    if not place.artifacts:
        return memory
    [artifact] = place.artifacts
    eval_sets, loss = read_artifacts(artifact, context, sources, memory.name, memory.track)
    absence = (
        f"No artifact {quoted(artifact)} holds a state for this run: none was uploaded, or all "
        "have expired. `state: branch:NAME` needs no upload and never expires."
    )
    return replace(memory, eval_sets=eval_sets, loss=loss, absence=absence)


def _from_branch(
    memory: Memory, branch: str, options: StateOptions, context: Context, sources: Sources
) -> Memory:
    name = options.name or _with_matrix(memory.name, options.matrix)
    state = read_branch(sources.github, branch)
    eval_sets = dict(state.eval_sets) if state else {}
    entry = eval_sets.get(name, EvalState())
    wanted = [artifact for artifact in memory.place.artifacts if artifact not in entry.moved_from]
    found = {artifact: _entry_in(artifact, memory.name, context, sources) for artifact in wanted}
    if name not in eval_sets and not wanted:
        # Whoever only changed `artifact:` to `branch:` means to go on from there.
        with suppress(Forbidden, NotFound):
            found = {branch: _entry_in(branch, memory.name, context, sources)}
    moved = {artifact: other for artifact, other in found.items() if other.history}
    if moved:
        eval_sets[name] = with_moved(entry, moved)
    loss = None
    if empty := [artifact for artifact in wanted if artifact not in moved]:
        loss = (
            f"There is no state of {quoted(memory.name)} to move in from {listed(empty)}. Check "
            "the artifact's name and `name`, or take the artifact out of `state`."
        )
    absence = f"No branch {quoted(branch)} was found."
    return replace(memory, name=name, eval_sets=eval_sets, moved=moved, loss=loss, absence=absence)


def _with_matrix(name: str, matrix: str | None) -> str:
    """Matrix jobs share the branch, and one model's scores are no baseline for another's."""
    try:
        values = dict(json.loads(matrix or "{}") or {})
    except (TypeError, ValueError):
        values = {"matrix": matrix}
    own = [str(values[key]) for key in sorted(values)]
    return hide_addresses(f"{name} ({', '.join(own)})") if own else name


def _entry_in(artifact: str, name: str, context: Context, sources: Sources) -> EvalState:
    """What the default branch and the releases last kept there."""
    on_default = replace(context, branch=None, is_change=False)
    entry = read_artifacts(artifact, on_default, sources, name, "branch")[0].get(name, EvalState())
    # A change is never compared with a release, and finding one can take many downloads.
    if not context.is_change:
        with suppress(TooMany):
            released = read_artifacts(artifact, on_default, sources, name, "release")[0]
            entry = merged(entry, released.get(name, EvalState()))
    return entry
