"""What `init` prints: what it found before it writes, and what is left to do afterwards."""

import shlex
from collections.abc import Sequence

from evaldrift.app.init.action_ref import PINNED, Pin
from evaldrift.app.init.floors import Floor
from evaldrift.app.init.plan import Plan
from evaldrift.app.init.repository import Remote
from evaldrift.app.init.templates import FAILS_WITH_A_TEST, SLACK_SECRET, STATE_BRANCH
from evaldrift.metrics import metric_named
from evaldrift.renderers.document import Bullets, Paragraph, Section, Table, section
from evaldrift.renderers.summary import inputs_table
from evaldrift.report import EVERYTHING, Check, Report, Status
from evaldrift.wording import NOT_MEASURED, amount, listed, quoted

_MAX_CHECKS_LISTED = 6
_INPUT_OF_GROUP = {"floor": "results", "drift": "prod", "reranker": "prod"}


def findings(report: Report, floors: Sequence[Floor], plan: Plan) -> list[Section]:
    return [
        *section("How your files are read", *_input_facts(report, plan)),
        *section("Floors that today's system meets", *_floors_table(floors)),
        *section("With these files", *_outlook(report, floors, plan)),
    ]


def next_steps(
    plan: Plan, pin: Pin, written: Sequence[str], branch: str, own: Remote | None
) -> list[Section]:
    steps, notes = plan.steps, [*plan.notes, pin.note]
    if not PINNED.fullmatch(pin.ref):
        notes.append(
            f"{quoted(pin.ref)} was not checked to exist. It can also be moved, so zizmor is "
            "told to allow it; a commit's SHA needs no such exception."
        )
    todo = []
    home = "/".join(pin.ref.partition("@")[0].split("/")[:2])
    if own is None or own.name.lower() != home.lower():
        todo.append(
            f"If {quoted(home)} is private, share it under its Settings → Actions → General → "
            "Access, or no job can fetch the action. Only its owner's private repositories can "
            "then use it."
        )
    if steps.eval_command and not FAILS_WITH_A_TEST.search(steps.eval_command):
        notes.append("The job fails if the eval command does, so let it exit 0 on low scores.")
    if not plan.has_gate and "eval" not in plan.config | plan.from_secrets:
        todo.append(
            "Run `evaldrift label`, which makes a first eval set from the log and names it in the "
            "config. Commit that file too."
        )
    if steps.eval_command or steps.prod_command:
        todo.append("In the workflow, install what your commands need, where its comment says.")
    git_add = shlex.join(["git", "add", *written, *plan.to_commit])
    begins = "baseline" if plan.has_gate else "history"
    todo.append(
        f"Run {quoted(git_add, 1000)}, and merge it to {quoted(branch)}. That push begins the "
        f"{begins}, on a branch called `{STATE_BRANCH}`."
    )
    if plan.has_gate:
        todo.append(
            "Make `pull-request` a required check, so that a regression cannot be merged. A red "
            "one prints the lines that would accept it."
        )
    secrets = plan.secrets | {SLACK_SECRET: "Optional: a Slack webhook for Sundays and releases"}
    return [
        *section(f"Wrote {listed(written)}", Bullets("Notes", notes), Bullets("Next", todo)),
        *section(
            "Secrets to add, with `gh secret set NAME` or in the repository's settings",
            Table(["Name", "Holds"], list(secrets.items())),
        ),
    ]


def _input_facts(report: Report, plan: Plan) -> list[Bullets]:
    """Return a list for each input, since the report's table is too wide for a terminal."""
    table = inputs_table(report.inputs)
    lists = []
    for name, *facts in table.rows:
        source = quoted(plan.config[name]) if name in plan.config else "as given"
        items = [
            f"{title}: {fact}"
            for title, fact in zip(table.head[1:], facts, strict=True)
            if fact not in ("", "none", "0%", NOT_MEASURED)
        ]
        lists.append(Bullets(f"{name}: {source}", items))
    return lists


def _floors_table(floors: Sequence[Floor]) -> list[Table | Paragraph]:
    if not floors:
        return []
    rows = []
    for floor in floors:
        weakest = NOT_MEASURED
        if floor.weakest != EVERYTHING:
            weakest = f"{_figure(floor.weakest_mean)} in {quoted(floor.weakest, 40)}"
        sign = "≤" if floor.is_ceiling else "≥"
        title = metric_named(floor.metric).title
        rows.append([title, _figure(floor.mean), weakest, f"{sign} {floor.text}"])
    return [
        Table(["Metric", "Today", "Weakest cluster", "Limit"], rows),
        Paragraph(
            "They come from today's scores, with room for noise, and do not say that those are "
            "good. Tighten `min-score` as the system improves."
        ),
    ]


def _outlook(report: Report, floors: Sequence[Floor], plan: Plan) -> list[Paragraph | Bullets]:
    """Say what the workflow would do with today's files."""
    proposed = {floor.metric for floor in floors}
    drift = report.drift
    # No baseline exists yet, and the proposed floors replace those that this run was held to.
    checks = [
        check
        for check in report.checks
        if check.group != "regression"
        and not (check.identity.kind == "floor" and check.identity.metric in proposed)
    ]
    if plan.has_gate:
        sentences = ["A pull request is blocked only by a regression."]
    else:
        sentences = ["Without `results` there is no release gate, and no pull request is blocked."]
    read = {note.setting for note in report.inputs}
    unwritten = [
        name
        for name in ("results", "prod")
        if plan.steps.command_that_writes(name) and name not in read
    ]
    if unwritten:
        paths = listed(plan.config[name] for name in unwritten)
        sentences.append(f"Your command has not written {paths} yet, so that was not tried.")
        checks = [check for check in checks if _INPUT_OF_GROUP.get(check.group) not in unwritten]
    if plan.has_gate and not report.gates and "min-score" not in plan.config:
        sentences.append("No floor could be proposed, so 0.70 applies until you set `min-score`.")
    if drift and drift.verdict != "unknown":
        sentences.append(f"Against production, the eval set is {drift.verdict.capitalize()}.")
    if "prod" not in plan.config | plan.from_secrets:
        sentences.append(
            "Without `prod`, nothing checks that the eval set still represents production."
        )
    titles = {
        Status.FAIL: "These would fail a Sunday run and stop a release",
        Status.UNKNOWN: "These could not be judged. In the workflow, that stops a release",
        Status.WARN: "These would warn",
    }
    if not unwritten and not any(check.status in (Status.FAIL, Status.UNKNOWN) for check in checks):
        sentences.append("A Sunday run and a release would pass.")
    blocks: list[Paragraph | Bullets] = [Paragraph(" ".join(sentences))]
    for status, title in titles.items():
        with_status = [check for check in checks if check.status is status]
        blocks.append(Bullets(title, _check_lines(with_status)))
    return blocks


def _check_lines(checks: Sequence[Check]) -> list[str]:
    lines = list(dict.fromkeys(f"{check.detail} {check.next_step or ''}" for check in checks))
    left_out = len(lines) - _MAX_CHECKS_LISTED
    if left_out <= 0:
        return lines
    return [*lines[:_MAX_CHECKS_LISTED], f"… and {left_out} more: see `evaldrift run`."]


def _figure(value: float) -> str:
    return amount(value, raw_units=not 0.01 <= value < 10)
