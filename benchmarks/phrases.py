"""Whether a `scope` phrase finds its topic: python -m benchmarks.phrases DATA"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.outcomes import fit_of, mean, print_header, print_row
from benchmarks.reviewing import asked, rulings_on
from benchmarks.teams import CUT, Case, Domain, load
from evaldrift.drift.coverage import coverage_of
from evaldrift.drift.required_fit import Tuning
from evaldrift.drift.rulings import TopicStatus, ruled_topics

SEEDS, ABSENT, LEAST_ROWS = 4, 0.3, 8


def months(domain: Domain, seed: int) -> tuple[Case, Case]:
    """1,000 rows, and then up to 2,000 others, from which 30% of the labels are gone."""
    rng = np.random.default_rng(seed)
    is_gone = rng.random(len(domain.label_names)) < ABSENT
    evals, earlier, rest = np.split(rng.permutation(len(domain.labels)), [50, 1050])
    later = rest[~is_gone[domain.labels[rest]]][:2000]
    return Case(domain, "", 50, seed, evals, earlier), Case(domain, "", 50, seed, evals, later)


def phrases_of(earlier: Case) -> Iterator[tuple[str, int, list[str]]]:
    """Each label's name, as a person might type it, and what `review` would store for a topic."""
    for label, name in enumerate(earlier.domain.label_names):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name.rpartition("/")[2])
        yield "label's name", label, [words.lower()]
    found = fit_of(earlier)
    for question, rows in asked(earlier, found.topics.row_topic, coverage_of(found, (), Tuning())):
        label = np.bincount(earlier.domain.labels[earlier.prod[rows]]).argmax()
        yield "stored by review", label, question.phrases


def main(data: Path) -> None:
    present, absent = defaultdict(list), defaultdict(list)
    for name in CUT:
        for earlier, later in (months(load(data, name), seed) for seed in range(SEEDS)):
            found, labels = fit_of(later), later.domain.labels[later.prod]
            offered = list(phrases_of(earlier))
            phrases = [(x, TopicStatus.OUT_OF_SCOPE) for *_, own in offered for x in own]
            rulings = iter(rulings_on(later, found.topics.row_topic, phrases))
            for kind, label, own in offered:
                topics = ruled_topics([next(rulings) for _ in own], found, Tuning())
                ruled, its = np.isin(found.topics.row_topic, list(topics)), labels == label
                if not its.any():
                    absent[kind].append(ruled.any())
                elif its.sum() >= LEAST_ROWS:
                    present[kind].append((ruled.sum(), its.sum(), (ruled & its).sum()))
    heads = "Rules", "Label's traffic reached", "Ruled traffic that has the label"
    print_header("Phrase", "Runs", *heads, "Rules though the label is gone")
    for kind, runs in present.items():
        ruled, its, both = np.array(runs).T
        shares = mean(ruled > 0), mean(both / its), f"{both.sum() / ruled.sum():.1%}"
        print_row(kind, len(runs), *shares, mean(absent[kind]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
