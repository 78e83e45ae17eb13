"""The tables of `compare`."""

from evaldrift.metrics import metric_named
from evaldrift.renderers.document import Section, Table, fold
from evaldrift.report import Comparison, System
from evaldrift.wording import NOT_MEASURED, amount, listed, movement, quoted


def systems_table(found: Comparison) -> Table:
    raw, leader = found.raw_units, found.systems[0]
    weighted = leader.weighted_mean is not None

    def moved(change: float | None) -> str:
        return movement(change, raw).removesuffix(" points")

    def row(system: System) -> list[str]:
        against = [NOT_MEASURED] * 2
        if lead := system.against_leader:
            interval = f" ({moved(lead.low)} to {moved(lead.high)})" * (lead.low is not None)
            against = [moved(lead.delta) + interval, f"{lead.wins} / {lead.losses} / {lead.ties}"]
        return [
            quoted(system.name) + " 🏆" * (system.name == found.winner),
            amount(system.mean, raw),
            *[amount(system.weighted_mean, raw)] * weighted,
            *(amount(mean, abs(mean or 0) > 1) for mean in system.other_means.values()),
            *against,
            listed(system.best_in, 3) or NOT_MEASURED,
        ]

    head = [
        "System",
        metric_named(found.metric).title,
        *["Weighted by traffic"] * weighted,
        *(metric_named(name).title for name in leader.other_means),
        f"Against the first{', points' * (not raw)} (95% interval)",
        "Wins / losses / ties",
        "Best in",
    ]
    return Table(head, list(map(row, found.systems)))


def comparison_sections(found: Comparison | None) -> list[Section]:
    if found is None:
        return []
    rows = [
        [
            quoted(cluster.name),
            f"{cluster.n:,}",
            *(amount(x, found.raw_units) for x in cluster.means),
        ]
        for cluster in found.clusters
    ]
    head = ["Cluster", "Queries", *(quoted(system.name) for system in found.systems)]
    return fold("By cluster", Table(head, rows), logged=True)
