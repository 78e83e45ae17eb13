"""The gate's and the generation layer's part of a report."""

from evaldrift.metrics import metric_named
from evaldrift.renderers.document import ICONS, Bullets, Paragraph, Section, Table, first, section
from evaldrift.report import Cluster, Gate, Generation, QueryNote, Status
from evaldrift.wording import (
    NOT_MEASURED,
    amount,
    counted,
    distance,
    figure,
    movement,
    quoted,
)

_MOST_CHANGES, _MOST_SENTENCES = 15, 25


def gate_sections(gate: Gate) -> list[Section]:
    title = metric_named(gate.metric).title
    blocked = any(cluster.status is Status.FAIL for cluster in gate.clusters)
    changes = {"Added": gate.added, "Edited, so not compared": gate.edited, "Removed": gate.removed}
    return [
        *section(
            f"Clusters: {title}",
            Paragraph(_rules(gate)),
            _clusters(gate),
            folded=gate.metric == "answered" and not blocked,
        ),
        *section(f"Worst-hit queries: {title}", _worst(gate), folded=not blocked),
        *section(
            f"Eval queries for {title}: {len(gate.added):,} added, {len(gate.edited):,} edited, "
            f"{len(gate.removed):,} removed",
            *(
                Bullets(kind, first(list(map(_change, notes)), _MOST_CHANGES))
                for kind, notes in changes.items()
            ),
            folded=not gate.removed,
        ),
    ]


def generation_section(generation: Generation | None) -> list[Section]:
    if generation is None:
        return []
    g = generation
    rows = [
        [
            quoted(d.cluster),
            figure(d.context_recall),
            figure(d.faithfulness),
            d.advice or NOT_MEASURED,
        ]
        for d in g.diagnosis
    ]
    blamed = sorted(g.diagnosis, key=lambda d: d.layer != "generator")
    sentences = [
        f"{quoted(u.id)}: {quoted(u.sentence, 300)}" for d in blamed for u in d.unsupported
    ]
    return section(
        "Generation",
        Paragraph(
            f"{g.scored:,} of {counted(g.n, 'answer')} scored by {quoted(g.judge)}; "
            f"{g.refused:,} declined to answer. {g.caveat or ''}"
        ),
        Table(
            ["Context recall", "Context precision", "Faithfulness", "Answer relevance"],
            [
                [
                    figure(x)
                    for x in (
                        g.context_recall,
                        g.context_precision,
                        g.faithfulness,
                        g.answer_relevance,
                    )
                ]
            ],
        ),
        Table(["Cluster", "Context recall", "Faithfulness", "What to fix"], rows),
        Bullets("Unsupported sentences", first(sentences, _MOST_SENTENCES)),
    )


def _rules(gate: Gate) -> str:
    raw, lower = gate.raw_units, gate.lower_is_better
    rules = []
    if gate.min_score is not None:
        rules.append(f"score {amount(gate.min_score, raw)} or {'less' if lower else 'more'}")
    if gate.delta is not None:
        rules.append(
            f"{'rise' if lower else 'fall'} by no more than {distance(gate.max_drop, raw)}"
        )
    noise = ". A breach that is within noise only warns" * (gate.drop_rule == "noise-aware")
    missing = f" {gate.missing:,} of {gate.n:,} queries are missing from the results."
    told = f"Each cluster must {' and '.join(rules)}{noise}." if rules else "No limit applies."
    return told + missing * bool(gate.missing)


def _clusters(gate: Gate) -> Table:
    compared, noisy = gate.delta is not None, gate.drop_rule == "noise-aware"
    raw, anchored = gate.raw_units, any(c.anchor_delta != c.delta for c in gate.clusters)

    def moved(change: float | None) -> str:
        return movement(change, raw).removesuffix(" points")

    def row(cluster: Cluster, name: str) -> list[str]:
        scored = "" if cluster.scored == cluster.n else f" ({cluster.scored:,} scored)"
        cells = [name, f"{cluster.n:,}{scored}", amount(cluster.score, raw, gate.min_score)]
        interval = f"{moved(cluster.delta_low)} to {moved(cluster.delta_high)}"
        interval = NOT_MEASURED if cluster.delta_low is None else interval
        cells += [amount(cluster.baseline, raw), moved(cluster.delta), interval] * compared
        cells += [moved(cluster.anchor_delta)] * anchored
        cells += [moved(cluster.detectable_drop).lstrip("+")] * (compared and noisy)
        small = "in the pool" if gate.small_clusters and cluster.n else "too small to gate"
        mark = small if cluster.status is Status.SKIPPED else cluster.status
        return [*cells, f"{ICONS[cluster.status]} {mark}"]

    head = ["Cluster", "Queries", "Score"]
    head += ["Baseline", "Change" if raw else "Change, points", "Interval"] * compared
    head += ["Against the anchor"] * anchored + ["Smallest drop seen"] * (compared and noisy)
    rows = [row(cluster, quoted(cluster.name)) for cluster in gate.clusters]
    rows += [row(gate.small_clusters, "Pool of small clusters")] if gate.small_clusters else []
    return Table([*head, "Status"], rows)


def _worst(gate: Gate) -> Table:
    rows = [
        [_query(note), quoted(note.cluster or "", 60)]
        + [amount(score, gate.raw_units) for score in (note.score, note.baseline)]
        for note in gate.worst
    ]
    return Table(["Query", "Cluster", "Score", "Baseline"], rows)


def _change(note: QueryNote) -> str:
    where = f" in {quoted(note.cluster, 60)}" if note.cluster else ""
    was = f", which scored {figure(note.baseline)}" if note.baseline is not None else ""
    return _query(note) + where + was


def _query(note: QueryNote) -> str:
    return quoted(note.id, 60) + (f" {quoted(note.query)}" if note.query else "")
