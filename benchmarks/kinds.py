"""Kinds of query and languages: python -m benchmarks.kinds DATA [new|false|real|languages ...]"""

import json
import sys
from collections import Counter
from pathlib import Path
from random import Random

import evaldrift
from benchmarks.outcomes import print_header, print_row
from benchmarks.query_kinds import MAKERS, with_kinds
from benchmarks.query_sets import CACHE, read
from benchmarks.teams import WRITTEN
from evaldrift.drift.kinds import judge_kinds, with_languages_and_forms
from evaldrift.drift.sides import Side
from evaldrift.report import Drift
from evaldrift.text.forms import PLAIN, form_of

DOMAINS = ("banking77", "clinc150", "hwu64")
NOT_ENGLISH = ("utehy-vi/queries", *(f"xsid/{code}" for code in ("ar", "de", "it", "tr", "zh")))
LABELS = Path(__file__).with_name("form_labels.json")
NEW_SHARE, TRAFFIC = 0.35, 1000


def drift_of(evals: list[str], prod: list[str]) -> Drift:
    rows = {
        "eval": [{"id": str(n), "query": text} for n, text in enumerate(evals)],
        "prod": [{"query": text} for text in prod],
    }
    return evaldrift.run(**rows, cache=str(CACHE), config="none").drift


def missing_kinds(evals: list[str], prod: list[str]) -> list[str]:
    sides = [with_languages_and_forms(Side(range(len(x)), len(x), x)) for x in (evals, prod)]
    return [kind.name for kind in judge_kinds(*sides, {}) if kind.status == "missing"]


def halves(rng: Random, texts: list[str], eval_n: int) -> tuple[list[str], list[str]]:
    drawn = rng.sample(texts, min(eval_n + TRAFFIC, len(texts)))
    return drawn[:eval_n], drawn[eval_n:]


def queries_of(data: Path, name: str) -> list[str]:
    """A pool of a few thousand, so that most embeddings are used again."""
    texts = read(data / f"{name}.jsonl").tolist()
    return Random(0).sample(texts, min(len(texts), 2500))


def print_new_kinds(data: Path, seeds: int = 4) -> None:
    print_header("35% of traffic is", "Runs", "Red", "And kinds lead", "Missing topics, at most")
    for case in (*MAKERS, "three kinds"):
        red = leads = 0
        topics = []
        for name in DOMAINS:
            texts = queries_of(data, f"{name}/queries")
            for seed in range(seeds * (3 if case == "three kinds" else 1)):
                rng = Random(f"{name} {case} {seed}")
                kinds = [case] if case in MAKERS else rng.sample(sorted(MAKERS), 3)
                evals, prod = halves(rng, texts, 500)
                drift = drift_of(evals, with_kinds(rng, prod, kinds, NEW_SHARE))
                is_red = drift.verdict in ("stale", "rotting")
                of_kinds = sum(kind.share for kind in drift.missing_kinds)
                red += is_red
                leads += is_red and of_kinds >= max(x.uncovered for x in drift.themes)
                topics.append(sum(topic.share for topic in drift.topics))
        print_row(case, len(topics), red, leads, f"{max(topics):.0%}")


def print_false_alarms(data: Path, seeds: int = 100) -> None:
    print_header("Case", "Eval queries", "Runs", "A kind is missing")
    for case, share in (("kinds in proportion", NEW_SHARE), ("no other kinds", 0)):
        for eval_n in (50, 200, 500):
            alarms = 0
            for name in DOMAINS:
                texts = queries_of(data, f"{name}/queries")
                for seed in range(seeds):
                    rng = Random(f"{name} {case} {eval_n} {seed}")
                    kinds = rng.sample(sorted(MAKERS), rng.choice([1, 3]))
                    sides = [with_kinds(rng, x, kinds, share) for x in halves(rng, texts, eval_n)]
                    alarms += bool(missing_kinds(*sides))
            print_row(case, eval_n, seeds * len(DOMAINS), alarms)
    for name in WRITTEN:
        evals, prod = (read(data / name / f"{side}.jsonl").tolist() for side in ("eval", "prod"))
        print_row(name, len(evals), 1, ", ".join(missing_kinds(evals, prod)) or "none")


def print_real_text(data: Path) -> None:
    """The labels are model-labelled, from the text alone. A row that is not listed is plain."""
    print_header("File", "Rows", "Agrees", "Not plain: labelled", "Found", "Both, and the same")
    for name, labelled in json.loads(LABELS.read_text()).items():
        texts = read(data / name, labelled["field"])
        label_of = {row: form for form, rows in labelled["forms"].items() for row in rows}
        rows = Random(0).sample(range(len(texts)), labelled["rows"])
        pairs = [(label_of.get(row, PLAIN), form_of(texts[row])) for row in rows]
        print_row(
            name,
            len(rows),
            sum(label == found for label, found in pairs),
            sum(label != PLAIN for label, _ in pairs),
            sum(found != PLAIN for _, found in pairs),
            sum(label == found != PLAIN for label, found in pairs),
        )


def print_languages(data: Path, seeds: int = 10) -> None:
    print_header("Set", "A good eval set", "35% of labels untested")
    for name in NOT_ENGLISH:
        path = data / f"{name}.jsonl"
        rows = list(zip(read(path), read(path, "label"), strict=True))
        rows = Random(0).sample(rows, min(len(rows), 2000))
        good, bad = Counter(), Counter()
        for seed in range(seeds):
            rng = Random(f"{name} {seed}")
            evals, prod = halves(rng, rows, 200)
            traffic = [text for text, _ in prod]
            good[drift_of([text for text, _ in evals], traffic).verdict] += 1
            counts, untested = Counter(label for _, label in prod), set()
            for label in rng.sample(sorted(counts), len(counts)):
                if sum(counts[x] for x in untested) < NEW_SHARE * len(prod):
                    untested.add(label)
            tested = [text for text, label in evals if label not in untested]
            bad[drift_of(tested, traffic).verdict] += 1
        cells = (", ".join(f"{n} {x}" for x, n in c.most_common()) for c in (good, bad))
        print_row(name.removesuffix("/queries"), *cells)


PARTS = {
    "new": print_new_kinds,
    "false": print_false_alarms,
    "real": print_real_text,
    "languages": print_languages,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
