"""What a visitor to the data branch sees: a README with each eval set's trend, and a badge."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from evaldrift.renderers.document import Table
from evaldrift.renderers.escaping import markdown_text
from evaldrift.renderers.markdown import markdown_table
from evaldrift.renderers.svg import svg_file, svg_text
from evaldrift.renderers.trend import History, Run, could_not_judge, run_cells, trend_image
from evaldrift.report import Status
from evaldrift.wording import NOT_MEASURED, percent, quoted

_RUNS_IN_TABLE = 15
_RUNS_IN_CHART = 400
# An eval set leaves the badge once others have run on this many days without it.
_DAYS_UNTIL_RETIRED = 14

_WORDS = {
    Status.PASS: "passing",
    Status.WARN: "warning",
    Status.UNKNOWN: "unknown",
    Status.FAIL: "failing",
}
_COLOURS = {
    Status.PASS: "#1a7f37",
    Status.WARN: "#9a6700",
    Status.UNKNOWN: "#6e7781",
    Status.FAIL: "#cf222e",
}
_BADGE_HEIGHT = 20
_BADGE_NAME_WIDTH = 42


@dataclass(frozen=True)
class _Badge:
    status: Status
    verdict: str | None


def render_branch_page(
    histories: Mapping[str, History], name: str, branch: str, repository_url: str
) -> dict[str, str]:
    """Return the path and text of each file that changes when the eval set `name` has a run."""
    badge_url = f"{repository_url}/raw/{quote(branch)}/badge.svg"
    branch_url = f"{repository_url}/tree/{quote(branch)}"
    parts = [
        "# Evals\n\n![evals](badge.svg)",
        *(_eval_set_section(eval_set, history) for eval_set, history in histories.items()),
        f"## The badge\n\n```markdown\n[![evals]({badge_url})]({branch_url})\n```",
        "evaldrift rewrites this page with every run. Keep the branch: `state.json` holds the "
        "baselines, `history.jsonl` the latest runs, and `history/` any older ones.",
    ]
    badges = [_badge_of(history) for history in _still_in_use(list(histories.values()))]
    worst_badge = max(badges, key=lambda badge: badge.status.severity)
    return {
        "README.md": "\n\n".join(parts) + "\n",
        "badge.svg": _badge_image(worst_badge),
        _chart_path(name): trend_image(histories[name][-_RUNS_IN_CHART:]),
    }


def _eval_set_section(name: str, history: History) -> str:
    head = ["Date", "Event", "Commit", "Score", "Eval set", "Uncovered traffic", "Result"]
    rows = [_table_row(run) for run in reversed(history[-_RUNS_IN_TABLE:])]
    table = markdown_table(Table(head, rows))
    return f"## {markdown_text(quoted(name))}\n\n![The trend]({_chart_path(name)})\n\n{table}"


def _table_row(run: Run) -> list[str]:
    cells = run_cells(run)
    commit = quoted(str(run["sha"])[:7]) if run.get("sha") else NOT_MEASURED
    uncovered = percent(run.get("uncovered"))
    result = _WORDS[_status_of(run)]
    return [cells.date, cells.event, commit, cells.score, cells.verdict, uncovered, result]


def _chart_path(name: str) -> str:
    return f"trends/{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}.svg"


def _status_of(run: Run) -> Status:
    if could_not_judge(run) or run.get("status") not in (Status.PASS, Status.WARN, Status.FAIL):
        return Status.UNKNOWN
    return Status(run["status"])


def _still_in_use(histories: list[History]) -> list[History]:
    """Leave out eval sets that no longer run, or a renamed one would stay on the badge for ever."""
    days = sorted({str(run.get("date")) for history in histories for run in history})
    since = days[-_DAYS_UNTIL_RETIRED:][0]
    return [history for history in histories if str(history[-1].get("date")) >= since]


def _badge_of(history: History) -> _Badge:
    """Combine the latest run's status with the latest verdict, which may be an earlier run's."""
    verdicts = [run["verdict"] for run in history if run.get("verdict") not in (None, "unknown")]
    verdict = str(verdicts[-1]) if verdicts else None
    status = _status_of(history[-1])
    # A push that passes the gate does not make a Stale eval set any fresher.
    if status is Status.PASS and verdict in ("stale", "rotting"):
        status = Status.WARN
    return _Badge(status, verdict)


def _badge_image(badge: _Badge) -> str:
    message = _WORDS[badge.status]
    if badge.verdict:
        message += f", {badge.verdict}"
    message_width = 12 + round(6.5 * len(message))
    elements = [
        f'<rect width="{_BADGE_NAME_WIDTH}" height="{_BADGE_HEIGHT}" fill="#555"/>',
        f'<rect x="{_BADGE_NAME_WIDTH}" width="{message_width}" height="{_BADGE_HEIGHT}" '
        f'fill="{_COLOURS[badge.status]}"/>',
        _badge_text(_BADGE_NAME_WIDTH // 2, "evals"),
        _badge_text(_BADGE_NAME_WIDTH + message_width / 2, message),
    ]
    width = _BADGE_NAME_WIDTH + message_width
    return svg_file(elements, width, _BADGE_HEIGHT, f"evals: {message}")


def _badge_text(centre: float, text: str) -> str:
    return f'<text x="{centre}" y="14" text-anchor="middle" fill="#fff">{svg_text(text)}</text>'
