"""The labelling page and the audit, with the data's labels answering.

python -m benchmarks.labelling DATA [fresh|scope|nothing|audit|speed ...]
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Event, Thread

import numpy as np

import evaldrift
from benchmarks.kinds import DOMAINS
from benchmarks.outcomes import print_header, print_row
from benchmarks.query_sets import CachedEncoder, read
from benchmarks.teams import WRITTEN
from evaldrift.app.config import gather_settings
from evaldrift.app.label.actions import Actions, Reply
from evaldrift.app.label.answer_file import open_answer_file
from evaldrift.app.session import open_session
from evaldrift.curation.answers import Choice
from evaldrift.curation.edits import Labels
from evaldrift.text.masking import mask_personal
from evaldrift.wording import label_key

ENCODER = CachedEncoder()
QUESTIONS_IN_ARTICLE = 12


def labelled(data: Path, name: str, seed: int, most: int = 6000) -> list[tuple[str, str]]:
    path = data / f"{name}.jsonl"
    rows = list(zip(read(path), read(path, "label"), strict=True))
    rows = Random(0).sample(rows, min(len(rows), most))
    return Random(seed).sample(rows, len(rows))


def as_eval_set(rows: list[tuple[str, str]]) -> list[dict]:
    return [{"id": f"q{n}", "query": x, "relevant_ids": [y]} for n, (x, y) in enumerate(rows)]


def as_log(rows: list[tuple[str, str]]) -> list[dict]:
    return [{"query": text} for text, _ in rows]


@contextmanager
def page_on(**inputs: list[dict]) -> Iterator[Actions]:
    with TemporaryDirectory() as folder, chdir(folder):
        for name, rows in inputs.items():
            Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        given = {name: f"{name}.jsonl" for name in inputs} | {"sample-size": "5000"}
        with (
            open_session(gather_settings(given, {}), {}, supplied_encoder=ENCODER) as session,
            open_answer_file("eval.jsonl") as file,
        ):
            yield Actions(session, file)


def answered(page: Actions, rows: list[tuple[str, str]], count: int, known: set[str] | None = None):
    """Answer picks, and return each with its label. A label not in `known` is out of scope."""
    label_of = {label_key(mask_personal(text)): label for text, label in rows}
    pick, picks = page.state()["pick"], []
    for _ in range(count):
        label = label_of[label_key(pick["query"])]
        choice = Choice.ADD if known is None or label in known else Choice.OUT_OF_SCOPE
        picks.append((pick, label))
        pick = page.answer(Reply(pick["key"], choice, pick["query"], Labels((label,))))["pick"]
    return picks


def print_way_to_fresh(data: Path, seeds: int = 8) -> None:
    print_header("Seed", "Before", "Next month, after 60 answers", "Right article in the first 5")
    for seed in range(seeds):
        rows, rng = labelled(data, "banking77/queries", seed), Random(seed)
        names = sorted({label for _, label in rows})
        questions = {
            name: [x for x, y in rows if y == name][:QUESTIONS_IN_ARTICLE] for name in names
        }
        corpus = [
            {"id": name, "title": name.replace("_", " "), "text": " ".join(questions[name])}
            for name in names
        ]
        rows = [(text, label) for text, label in rows if text not in questions[label]]
        new = set(rng.sample(names, round(0.4 * len(names))))
        evals = [row for row in rows[:1000] if row[1] not in new][:150]
        prod, next_month = rows[1000:3000], rows[3000:5000]
        with page_on(eval=as_eval_set(evals), prod=as_log(prod), corpus=corpus) as page:
            before, picks = page.meter(), answered(page, prod, 60)
        evals += [(pick["query"], label) for pick, label in picks]
        after = evaldrift.run(eval=as_eval_set(evals), prod=as_log(next_month), encoder=ENCODER)
        found = sum(label in [x["id"] for x in pick["documents"][:5]] for pick, label in picks)
        print_row(
            seed,
            f"{before['verdict']}, {before['share']:.0%}",
            f"{after.drift.verdict}, {after.drift.uncovered.share:.0%}",
            f"{found} of 60",
        )


def print_out_of_scope(data: Path) -> None:
    print_header("Set", "Traffic out of scope", "Picks 1 to 20", "21 to 40", "41 to 60")
    for name in WRITTEN[:3]:
        evals, prod = (labelled(data, f"{name}/{side}", 0) for side in ("eval", "prod"))
        known = {label for _, label in evals}
        with page_on(eval=as_eval_set(evals), prod=as_log(prod)) as page:
            is_out = [label not in known for _, label in answered(page, prod, 60, known)]
        shares = [np.mean([y not in known for _, y in prod]), *np.reshape(is_out, (3, 20)).mean(1)]
        print_row(name, *(f"{share:.0%}" for share in shares))


def print_from_nothing(data: Path, seeds: int = 3) -> None:
    print_header("Set", "Traffic whose label 150 picks reach, by seed")
    for name in DOMAINS:
        shares = []
        for seed in range(seeds):
            prod = labelled(data, f"{name}/queries", seed)[:2000]
            with page_on(prod=as_log(prod)) as page:
                reached = {label for _, label in answered(page, prod, 150)}
            shares.append(np.mean([label in reached for _, label in prod]))
        print_row(name, ", ".join(f"{share:.0%}" for share in shares))


def flagged(evals: list[tuple[str, str]], prod: list[tuple[str, str]]) -> set[tuple[int, str]]:
    report = evaldrift.run(eval=as_eval_set(evals), prod=as_log(prod), encoder=ENCODER)
    return {(int(id_[1:]), finding.kind) for finding in report.audit for id_ in finding.ids}


def print_audit(data: Path, seeds: int = 2) -> None:
    print_header(
        "Set", "Other product", "Clean, flagged", "Duplicates", "Contradictions", "Foreign"
    )
    others = {"banking77": "hwu64", "clinc150": "vira", "hwu64": "banking77", "vira": "banking77"}
    for name, other in others.items():
        found, clean = Counter(), 0
        for seed in range(seeds):
            rows = labelled(data, f"{name}/queries", seed)
            evals, prod = rows[:300], rows[300:2300]
            clean += len(flagged(evals, prod))
            planted = [("duplicate", (f" {x.upper()}?", y)) for x, y in evals[:20]]
            planted += [("contradiction", (x, f"not {y}")) for x, y in evals[20:30]]
            planted += [("retired", row) for row in labelled(data, f"{other}/queries", seed)[:60]]
            kinds = flagged(evals + [row for _, row in planted], prod)
            found.update(x for n, (x, _) in enumerate(planted, len(evals)) if (n, x) in kinds)
        wanted = {"duplicate": 20, "contradiction": 10, "retired": 60}
        shares = [clean / 300, *(found[kind] / count for kind, count in wanted.items())]
        print_row(name, other, *(f"{share / seeds:.1%}" for share in shares))
    print_header("Written set", "Flagged", "Called retired, though its label has traffic")
    for name in WRITTEN:
        evals, prod = (labelled(data, f"{name}/{side}", 0) for side in ("eval", "prod"))
        kinds, asked = flagged(evals, prod), {label for _, label in prod}
        wrongly = sum(kind == "retired" and evals[n][1] in asked for n, kind in kinds)
        print_row(name, *(f"{count / len(evals):.1%}" for count in (len(dict(kinds)), wrongly)))


def print_speed(data: Path) -> None:
    """The meter is kept busy, as it is on the page."""
    rows = labelled(data, "banking77/queries", 0)
    corpus = [{"id": f"d{n}", "text": rows[n % len(rows)][0]} for n in range(20_000)]
    evals, prod, has_ended = rows[:500], rows[500:5500], Event()
    with page_on(eval=as_eval_set(evals), prod=as_log(prod), corpus=corpus) as page:
        meter_seconds, seconds = [], []

        def measure() -> None:
            while not has_ended.is_set():
                start = time.perf_counter()
                page.meter()
                meter_seconds.append(time.perf_counter() - start)

        meter = Thread(target=measure)
        meter.start()
        pick = page.state()["pick"]
        for number in range(60):
            choice = Choice.ADD if number % 5 else Choice.OUT_OF_SCOPE
            start = time.perf_counter()
            pick = page.answer(Reply(pick["key"], choice, pick["query"], Labels(("d0",))))["pick"]
            seconds.append(time.perf_counter() - start)
        has_ended.set()
        meter.join()
    print_header("Seconds", "Median", "Slowest")
    for name, own in (("The next query", seconds), ("The meter", meter_seconds)):
        print_row(name, f"{np.median(own):.2f}", f"{max(own):.2f}")


PARTS = {
    "fresh": print_way_to_fresh,
    "scope": print_out_of_scope,
    "nothing": print_from_nothing,
    "audit": print_audit,
    "speed": print_speed,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]).resolve())
