"""A team's repository, whose branches can be edited and judged by the real action."""

import csv
import random
from dataclasses import dataclass, replace
from pathlib import Path

from tests.running import write_rows
from tests.state.jobs import prepare

CLUSTERS = ("billing", "login", "search")


@dataclass(frozen=True)
class Commit:
    scores: dict  # what the system gets on each eval query
    texts: dict
    file: str = "eval.jsonl"
    waivers: str = ""

    def is_no_worse_than(self, other):
        shared = [id_ for id_, text in self.texts.items() if other.texts.get(id_) == text]
        return all(self.scores[id_] >= other.scores[id_] for id_ in shared)

    def lacks(self, other):
        """Count the other commit's queries that were removed or reworded here."""
        return sum(self.texts.get(id_) != text for id_, text in other.texts.items())

    def with_query(self, id_, text, score):
        return replace(self, scores=self.scores | {id_: score}, texts=self.texts | {id_: text})

    def without_query(self, id_):
        scores, texts = (
            {key: x for key, x in own.items() if key != id_} for own in (self.scores, self.texts)
        )
        return replace(self, scores=scores, texts=texts)


@dataclass
class Repository:
    platform: object
    metric: str
    state: str
    has_eval: bool
    trials: int

    def first_commit(self):
        ids = [f"{cluster}-{n}" for cluster in CLUSTERS for n in range(8)]
        level = 1 if self.metric == "passed" else 0.8
        return Commit(dict.fromkeys(ids, level), {id_: f"about {id_}" for id_ in ids})

    def results(self, commit):
        return [
            self._query(commit, id_) | {self.metric: score}
            for id_, score in commit.scores.items()
            for _ in range(self.trials)
        ]

    def run(self, commit, event, runner=None, *, results=None, as_csv=False, **settings):
        """Only the commit's own eval file is there, as in a fresh checkout."""
        for old in Path().glob("eval*.jsonl"):
            old.unlink()
        queries = [self._query(commit, id_) for id_ in commit.texts]
        results = list(results or self.results(commit))
        if as_csv:
            for own in (queries, results):
                random.Random(0).shuffle(own)
        given = {"state": self.state, "min_score": 0, "comment": "false"} | settings
        given["results"] = (_write_csv if as_csv else write_rows)("results.txt", results)
        if self.has_eval:
            given["eval"] = write_rows(commit.file, queries)
        if commit.waivers:
            Path("waivers.yml").write_text(commit.waivers)
            given["waivers"] = "waivers.yml"
        if self.metric == "score":
            given["score_range"] = "0-1"
        return prepare(self.platform, event, runner=runner, **given)()

    def tag(self, commit, branch):
        refs = self.platform.git.refs
        main, refs["main"] = refs["main"], refs[branch]  # The fake tags the tip of main.
        try:
            return self.run(commit, "release")
        finally:
            refs["main"] = main

    def blocks_at_once(self, commit, earlier):
        """Whether the gate blocks this commit with only the earlier one to compare with."""
        baseline = write_rows("baseline.jsonl", self.results(earlier))
        found = self.run(replace(commit, waivers=""), "pull_request", state=None, baseline=baseline)
        return found.code == 1

    def _query(self, commit, id_):
        return {"id": id_, "query": commit.texts[id_], "cluster": id_.partition("-")[0]}


def _write_csv(path, rows):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    return path
