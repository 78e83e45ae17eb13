"""The verdict on other data and awkward traffic: python -m benchmarks.robustness DATA [PART...]"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.coverage import COLUMNS, print_header, print_row, verdicts
from benchmarks.query_sets import CachedEncoder, read
from benchmarks.scenarios import DESIGNS, SETS, LabelledSet
from evaldrift.drift.coverage import measure_coverage
from evaldrift.drift.verdict import Verdict, verdict_of, wanted_for_verdict
from evaldrift.models import DEFAULT_MODEL
from evaldrift.text.prepare import prepare

LANGUAGES = ("ar", "de", "en", "it", "ja", "tr", "zh")
Sides = tuple[np.ndarray, np.ndarray]
Cases = Iterator[tuple[str, Callable[[np.random.Generator], Sides | None]]]


def embedded(encoder: CachedEncoder, *paths: Path) -> list[np.ndarray]:
    return [encoder.encode(side) for side in prepare(*(read(path).tolist() for path in paths))]


def mixed(
    old: np.ndarray, new: np.ndarray, sizes: tuple[int, int], share: float, rng: np.random.Generator
) -> Sides:
    """An eval set drawn from `old`, and traffic of which `share` is drawn from `new`."""
    (n, m), extra = sizes, round(share * sizes[1])
    drawn = old[rng.permutation(len(old))[: n + m - extra]]
    return drawn[:n], np.vstack([drawn[n:], new[rng.permutation(len(new))[:extra]]])


def hiding(
    vectors: np.ndarray,
    labels: np.ndarray,
    hidden: float,
    sizes: tuple[int, int],
    share: float,
    rng: np.random.Generator,
) -> Sides:
    names = rng.permutation(np.unique(labels))
    is_new = np.isin(labels, names[: round(hidden * len(names))])
    return mixed(vectors[~is_new], vectors[is_new], sizes, share, rng)


def halves(data: Path, encoder: CachedEncoder) -> Cases:
    for name in ("arena-hard/queries", "bing-covid/queries", *(f"xsid/{x}" for x in LANGUAGES)):
        (vectors,) = embedded(encoder, data / f"{name}.jsonl")
        for size in (30, 100, min(len(vectors) // 2, 5000)):
            label = f"{name.removesuffix('/queries')}, {size:,} a side"
            yield label, partial(mixed, vectors, vectors, (size, size), 0)


def domains(data: Path, encoder: CachedEncoder) -> Cases:
    path = data / "clinc150" / "queries.jsonl"
    clinc, domain = LabelledSet(path, encoder), read(path, "domain")
    for share in (0, 0.6):
        label = f"clinc150, 60 eval queries, {share:.0%} from other domains"
        yield label, partial(hiding, clinc.vectors, domain, 0.5, (60, 2000), share)
    arena = LabelledSet(data / "arena-hard" / "queries.jsonl", encoder)
    label = "arena-hard, 250 against 380, 35% from a new category"
    yield label, partial(hiding, arena.vectors, arena.labels, 1 / 3, (250, 380), 0.35)

    folder = data / "hint3-sofmattress"
    evals, prod = embedded(encoder, folder / "eval.jsonl", folder / "prod.jsonl")
    in_scope = read(folder / "prod.jsonl", "label") != "NO_NODES_DETECTED"
    yield "hint3-sofmattress (36% out of scope)", lambda _: (evals, prod)
    yield "hint3-sofmattress without those rows", lambda _: (evals, prod[in_scope])


def narrow(data: Path, encoder: CachedEncoder) -> Cases:
    """The four designs on a part of clinc150: 45 intents, with more queries for each."""

    def draw(design: str, share: float, rng: np.random.Generator) -> Sides:
        return queries.sides(queries.draw(design, share, rng.integers(2**32)))

    path = data / "clinc150" / "queries.jsonl"
    chosen = np.isin(read(path, "domain"), ["meta", "small_talk", "work"])
    queries = LabelledSet(path, encoder, chosen)
    for design in DESIGNS:
        for share in (0, 0.35):
            yield f"three clinc150 domains, {design}, {share:.0%} new", partial(draw, design, share)


def languages(data: Path, encoder: CachedEncoder) -> Cases:
    english, german = embedded(encoder, data / "xsid" / "en.jsonl", data / "xsid" / "de.jsonl")
    for share in (0, 0.35, 1):
        label = f"xsid en, 400 against 400, {share:.0%} in German"
        yield label, partial(mixed, english, german, (400, 400), share)
    for language in ("en", "de", "zh"):
        xsid = LabelledSet(data / "xsid" / f"{language}.jsonl", encoder)
        common = np.bincount(xsid.labels)[xsid.labels] >= 25
        vectors, labels = xsid.vectors[common], xsid.labels[common]
        label = f"xsid {language}, 200 against 250, 50% new intents"
        yield label, partial(hiding, vectors, labels, 1 / 3, (200, 250), 0.5)


def repeats(data: Path, encoder: CachedEncoder) -> Cases:
    banking, other = embedded(
        encoder, data / "banking77" / "queries.jsonl", data / "clinc150" / "oos.jsonl"
    )

    def flood(source: np.ndarray, rng: np.random.Generator) -> Sides:
        one = np.tile(source[rng.integers(len(source))], (700, 1))
        return mixed(banking, one, (500, 2000), 0.35, rng)

    yield "banking77, one off-topic query is 35%", partial(flood, other)
    yield "banking77, one banking query is 35%", partial(flood, banking)


def advice(data: Path, encoder: CachedEncoder) -> Cases:
    """Start small, and if that is unknown add what the advice asks for, drawn at random."""

    def follow(
        queries: LabelledSet, sizes: tuple[int, int], rng: np.random.Generator
    ) -> Sides | None:
        drawn = queries.draw("random", rng.choice([0, 0.15, 0.25, 0.35]), rng.integers(2**32))
        evals, prod = queries.sides(drawn)
        (n, m), prod = sizes, rng.permutation(prod)
        first = measure_coverage(evals[:n], prod[:m], rng)
        if verdict_of(first) is not Verdict.UNKNOWN:
            return None
        more_evals, more_traffic = wanted_for_verdict(first)
        return evals[: n + more_evals], prod[: m + more_traffic]

    for name in SETS:
        queries = LabelledSet(data / name / "queries.jsonl", encoder)
        for n, m in ((40, 100), (100, 2000)):
            yield f"{name}, {n} against {m:,}, after the advice", partial(follow, queries, (n, m))


PARTS = {part.__name__: part for part in (halves, domains, narrow, languages, repeats, advice)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    encoder = CachedEncoder(arguments.model)
    print_header("Case", *COLUMNS)
    for part in arguments.parts:
        for name, draw in PARTS[part](arguments.data, encoder):
            rngs = map(np.random.default_rng, range(arguments.seeds))
            runs = [measure_coverage(*sides, rng) for rng in rngs if (sides := draw(rng))]
            print_row(name, *verdicts(runs))


if __name__ == "__main__":
    main()
