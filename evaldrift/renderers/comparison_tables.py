"""The tables of `evaldrift compare`: one row for each system, and one for each cluster."""

from evaldrift.metrics import metric_named
from evaldrift.renderers.document import Section, Table, fold
from evaldrift.report import Comparison, Lead, System
from evaldrift.wording import NOT_MEASURED, amount, bare_movement, listed, quoted


def systems_table(comparison: Comparison) -> Table:
    leader = comparison.systems[0]
    is_weighted = leader.weighted_mean is not None
    unit = "" if comparison.raw_units else ", points"

    head = ["System", metric_named(comparison.metric).title]
    if is_weighted:
        head.append("Weighted by traffic")
    head += [metric_named(name).title for name in leader.other_means]
    head += [f"Against the first{unit} (95% interval)", "Wins / losses / ties", "Best in"]
    rows = [_system_row(system, comparison, is_weighted) for system in comparison.systems]
    return Table(head, rows)


def comparison_sections(comparison: Comparison | None) -> list[Section]:
    if comparison is None:
        return []
    head = ["Cluster", "Queries", *(quoted(system.name) for system in comparison.systems)]
    rows = []
    for cluster in comparison.clusters:
        means = [amount(mean, comparison.raw_units) for mean in cluster.means]
        rows.append([quoted(cluster.name), f"{cluster.n:,}", *means])
    return fold("By cluster", Table(head, rows), logged=True)


def _system_row(system: System, comparison: Comparison, is_weighted: bool) -> list[str]:
    name = quoted(system.name)
    if system.name == comparison.winner:
        name += " 🏆"
    row = [name, amount(system.mean, comparison.raw_units)]
    if is_weighted:
        row.append(amount(system.weighted_mean, comparison.raw_units))
    row += [amount(mean, raw_units=abs(mean or 0) > 1) for mean in system.other_means.values()]
    row += _lead_cells(system.against_leader, comparison.raw_units)
    row.append(listed(system.best_in, 3) or NOT_MEASURED)
    return row


def _lead_cells(lead: Lead | None, raw_units: bool) -> list[str]:
    if lead is None:
        return [NOT_MEASURED, NOT_MEASURED]
    gap = bare_movement(lead.delta, raw_units)
    if lead.low is not None:
        gap += f" ({bare_movement(lead.low, raw_units)} to {bare_movement(lead.high, raw_units)})"
    return [gap, f"{lead.wins} / {lead.losses} / {lead.ties}"]
