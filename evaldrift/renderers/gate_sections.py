"""The sections of a report about the release gate and about generated answers."""

from collections.abc import Sequence

from evaldrift.metrics import metric_named
from evaldrift.renderers.document import (
    Bullets,
    Paragraph,
    Section,
    Table,
    fold,
    icon_of,
    section,
    shortened,
)
from evaldrift.renderers.query_tables import (
    answers_table,
    id_and_query,
    slices_table,
    worst_queries_table,
)
from evaldrift.report import (
    EVERYTHING,
    Check,
    Cluster,
    Gate,
    Generation,
    QueryNote,
    Status,
    Unsupported,
)
from evaldrift.wording import (
    NOT_MEASURED,
    amount,
    bare_movement,
    counted,
    distance,
    figure,
    judge_title,
    percent,
    quoted,
)

_MOST_EDITS = 15
_MOST_SENTENCES = 25
_MOST_IN_TERMINAL = 5


def gate_sections(gate: Gate, all_checks: Sequence[Check]) -> list[Section]:
    metric = metric_named(gate.metric).title
    checks = [check for check in all_checks if check.identity.metric == gate.metric]
    failed = any(check.status is Status.FAIL for check in checks)
    rules = Paragraph(_describe_gate(gate))
    edits = [
        _edits_list("Added", gate.added),
        _edits_list("Edited, so not compared", gate.edited),
        _edits_list("Removed", gate.removed),
    ]
    return [
        *fold(f"Clusters: {metric}", rules, _clusters_table(gate, checks), logged=failed),
        *fold(f"Slices: {metric}", slices_table(gate), logged=len(gate.slices) > 1),
        *fold(f"Worst-hit queries: {metric}", worst_queries_table(gate), answers_table(gate.worst)),
        *fold(f"Edits to the eval set: {metric}", *edits),
    ]


def generation_section(generation: Generation | None) -> list[Section]:
    if generation is None:
        return []
    introduction = Paragraph(
        f"{generation.scored:,} of {counted(generation.n, 'answer')} scored by the "
        f"{judge_title(generation.judge)}; {generation.refused:,} declined to answer. "
        f"{generation.caveat or ''}"
    )
    means = Table.from_columns(
        {
            "Context recall": [figure(generation.context_recall)],
            "Context precision": [figure(generation.context_precision)],
            "Faithfulness": [figure(generation.faithfulness)],
            "Answer relevance": [figure(generation.answer_relevance)],
        }
    )
    diagnoses = generation.diagnosis
    by_cluster = Table.from_columns(
        {
            "Cluster": [quoted(each.cluster) for each in diagnoses],
            "Context recall": [figure(each.context_recall) for each in diagnoses],
            "Faithfulness": [figure(each.faithfulness) for each in diagnoses],
            "What to fix": [each.advice or NOT_MEASURED for each in diagnoses],
        }
    )
    claims = _unsupported_claims(generation)
    if not generation.withheld:
        return fold("Generation", introduction, means, by_cluster, _claims_table(claims))
    rows = [[quoted(claim.id), quoted(claim.sentence, 300)] for claim in claims]
    return fold(
        "Generation",
        introduction,
        means,
        by_cluster,
        Table(["Query", "Unsupported sentence"], rows),
        Paragraph(
            "Passages may hold customers' data. To see them, run outside CI or set `show-examples`."
        ),
    )


def withheld_section(generation: Generation | None) -> list[Section]:
    """This is for a terminal outside CI, and is never saved."""
    claims = generation.withheld[:_MOST_IN_TERMINAL] if generation else []
    return section("Unsupported sentences", _claims_table(claims))


def _unsupported_claims(generation: Generation) -> list[Unsupported]:
    """Begin with the clusters where the generator is at fault."""
    diagnoses = sorted(generation.diagnosis, key=lambda each: each.layer != "generator")
    return [claim for each in diagnoses for claim in each.unsupported][:_MOST_SENTENCES]


def _claims_table(claims: Sequence[Unsupported]) -> Table:
    rows = []
    for claim in claims:
        passage = quoted(claim.passage, 1300) if claim.passage else "All its contexts"
        rows.append([quoted(claim.id), quoted(claim.sentence, 300), passage])
    return Table(["Query", "Unsupported sentence", "Checked against"], rows)


def _describe_gate(gate: Gate) -> str:
    sentences = [_describe_limits(gate)]
    if gate.missing:
        sentences.append(f"{gate.missing:,} of {gate.n:,} queries are missing from the results.")
    if gate.weighted:
        mean = amount(gate.weighted.mean, gate.raw_units)
        low = amount(gate.weighted.low, gate.raw_units)
        high = amount(gate.weighted.high, gate.raw_units)
        covered = percent(1 - gate.weighted.unspoken_share)
        sentences.append(
            f"Weighted by the {covered} of traffic it covers, the score is {mean} ({low}–{high})."
        )
    return " ".join(sentences)


def _describe_limits(gate: Gate) -> str:
    limits = []
    if gate.min_score is not None:
        better = "less" if gate.lower_is_better else "more"
        limits.append(f"score {amount(gate.min_score, gate.raw_units)} or {better}")
    if gate.delta is not None:
        worsen = "rise" if gate.lower_is_better else "fall"
        limits.append(f"{worsen} by no more than {distance(gate.max_drop, gate.raw_units)}")
    if not limits:
        return "No limit applies."
    text = f"Each cluster must {' and '.join(limits)}."
    if gate.drop_rule == "noise-aware":
        text += " A breach that is within noise only warns."
    return text


def _clusters_table(gate: Gate, checks: Sequence[Check]) -> Table:
    """Each icon stands beside the figure that earned it, as a cluster can gain and still fail."""
    sign = -1 if gate.lower_is_better else 1
    failed = [cluster for cluster in gate.clusters if cluster.status is Status.FAIL]
    clusters = sorted(failed, key=lambda x: (sign * (x.delta or 0), sign * (x.score or 0)))
    clusters += [cluster for cluster in gate.clusters if cluster.status is not Status.FAIL]
    names = [quoted(cluster.name) for cluster in clusters]
    if gate.small_clusters:
        clusters.append(gate.small_clusters)
        names.append("Pool of small clusters")

    checks_by_subject = {
        (check.identity.kind, check.cluster or check.identity.part): check for check in checks
    }
    scores, changes, anchor_changes = [], [], []
    for cluster in clusters:
        # A cluster that holds every query has no checks apart from those of the whole set.
        subject = EVERYTHING if cluster.n == gate.n else cluster.name
        floor = checks_by_subject.get(("floor", subject))
        regression = checks_by_subject.get(("regression", subject))
        change = bare_movement(cluster.delta, gate.raw_units)
        anchor_change = bare_movement(cluster.anchor_delta, gate.raw_units)
        if regression and regression.against == "anchor":
            anchor_change = _with_icon(anchor_change, regression)
        else:
            change = _with_icon(change, regression)
        scores.append(_with_icon(amount(cluster.score, gate.raw_units, gate.min_score), floor))
        changes.append(change)
        anchor_changes.append(anchor_change)

    has_baseline = gate.delta is not None
    sizes = [_size_cell(cluster, gate) for cluster in clusters]
    columns = {"Cluster": names, "Queries": sizes, "Score": scores}
    if has_baseline:
        columns["Baseline"] = [amount(cluster.baseline, gate.raw_units) for cluster in clusters]
        columns["Change" if gate.raw_units else "Change, points"] = changes
    if any(cluster.anchor_delta != cluster.delta for cluster in gate.clusters):
        columns["Against the anchor"] = anchor_changes
    if has_baseline:
        columns["Interval"] = [_interval_cell(cluster, gate.raw_units) for cluster in clusters]
    if has_baseline and gate.drop_rule == "noise-aware":
        columns["Smallest drop seen"] = [
            bare_movement(cluster.detectable_drop, gate.raw_units).lstrip("+")
            for cluster in clusters
        ]
    return Table.from_columns(columns)


def _size_cell(cluster: Cluster, gate: Gate) -> str:
    size = f"{cluster.n:,}"
    if cluster.scored != cluster.n:
        size += f" ({cluster.scored:,} scored)"
    if cluster.status is not Status.SKIPPED:
        return size
    if gate.small_clusters and cluster.n:
        return f"{size}, in the pool"
    return f"{size}, too small to gate"


def _interval_cell(cluster: Cluster, raw_units: bool) -> str:
    if cluster.delta_low is None:
        return NOT_MEASURED
    low = bare_movement(cluster.delta_low, raw_units)
    high = bare_movement(cluster.delta_high, raw_units)
    return f"{low} to {high}"


def _with_icon(text: str, check: Check | None) -> str:
    return f"{text} {icon_of(check)}" if check else text


def _edits_list(title: str, notes: list[QueryNote]) -> Bullets:
    items = []
    for note in notes:
        item = id_and_query(note)
        if note.cluster:
            item += f" in {quoted(note.cluster, 60)}"
        if note.baseline is not None:
            item += f", which scored {figure(note.baseline)}"
        items.append(item)
    return Bullets(title, shortened(items, _MOST_EDITS))
