"""Publish the audit's findings, and warn when they put the eval score in doubt."""

from collections import Counter
from collections.abc import Sequence

from evaldrift.curation.audit import Fault, Finding
from evaldrift.drift.checks import AUDIT
from evaldrift.report import AuditFinding, Check, Identity, Status
from evaldrift.wording import counted, percent, queries

_WORTH_A_WARNING = 0.05  # of the eval set; a contradiction always is


def publish_findings(findings: Sequence[Finding], ids: Sequence[str]) -> list[AuditFinding]:
    """Equal queries stay in their groups. Other rows are listed together, by their cause."""
    published = []
    by_cause: dict[tuple[Fault, str], AuditFinding] = {}
    for finding in findings:
        own_ids = [ids[row] for row in finding.rows]
        cause = finding.fault, finding.why
        if len(own_ids) == 1 and cause in by_cause:
            by_cause[cause].ids.extend(own_ids)
        else:
            by_cause[cause] = AuditFinding(finding.fault.value, own_ids, finding.why)
            published.append(by_cause[cause])
    return published


def check_audit(findings: Sequence[Finding], eval_n: int, label: str | None) -> list[Check]:
    """`label` is the command that opens the page, if it can run on these inputs."""
    counts: Counter[Fault] = Counter()
    at_fault: set[int] = set()
    for finding in findings:
        rows = finding.rows[1:] or finding.rows  # Of equal queries, one may stay.
        counts[finding.fault] += len(rows)
        at_fault.update(rows)
    share = len(at_fault) / eval_n
    if share < _WORTH_A_WARNING and not counts[Fault.CONTRADICTION]:
        return []
    *others, last = (_describe(fault, count) for fault, count in counts.items())
    found = f"{', '.join(others)} and {last}" if others else last
    step = "Mend or remove the eval queries that are listed under Audit."
    if label:
        step = f"{label} opens a page for mending the eval set."
    return [
        Check(
            Identity("drift", AUDIT),
            "Audit of the eval set",
            Status.WARN,
            f"The eval set has {found}.",
            share,
            value_text=f"{queries(len(at_fault))} ({percent(share)})",
            next_step=step,
            headline=f"the eval set has {found}",
        )
    ]


def _describe(fault: Fault, count: int) -> str:
    if fault is Fault.UNSCORABLE:
        return f"{queries(count)} that cannot be scored"
    if fault is Fault.RETIRED:
        return f"{queries(count)} unlike any traffic"
    return counted(count, fault.value)
