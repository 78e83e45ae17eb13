"""The gate's and the generation layer's part of a report."""

from evaldrift.metrics import metric_named
from evaldrift.renderers.document import ICONS, Bullets, Paragraph, Section, Table, first, section
from evaldrift.report import Cluster, Gate, Generation, QueryNote, Status
from evaldrift.wording import NOT_MEASURED, counted, figure, points, quoted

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
        *section(f"Worst-hit queries: {title}", _worst(gate.worst), folded=not blocked),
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
    rules = f"Each cluster must score {figure(gate.min_score)} or more"
    if gate.delta is not None:
        beyond = ", unless that is within noise" if gate.drop_rule == "noise-aware" else ""
        rules += f" and fall by no more than {points(gate.max_drop).lstrip('+')} points{beyond}"
    missing = f" {gate.missing:,} of {gate.n:,} queries are missing from the results." * bool(
        gate.missing
    )
    return f"{rules}.{missing}"


def _clusters(gate: Gate) -> Table:
    compared, noisy = gate.delta is not None, gate.drop_rule == "noise-aware"

    def row(cluster: Cluster, name: str) -> list[str]:
        scored = "" if cluster.scored == cluster.n else f" ({cluster.scored:,} scored)"
        cells = [name, f"{cluster.n:,}{scored}", figure(cluster.score, gate.min_score)]
        if compared:
            known = cluster.delta_low is not None
            interval = f"{points(cluster.delta_low)} to {points(cluster.delta_high)}"
            cells += [
                figure(cluster.baseline),
                points(cluster.delta),
                interval if known else NOT_MEASURED,
            ]
        if compared and noisy:
            cells.append(points(cluster.detectable_drop).lstrip("+"))
        small = "in the pool" if gate.small_clusters and cluster.n else "too small to gate"
        mark = small if cluster.status is Status.SKIPPED else cluster.status
        return [*cells, f"{ICONS[cluster.status]} {mark}"]

    head = ["Cluster", "Queries", "Score"]
    head += ["Baseline", "Change, points", "95% interval"] * compared
    head += ["Smallest drop seen"] * (compared and noisy)
    rows = [row(cluster, quoted(cluster.name)) for cluster in gate.clusters]
    rows += [row(gate.small_clusters, "Pool of small clusters")] if gate.small_clusters else []
    return Table([*head, "Status"], rows)


def _worst(notes: list[QueryNote]) -> Table:
    rows = [
        [_query(note), quoted(note.cluster or "", 60), figure(note.score), figure(note.baseline)]
        for note in notes
    ]
    return Table(["Query", "Cluster", "Score", "Baseline"], rows)


def _change(note: QueryNote) -> str:
    where = f" in {quoted(note.cluster, 60)}" if note.cluster else ""
    was = f", which scored {figure(note.baseline)}" if note.baseline is not None else ""
    return _query(note) + where + was


def _query(note: QueryNote) -> str:
    return quoted(note.id, 60) + (f" {quoted(note.query)}" if note.query else "")
