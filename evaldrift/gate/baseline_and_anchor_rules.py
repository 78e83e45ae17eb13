"""Which baseline a run is compared with, whether the run replaces it, and when the anchor moves.

Everything here is a pure function of a `Run` and the stored baselines. docs/state.md gives users
the main rules.

There is one baseline for each metric, scorer and track. Tags and releases are on the "release"
track, and all other runs on the "branch" track. A file given as `baseline` is compared with in
place of any stored one.

    Run                          Compares with                       Becomes the baseline
    ---------------------------  ----------------------------------  ---------------------------
    Push, schedule, manual, or   The branch's last baseline          Yes, even if drift or the
    the command line                                                 floor fails
    Tag or release               Its commit's baseline on its        Only if it exits 0
                                 branch, and the last passing release
    Pull request or merge queue  The baseline of the commit that it  Never
                                 was merged onto
    A run of a commit older      That commit's own baseline, else    Never
    than the baseline            its parent's
    Any run that regressed                                           No, unless that is accepted
    A gate that could not                                            No
    judge, or `keep-baseline`

If the right commit's baseline is no longer kept, the run is compared with the newest.
`baselines_to_compare` is the second column, and `renews_baseline` is the third.

A release must not pass what its branch would block, nor be blocked for what its branch accepted.
So edits to the eval set are judged against the branch alone, and a fall that was accepted on one
track sets aside the other track's older baseline.

A baseline that follows every passing run would let scores slide a little at a time. So each run
is also held to an anchor, which starts as a query's first score. A cluster's anchor moves up on
any gain that is not noise (`next_anchor`), and down only by an acceptance (`new_baselines`).
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, auto
from typing import Literal

from evaldrift.gate import noise
from evaldrift.gate.baseline import (
    Baseline,
    BaselineInputs,
    CommitBaselines,
    ScoredQuery,
    StoredBaselines,
    Track,
)
from evaldrift.gate.columns import READY, RETRIEVAL
from evaldrift.gate.matching import digest
from evaldrift.gate.score_meaning import ScoreMeaning
from evaldrift.gate.statistics import TOLERANCE, Change
from evaldrift.metrics import Layer, metric_named
from evaldrift.report import SMALL_CLUSTERS, Cause, Check, Status

MAX_COMMITS = 200
MAX_EARLIER_SCORES = 20_000  # about 2.6 MB

# The kind of run that wrote a state. A "change" is any run that may not renew a baseline.
Writer = Literal["branch", "release", "change"]


class Storage(Enum):
    """Where `state` keeps the baselines."""

    NONE = auto()
    FOLDER = auto()
    READ_ONLY_FOLDER = auto()  # another run's `out`
    ARTIFACT = auto()
    DATA_BRANCH = auto()


class Renewal(Enum):
    """What became of the stored baseline."""

    RENEWED = auto()
    UNCHANGED = auto()
    OF_LATER_COMMIT = auto()
    READ_ONLY = auto()


@dataclass(frozen=True)
class Run:
    """The facts about a run that the rules depend on."""

    sha: str | None = None
    base_sha: str | None = None  # the commit that a push was put on top of
    merged_onto: str | None = None  # the commit that a change was merged onto, for testing
    number: int | None = None  # grows with time, and stays the same on a re-run
    is_change: bool = False  # the code is proposed, not merged
    is_release: bool = False
    is_manual: bool = False  # someone started the workflow by hand
    is_rerun: bool = False
    is_triggered_by_workflow: bool = False
    from_fork: bool = False
    on_side_branch: bool = False  # any but the default branch
    on_long_lived_branch: bool = False
    is_scheduled: bool = False
    in_actions: bool = False
    baseline_from: str = "auto"
    has_baseline_file: bool = False
    keep_baseline: bool = False
    storage: Storage = Storage.NONE
    state_is_unreadable: bool = False

    @property
    def has_state(self) -> bool:
        return self.storage is not Storage.NONE

    @property
    def track(self) -> Track:
        if self.baseline_from == "release" or (self.baseline_from == "auto" and self.is_release):
            return "release"
        return "branch"

    @property
    def writer(self) -> Writer:
        if self.is_change or self.from_fork:
            return "change"
        # Artifacts are stored for each branch. In other storage, all branches share a baseline.
        shares_baseline = self.has_state and self.storage is not Storage.ARTIFACT
        on_feature_branch = self.on_side_branch and not self.on_long_lived_branch
        if shares_baseline and on_feature_branch and self.track == "branch":
            return "change"
        # A trial on someone's own machine must not move the team's baseline.
        if self.storage is Storage.DATA_BRANCH and not self.in_actions:
            return "change"
        return self.track

    @property
    def is_merged(self) -> bool:
        """Whether the run is of its branch's own code, so adds to its trend and traffic memory."""
        return self.writer != "change" and (self.is_scheduled or not self.keep_baseline)


# Which baseline a run is compared with


def baselines_to_compare(run: Run, stored: StoredBaselines) -> list[Baseline]:
    """Code is held to the baselines that it was built on, not to what came after."""
    if run.track == "release" and not run.is_change:
        return _baselines_for_release(run, stored)
    of_commit = baselines_of_own_commit(run, stored)
    if of_commit:
        return _on_track(stored.current, "release") + of_commit
    return stored.current


def _baselines_for_release(run: Run, stored: StoredBaselines) -> list[Baseline]:
    """Return the last release's baselines and the branch's, without those that are outdated.

    The last release's are outdated if it is of later code, or if the branch has accepted a fall
    since. The branch's are outdated if a release accepted a fall from them.
    """
    of_branch = _baselines_at(stored, run.sha) or _on_track(stored.current, "branch")
    accepted_on_branch = _acceptances_of(of_branch)
    of_release = [
        baseline
        for baseline in _on_track(stored.current, "release")
        if not of_branch
        or (
            accepted_on_branch <= set(baseline.acceptances) and not _is_later(baseline, run, stored)
        )
    ]
    overruled = _acceptances_of(of_release)
    return of_release + [b for b in of_branch if _fingerprint(b) not in overruled]


def _is_later(baseline: Baseline, run: Run, stored: StoredBaselines) -> bool:
    """Whether the baseline's commit first ran after this run's commit did."""
    commits = stored.commits_run
    if not run.sha or not baseline.sha or run.sha not in commits or baseline.sha not in commits:
        return False
    return commits.index(run.sha) < commits.index(baseline.sha)


def _acceptances_of(baselines: Sequence[Baseline]) -> set[str]:
    return {id_ for baseline in baselines for id_ in baseline.acceptances}


def _fingerprint(baseline: Baseline) -> str:
    """Identify a branch's baseline. A release that accepts a fall from it records this id."""
    scores = [query.score for query in baseline.queries]
    return digest(repr((baseline.key, baseline.date, baseline.run, baseline.sha, scores)))


def used_acceptances(inputs: BaselineInputs) -> set[str]:
    """Return the ids of the acceptances that have been used, and so excuse nothing more.

    One that only a release has used still works for the branch, whose run may come later.
    """
    return _acceptances_of([b for b in inputs.stored if b.track in ("branch", inputs.track)])


def baselines_to_branch_from(run: Run, stored: StoredBaselines) -> list[Baseline]:
    """Return the default branch's baselines for a side branch that has none of its own yet."""
    at_fork = _baselines_at(stored, run.sha) or _baselines_at(stored, run.base_sha)
    return [replace(b, run=None) for b in at_fork or _on_track(stored.current, "branch")]


def baselines_of_own_commit(run: Run, stored: StoredBaselines) -> list[Baseline] | None:
    """Return the baselines that a change or an old commit was built on, if they are still kept."""
    if not branch_baseline_in_use(run, stored):
        return None
    if run.is_change:
        return _baselines_at(stored, run.merged_onto)
    if is_older_than_baseline(run, stored):
        return _baselines_at(stored, run.sha) or _baselines_at(stored, run.base_sha)
    return None


def branch_baseline_in_use(run: Run, stored: StoredBaselines) -> Baseline | None:
    """Return the branch's newest baseline, unless the run compares with a file or a release."""
    if run.has_baseline_file or run.track != "branch":
        return None
    return newest_baseline(stored, "branch")


def newest_baseline(stored: StoredBaselines, track: Track) -> Baseline | None:
    baselines = _on_track(stored.current, track)
    return baselines[-1] if baselines else None


def is_older_than_baseline(run: Run, stored: StoredBaselines) -> bool:
    """Whether the baseline is of later code than this run's."""
    newest = newest_baseline(stored, run.track)
    if newest is None or newest.sha is None or run.sha is None or newest.sha == run.sha:
        return False
    # A new manual run is the way out if run numbers start afresh, as on another server.
    if run.is_manual and not run.is_rerun:
        return False
    if newest.run and run.number and run.number < newest.run:
        return True
    # Format 1 of the state has no run numbers, so the order of the history decides.
    if not run.is_rerun or newest.sha not in stored.commits_run:
        return False
    return run.sha in stored.commits_run[: stored.commits_run.index(newest.sha)]


def baseline_for(
    inputs: BaselineInputs, metric: str, scorer: str, from_file: Baseline | None
) -> Baseline | None:
    """Return one metric's baseline. `from_file` is what the `baseline` file has for the metric."""
    if inputs.file:
        return from_file if from_file and from_file.scorer == scorer else None
    if inputs.why_unreadable:
        return None
    return stored_baseline_for(inputs, metric, scorer)


def stored_baseline_for(inputs: BaselineInputs, metric: str, scorer: str) -> Baseline | None:
    """Return the baseline on the run's own track, or else the branch's."""
    by_key = {baseline.key: baseline for baseline in map(_without_alias, inputs.stored)}
    return by_key.get((inputs.track, metric, scorer)) or by_key.get(("branch", metric, scorer))


def branch_baseline_too(inputs: BaselineInputs, baseline: Baseline | None) -> Baseline | None:
    """Return the branch's baseline, for a release that is compared with the last release."""
    if baseline is None or baseline.track != "release" or inputs.is_change:
        return None
    return stored_baseline_for(replace(inputs, track="branch"), baseline.metric, baseline.scorer)


def last_gated_metrics(inputs: BaselineInputs) -> list[str]:
    """Return the metrics of the newest stored baselines. Older ones were given up on purpose."""
    of_branch, of_release = (_on_track(inputs.stored, track) for track in ("branch", "release"))
    baselines = of_branch
    if inputs.track == "release" and of_release and (inputs.is_change or not of_branch):
        baselines = of_release
    newest = max(map(_age_order, baselines), default=None)
    return [_without_alias(b).metric for b in baselines if _age_order(b) == newest]


def _age_order(baseline: Baseline) -> tuple[date, int]:
    return baseline.date or date.min, baseline.run or 0


def _baselines_at(stored: StoredBaselines, sha: str | None) -> list[Baseline] | None:
    """Return the default branch's baselines as they stood at a commit, if they are still kept."""
    baselines = _on_track(stored.current, "branch")
    if sha and baselines and baselines[-1].sha == sha:
        return baselines
    for commit in reversed(stored.earlier):
        # A commit without baselines of its own had the same scores as the one after it.
        baselines = commit.baselines or baselines
        if commit.sha == sha and baselines:
            return baselines
    return None


def _without_alias(baseline: Baseline) -> Baseline:
    """A state may hold a metric under an alias, such as `recip_rank` for `mrr`."""
    metric = metric_named(baseline.metric)
    if metric.layer is Layer.RANKING and baseline.scorer == READY:
        return replace(baseline, metric=metric.name, scorer=RETRIEVAL)
    return replace(baseline, metric=metric.name)


def _on_track(baselines: Sequence[Baseline], track: Track) -> list[Baseline]:
    return [baseline for baseline in baselines if baseline.track == track]


# Whether a run becomes the baseline


def may_renew(run: Run, stored: StoredBaselines) -> bool:
    """Whether this kind of run can become the baseline, whatever its scores."""
    if run.writer == "change" or run.keep_baseline or run.state_is_unreadable:
        return False
    return not is_older_than_baseline(run, stored)


def renews_baseline(
    run: Run, stored: StoredBaselines, checks: Sequence[Check], exit_code: int
) -> bool:
    """`checks` have had waivers and `accept-regression` applied."""
    if not may_renew(run, stored):
        return False
    if run.track == "release" and exit_code and not _begins_release_baseline(run, checks):
        return False
    return not any(_is_regression(check) or _could_not_judge(check) for check in checks)


def _begins_release_baseline(run: Run, checks: Sequence[Check]) -> bool:
    """A person may begin one, if its absence is all that is wrong. A retried release may not."""
    reds = [c for c in checks if c.blocking and c.status.severity > Status.WARN.severity]
    return run.is_manual and all(
        check.status is Status.UNKNOWN and check.cause is Cause.NO_BASELINE for check in reds
    )


def _is_regression(check: Check) -> bool:
    if check.group != "regression" or check.accepted:
        return False
    # A waiver excuses a run. If it moved the baseline too, it would never expire.
    return check.status is Status.FAIL or bool(check.waived)


def _could_not_judge(check: Check) -> bool:
    is_of_gate = check.group in ("floor", "regression")
    return is_of_gate and check.essential and check.status is Status.UNKNOWN


def renewal_of(run: Run, stored: StoredBaselines, new: Sequence[Baseline]) -> Renewal:
    """Say what saving this run does to the baseline. `new` is empty unless the run renews it."""
    if run.writer != "change" and is_older_than_baseline(run, stored):
        return Renewal.OF_LATER_COMMIT
    if not new or not run.has_state:
        return Renewal.UNCHANGED
    if run.storage is Storage.READ_ONLY_FOLDER:
        return Renewal.READ_ONLY
    return Renewal.RENEWED


# When the anchor moves


def next_anchor(
    today: list[ScoredQuery],
    anchored: Mapping[int, ScoredQuery],
    overall: Change | None,
    clusters: Sequence[tuple[Sequence[int], Change | None]],
    gated_clusters: int,
    meaning: ScoreMeaning,
    lost: Sequence[ScoredQuery],
) -> list[ScoredQuery] | None:
    """Return the next anchor, or None if it is the same as today's scores.

    A cluster keeps its old scores unless it improved, so small drops add up across runs.
    `anchored` is the present anchor, by position in `today`. `clusters` holds each cluster's
    positions, and its change against the anchor. `lost` queries stay, so that losses add up too.
    """
    improved_overall = _clearly_improved(overall, meaning, noise.LUCKY_RISE)
    cluster_level = noise.LUCKY_RISE / max(gated_clusters, 1)
    raised: set[int] = set()
    for rows, change in clusters:
        # A rise overall must not carry along a cluster that is sliding.
        held_steady = change is not None and meaning.sign * change.mean >= 0
        if (improved_overall and held_steady) or _clearly_improved(change, meaning, cluster_level):
            raised.update(rows)

    anchor = []
    for i, query in enumerate(today):
        old_score = anchored[i].score if i in anchored else None
        if old_score is None or (i in raised and query.score is not None):
            anchor.append(query)
        else:
            anchor.append(replace(query, score=old_score))
    anchor += lost
    if anchor == today:
        return None
    return sorted(anchor, key=lambda query: query.id)


def _clearly_improved(change: Change | None, meaning: ScoreMeaning, level: float) -> bool:
    if change is None or meaning.sign * change.mean <= TOLERANCE:
        return False
    return not meaning.noise_aware or change.p_value(meaning.sign) <= level


@dataclass(frozen=True)
class Accepted:
    """What a run accepted, and which acceptances it uses up."""

    reason: str | None = None
    checks: Sequence[Check] = ()
    entry_ids: Sequence[str] = ()  # of the waivers file, whether or not this run needed them
    is_manual: bool = False  # `accept-regression` was given, which resets every anchor


def new_baselines(
    run: Run,
    measured: Sequence[Baseline],
    compared: BaselineInputs,
    results_sha: str | None,
    accepted: Accepted,
) -> list[Baseline]:
    """Mark a run's scores with their origin. Where a fall was accepted, they are the anchor too."""
    ids = used_acceptances(compared) | set(accepted.entry_ids)
    if accepted.is_manual:
        ids.add(digest(repr((accepted.reason, compared.today, run.number, sorted(ids)))))
    if run.track == "release" and accepted.checks:
        ids.update(map(_fingerprint, _on_track(compared.stored, "branch")))
    return [
        replace(
            baseline,
            sha=results_sha,
            run=run.number,
            accepted=accepted.reason,
            anchor=_anchor_after(baseline, accepted),
            acceptances=sorted(ids),
        )
        for baseline in measured
    ]


def _anchor_after(baseline: Baseline, accepted: Accepted) -> list[ScoredQuery] | None:
    clusters = {c.cluster for c in accepted.checks if c.identity.metric == baseline.metric}
    if accepted.is_manual or not baseline.anchor or clusters & {None, SMALL_CLUSTERS}:
        return None
    anchor = [query for query in baseline.anchor if query.cluster not in clusters]
    anchor += [query for query in baseline.queries if query.cluster in clusters]
    anchor.sort(key=lambda query: query.id)
    return None if anchor == baseline.queries else anchor


# How new baselines enter a state, which other runs may have written to since it was loaded


def may_replace(run: Run, stored: StoredBaselines, *, is_own_state: bool) -> bool:
    """A run must not replace a baseline that it was not compared with, or one of later code."""
    was_compared = is_own_state or (run.has_baseline_file and not run.has_state)
    return was_compared and not is_older_than_baseline(run, stored)


def with_replaced(
    run: Run,
    stored: StoredBaselines,
    loaded: StoredBaselines,
    new: Sequence[Baseline],
    no_longer_gated: Collection[str],
) -> StoredBaselines:
    """Put `new` at the end of `stored`. `loaded` is what the state held when the run began."""
    by_key = {
        baseline.key: baseline
        for baseline in stored.current
        if baseline.track != run.track or baseline.metric not in no_longer_gated
    }
    loaded_by_key = {baseline.key: baseline for baseline in loaded.current}
    for baseline in new:
        old = by_key.pop(baseline.key, None)
        # A run that finished meanwhile was never compared with, so the next is held to it too.
        if old and old != loaded_by_key.get(old.key) and run.has_state:
            acceptances = sorted(_acceptances_of([old, baseline]))
            baseline = replace(baseline, acceptances=acceptances)
            if not baseline.accepted:
                held = old.anchor or old.queries
                anchor = None if held == baseline.queries else held
                baseline = replace(baseline, anchor=anchor, skipped_a_run=True)
        by_key[baseline.key] = baseline
    current = list(by_key.values())
    return replace(stored, current=current, earlier=_earlier_commits(stored, current))


def with_gaps_filled(stored: StoredBaselines, new: Sequence[Baseline]) -> StoredBaselines:
    """Add only the baselines that `stored` lacks."""
    known = {baseline.key for baseline in stored.current}
    lacking = [baseline for baseline in new if baseline.key not in known]
    return replace(stored, current=lacking + stored.current)


def _earlier_commits(stored: StoredBaselines, current: list[Baseline]) -> list[CommitBaselines]:
    """Keep the outgoing baselines under their commit, for changes that were built on it."""
    old = _on_track(stored.current, "branch")
    new = _on_track(current, "branch")
    if not old or not new:
        return stored.earlier
    earlier = list(stored.earlier)
    same_scores = _scores_of(old) == _scores_of(new)
    if old[-1].sha and old[-1].sha != new[-1].sha:
        earlier.append(CommitBaselines(old[-1].sha, None if same_scores else old))
    elif earlier and earlier[-1].baselines is None and not same_scores:
        # One commit has scored differently, and the commit before it shared its old scores.
        earlier[-1] = CommitBaselines(earlier[-1].sha, old)
    return _newest_that_fit(earlier)


def _newest_that_fit(commits: list[CommitBaselines]) -> list[CommitBaselines]:
    kept: list[CommitBaselines] = []
    total = 0
    for commit in reversed(commits[-MAX_COMMITS:]):
        size = sum(len(b.queries) + len(b.anchor or ()) for b in commit.baselines or ())
        if total and total + size > MAX_EARLIER_SCORES:
            break
        kept.insert(0, commit)
        total += size
    return kept


def _scores_of(baselines: list[Baseline]) -> list[tuple[object, ...]]:
    return [(b.metric, b.scorer, b.queries, b.anchor, b.acceptances) for b in baselines]
