"""The gate's promises (docs/gate.md), held while a machine plays a repository's life.

EVALDRIFT_LIVES sets how many lives are played. Raise it to search for longer.
"""

import os
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import evaldrift
from tests.fake_platform import FakePlatform
from tests.gate.queries import rows
from tests.gate.repository import CLUSTERS, Commit, Repository
from tests.state.jobs import BRANCH, again

LIVES = int(os.environ.get("EVALDRIFT_LIVES", 8))
SIDE = "release/1"
NUMBERS = st.integers(0, 99)


@dataclass
class Branch:
    work: Commit  # not yet pushed
    greens: list = field(default_factory=list)  # the commits that passed since the last acceptance
    tip: Commit | None = None
    last_push: object = None


def is_blocked_as_regression(found):
    return any(name.startswith("regression/") for name in found.named("fail"))


def statuses(found):
    checks = found.report["checks"]
    return found.code, {check["name"]: check["status"] for check in checks}


class Life(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home, self.folder = Path.cwd(), TemporaryDirectory()
        os.chdir(self.folder.name)
        self.platform = FakePlatform().__enter__()

    def teardown(self):
        self.platform.__exit__()
        os.chdir(self.home)
        self.folder.cleanup()

    @initialize(
        metric=st.sampled_from(["mrr", "score", "passed"]),
        state=st.sampled_from([BRANCH, "artifact:s", "folder"]),
        has_eval=st.booleans(),
        trials=st.integers(1, 2),
    )
    def begin(self, metric, state, has_eval, trials):
        state = str(Path("kept").absolute()) if state == "folder" else state
        self.repository = Repository(self.platform, metric, state, has_eval, trials)
        self.name, self.releases, self.edits = "main", [], 0
        self.branches = {"main": Branch(self.repository.first_commit())}
        self.push()

    @property
    def branch(self):
        return self.branches[self.name]

    def some_query(self, number):
        ids = sorted(self.branch.work.texts)
        return ids[number % len(ids)]

    def moved(self, score, change):
        if self.repository.metric == "passed":
            return int(change > 0)
        return round(min(max(score + change, 0), 1), 6)

    @rule(
        first=NUMBERS,
        count=st.sampled_from([1, 2, 3, 8, 24]),
        change=st.sampled_from([-0.004, -0.009, -0.03, -0.3, 0.004, 0.009, 0.1]),
        is_pushed=st.booleans(),
    )
    def change_the_system(self, first, count, change, is_pushed):
        work = self.branch.work
        ids = {self.some_query(first + n) for n in range(count)}
        scores = {id_: self.moved(work.scores[id_], change) for id_ in ids}
        self.branch.work = replace(work, scores=work.scores | scores)
        if is_pushed:
            self.push()

    @rule(kind=st.sampled_from(["add", "remove", "reword", "rename"]), number=NUMBERS)
    def edit_the_eval_set(self, kind, number):
        self.edits += 1
        work, id_ = self.branch.work, self.some_query(number)
        if kind == "add":
            new = f"{CLUSTERS[number % 3]}-new{self.edits}"
            work = work.with_query(new, f"about {new}", work.scores[id_])
        elif kind == "rename":
            work = replace(work, file=f"eval-{number % 3}.jsonl")
        elif kind == "reword":
            work = work.with_query(id_, f"wording {self.edits}", work.scores[id_])
        elif self.repository.has_eval and sum(x[0] == id_[0] for x in work.texts) > 5:
            work = work.without_query(id_)
        self.branch.work = work
        self.push()

    @rule()
    def revert(self):
        if self.branch.greens:
            self.branch.work = self.branch.greens[-1]

    @rule()
    def switch_branch(self):
        main = self.branches["main"]
        if SIDE in self.branches:
            self.name = SIDE if self.name == "main" else "main"
        elif main.last_push.code == 0:
            self.platform.git.refs[SIDE] = self.platform.git.refs["main"]
            self.name, self.branches[SIDE] = SIDE, Branch(main.tip, list(main.greens))
            self.push()

    @rule()
    def push(self):
        branch = self.branch
        found = self.repository.run(branch.work, "push", {"branch": self.name})
        self.hold_to_earlier_commits(found)
        branch.tip, branch.last_push = branch.work, found
        if found.report["history"][-1]["accepted_regression"]:
            branch.greens = []
        if found.code == 0:
            branch.greens.append(branch.work)

    def hold_to_earlier_commits(self, found):
        work, greens = self.branch.work, self.branch.greens
        if not greens:
            return
        if work.is_no_worse_than(greens[-1]) and work.lacks(greens[-1]) <= 1:
            assert found.code == 0, "Promise 1"
        if found.code or work.waivers != greens[-1].waivers:
            return
        for earlier in self.starts_of_falls():
            assert not self.repository.blocks_at_once(work, earlier), "Promise 4"

    def starts_of_falls(self):
        """Return the earlier commits since which the eval set is the same.

        A noisy score's rise may be luck, so its falls add up only from the first commit.
        """
        work, greens = self.branch.work, self.branch.greens
        starts = list(takewhile(lambda earlier: earlier.texts == work.texts, reversed(greens)))
        if self.repository.metric != "mrr":
            first = self.repository.first_commit()
            never_rose = all(first.is_no_worse_than(later) for later in starts)
            starts = [first] if never_rose and first in starts else []
        by_scores = {repr(earlier.scores): earlier for earlier in starts}
        return [earlier for earlier in by_scores.values() if earlier.scores != work.scores]

    @rule()
    def rerun(self):
        last = self.branch.last_push
        runner = again(last, branch=self.name)
        assert self.repository.run(self.branch.tip, "push", runner).code == last.code

    def pull_request(self, commit=None, **more):
        commit = commit or self.branch.work
        return self.repository.run(commit, "pull_request", {"base": self.name}, **more)

    @rule(
        kind=st.sampled_from(["worse", "lost", "lost trial", "error", "null"]),
        number=NUMBERS,
        most_unscored=st.sampled_from([0, 5]),
    )
    def spoil_a_result(self, kind, number, most_unscored):
        before = self.pull_request(max_unscored=most_unscored)
        self.hold_to_earlier_commits(before)
        work, greens, metric = self.branch.work, self.branch.greens, self.repository.metric
        # The worst results are the ones that it would pay to lose.
        known = [x for x in work.texts if self.repository.has_eval or x in greens[-1].texts]
        id_ = sorted(known, key=work.scores.get)[number % 3]
        own = [row for row in self.repository.results(work) if row["id"] == id_]
        others = [row for row in self.repository.results(work) if row["id"] != id_]
        spoilt = {
            "worse": [row | {metric: 0} for row in own],
            "lost": [],
            "lost trial": own[1:],
            "error": [*own[1:], own[0] | {metric: 1, "error": "Timeout"}],
            "null": [*own[1:], own[0] | {metric: None}],
        }
        after = self.pull_request(results=others + spoilt[kind], max_unscored=most_unscored)
        if before.report["status"] != "pass" or kind != "worse":
            assert after.report["status"] != "pass", "Promise 2"

    @rule()
    def release(self):
        branch = self.branch
        found = self.repository.tag(branch.tip, self.name)
        if branch.last_push.code:
            assert found.code, "Promise 3"
        elif all(branch.tip.is_no_worse_than(earlier) for earlier in self.releases):
            assert found.code == 0, "Promise 3"
        if found.code == 0:
            self.releases.append(branch.tip)

    @precondition(lambda self: self.branch.last_push.code)
    @rule()
    def accept_what_is_red(self):
        red = self.pull_request()
        entries = {check["waiver"] for check in red.report["checks"] if check["waiver"]}
        work = self.branch.work
        self.branch.work = replace(work, waivers=work.waivers + "".join(f"{x}\n" for x in entries))
        assert self.pull_request().code == 0
        self.push()
        assert self.branch.last_push.code == 0

    @rule()
    def rename_reorder_and_reformat(self):
        moved = replace(self.branch.work, file="eval-moved.jsonl")
        assert statuses(self.pull_request(moved, as_csv=True)) == statuses(self.pull_request())


TestLife = Life.TestCase
TestLife.settings = settings(
    max_examples=LIVES, stateful_step_count=25, suppress_health_check=list(HealthCheck)
)

SYSTEMS = st.fixed_dictionaries(
    {
        "score": st.sampled_from([0.75, 0.8, 0.9]),
        "toxic": st.sets(st.integers(0, 29)),
        "failed": st.sets(st.integers(0, 29)),
    }
)


@settings(max_examples=5 * LIVES, suppress_health_check=list(HealthCheck))
@given(SYSTEMS, SYSTEMS)
def test_compare_names_no_winner_that_the_gate_would_block(first, second):
    def results(system):
        return rows(
            30,
            score=system["score"],
            toxicity=lambda i: 0.6 if i in system["toxic"] else 0.01,
            passed=lambda i: i not in system["failed"],
        )

    systems = {"a": results(first), "b": results(second)}
    winner = evaldrift.compare(results=systems, model="none").comparison.winner
    if winner:
        found = evaldrift.run(
            results=systems.pop(winner), baseline=systems.popitem()[1], fail_on="regression"
        )
        assert found.exit_code == 0, "Promise 5"
