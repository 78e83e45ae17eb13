"""The gate's and the generation layer's part of a report."""

from collections.abc import Sequence

from evaldrift.metrics import metric_named
from evaldrift.renderers.document import (
    Bullets,
    Paragraph,
    Section,
    Table,
    first,
    fold,
    mark_of,
)
from evaldrift.report import EVERYTHING, Check, Cluster, Gate, Generation, QueryNote, Status
from evaldrift.wording import (
    NOT_MEASURED,
    amount,
    counted,
    distance,
    figure,
    judge_title,
    movement,
    percent,
    quoted,
)

_MOST_CHANGES, _MOST_SENTENCES = 15, 25


def gate_sections(gate: Gate, checks: Sequence[Check]) -> list[Section]:
    title = metric_named(gate.metric).title
    own = [check for check in checks if check.identity.metric == gate.metric]
    blocked = any(check.status is Status.FAIL for check in own)
    changes = {"Added": gate.added, "Edited, so not compared": gate.edited, "Removed": gate.removed}
    return [
        *fold(f"Clusters: {title}", Paragraph(_rules(gate)), _clusters(gate, own), logged=blocked),
        *fold(f"Worst-hit queries: {title}", _worst(gate), logged=blocked),
        *fold(
            f"Edits to the eval set: {title}",
            *(
                Bullets(kind, first(list(map(_change, notes)), _MOST_CHANGES))
                for kind, notes in changes.items()
            ),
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
        [
            quoted(u.id),
            quoted(u.sentence, 300),
            quoted(u.passage, 1300) if u.passage else "All its contexts",
        ]
        for d in blamed
        for u in d.unsupported
    ]
    return fold(
        "Generation",
        Paragraph(
            f"{g.scored:,} of {counted(g.n, 'answer')} scored by the {judge_title(g.judge)}; "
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
        Table(["Query", "Unsupported sentence", "Checked against"], sentences[:_MOST_SENTENCES]),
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
    weighted = ""
    if found := gate.weighted:
        mean, low, high = (amount(x, raw) for x in (found.mean, found.low, found.high))
        covers = percent(1 - found.unspoken_share)
        weighted = (
            f" Weighted by the {covers} of traffic it covers, the score is {mean} ({low}–{high})."
        )
    return told + missing * bool(gate.missing) + weighted


def _clusters(gate: Gate, checks: Sequence[Check]) -> Table:
    """Each mark stands by the figure that earned it: a cluster can gain, and be under its floor."""
    compared, noisy = gate.delta is not None, gate.drop_rule == "noise-aware"
    raw, anchored = gate.raw_units, any(c.anchor_delta != c.delta for c in gate.clusters)
    decided = {(c.identity.kind, c.cluster or c.identity.part): c for c in checks}

    def moved(change: float | None) -> str:
        return movement(change, raw).removesuffix(" points")

    def row(cluster: Cluster, name: str) -> list[str]:
        subject = EVERYTHING if cluster.n == gate.n else cluster.name
        floor, drop = (decided.get((kind, subject)) for kind in ("floor", "regression"))
        by_anchor = drop is not None and drop.against == "anchor"
        scored = "" if cluster.scored == cluster.n else f" ({cluster.scored:,} scored)"
        small = ", in the pool" if gate.small_clusters and cluster.n else ", too small to gate"
        size = f"{cluster.n:,}{scored}" + small * (cluster.status is Status.SKIPPED)
        interval = f"{moved(cluster.delta_low)} to {moved(cluster.delta_high)}"
        change = moved(cluster.delta) + _icon(None if by_anchor else drop)
        return [
            name,
            size,
            amount(cluster.score, raw, gate.min_score) + _icon(floor),
            *[amount(cluster.baseline, raw), change] * compared,
            *[moved(cluster.anchor_delta) + _icon(drop if by_anchor else None)] * anchored,
            *[NOT_MEASURED if cluster.delta_low is None else interval] * compared,
            *[moved(cluster.detectable_drop).lstrip("+")] * (compared and noisy),
        ]

    head = [
        "Cluster",
        "Queries",
        "Score",
        *["Baseline", "Change" + ", points" * (not raw)] * compared,
    ]
    head += ["Against the anchor"] * anchored + ["Interval"] * compared
    rows = [row(cluster, quoted(cluster.name)) for cluster in gate.clusters]
    rows += [row(gate.small_clusters, "Pool of small clusters")] if gate.small_clusters else []
    return Table(head + ["Smallest drop seen"] * (compared and noisy), rows)


def _icon(check: Check | None) -> str:
    return f" {mark_of(check).partition(' ')[0]}" if check else ""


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
