"""Which baseline belongs to which commit."""

from evaldrift.gate.baselines import Baseline, Track
from evaldrift.github.context import Context
from evaldrift.state.model import Earlier, EvalState

MAX_COMMITS = 200
MAX_EARLIER_SCORES = 20_000  # about 2.6 MB


def latest(entry: EvalState, track: Track) -> Baseline | None:
    """Renewed baselines go to the end, behind those of metrics that are no longer gated."""
    return next((b for b in reversed(entry.baselines) if b.track == track), None)


def baselines_at(entry: EvalState, sha: str | None) -> list[Baseline] | None:
    """The default branch's, if that commit renewed them and they are still kept."""
    current = _of_branch(entry.baselines)
    if sha and current and current[-1].sha == sha:
        return current
    found, newer = None, current
    for earlier in reversed(entry.earlier):
        newer = earlier.baselines or newer
        found = found or (newer if earlier.sha == sha else None)
    return found


def is_outrun(entry: EvalState, track: Track, context: Context) -> bool:
    """Whether the baseline is of later code than this run's."""
    last = latest(entry, track)
    if last is None or None in (last.sha, context.sha) or last.sha == context.sha:
        return False
    if context.event == "workflow_dispatch" and not context.is_rerun:
        return False  # The way out, should ids start afresh on another server.
    if last.run and context.run_number and context.run_number < last.run:
        return True
    # The first release kept no run ids.
    seen = list(dict.fromkeys(line.get("sha") for line in entry.history))
    return context.is_rerun and last.sha in seen and context.sha in seen[: seen.index(last.sha)]


def superseded(entry: EvalState, renewed: list[Baseline]) -> list[Earlier]:
    """`entry.earlier`, once its baselines have given way to `renewed`."""
    old, new = _of_branch(entry.baselines), _of_branch(renewed)
    if not (old and new):
        return entry.earlier
    earlier = list(entry.earlier)
    is_same = list(map(_scores, old)) == list(map(_scores, new))
    if old[-1].sha and old[-1].sha != new[-1].sha:
        earlier.append(Earlier(old[-1].sha, None if is_same else old))
    elif earlier and earlier[-1].baselines is None and not is_same:
        earlier[-1] = Earlier(earlier[-1].sha, old)  # The same commit has scored differently.
    kept: list[Earlier] = []
    size = 0
    for item in reversed(earlier[-MAX_COMMITS:]):
        own = sum(len(b.queries) + len(b.anchor or ()) for b in item.baselines or ())
        if size and size + own > MAX_EARLIER_SCORES:
            break
        kept, size = [item, *kept], size + own
    return kept


def _of_branch(baselines: list[Baseline]) -> list[Baseline]:
    return [baseline for baseline in baselines if baseline.track == "branch"]


def _scores(baseline: Baseline) -> tuple[object, ...]:
    return baseline.metric, baseline.scorer, baseline.queries, baseline.anchor
