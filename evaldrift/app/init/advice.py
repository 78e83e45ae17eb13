"""What `init` says: what it found before it writes, and what is left to do after."""

import shlex
from collections.abc import Sequence

from evaldrift.app.init.action_ref import PINNED
from evaldrift.app.init.floors import Floor
from evaldrift.app.init.plan import Plan
from evaldrift.app.init.texts import FAILS_WITH_A_TEST, SLACK_SECRET, STATE_BRANCH
from evaldrift.metrics import metric_named
from evaldrift.renderers.document import Bullets, Paragraph, Section, Table, section
from evaldrift.renderers.overview import inputs_table
from evaldrift.report import EVERYTHING, Check, Report, Status
from evaldrift.wording import NOT_MEASURED, amount, listed, quoted

_MOST_TROUBLES = 6
_NEEDS = {"floor": "results", "drift": "prod", "reranker": "prod"}


def findings(report: Report, floors: Sequence[Floor], plan: Plan) -> list[Section]:
    return [
        *section("How your files are read", *_readings(report, plan)),
        *section("Floors that today's system meets", *_floors(floors)),
        *section("With these files", *_outlook(report, floors, plan)),
    ]


def next_steps(plan: Plan, written: Sequence[str], branch: str) -> list[Section]:
    steps, notes = plan.steps, list(plan.notes)
    if not PINNED.fullmatch(steps.action):
        notes.append(
            f"{quoted(steps.action)} was not checked to exist. It can also be moved, so zizmor is "
            "told to allow it; a commit's SHA needs no such exception."
        )
    todo = []
    if steps.eval_command and not FAILS_WITH_A_TEST.search(steps.eval_command):
        notes.append("The job fails if the eval command does, so let it exit 0 on low scores.")
    if steps.eval_command or steps.prod_command:
        todo.append("In the workflow, install what your commands need, where its comment says.")
    todo.append(
        f"Run {quoted(shlex.join(['git', 'add', *written, *plan.to_commit]), 1000)}, and merge it "
        f"to {quoted(branch)}. That push begins the {'baseline' if plan.gates else 'history'}, on "
        f"a branch called `{STATE_BRANCH}`."
    )
    if plan.gates:
        todo.append("Make `pull-request` a required check, so that a regression cannot be merged.")
    secrets = plan.secrets | {SLACK_SECRET: "Optional: a Slack webhook for Sundays and releases"}
    return [
        *section(f"Wrote {listed(written)}", Bullets("Notes", notes), Bullets("Next", todo)),
        *section(
            "Secrets to add, with `gh secret set NAME` or in the repository's settings",
            Table(["Name", "Holds"], list(secrets.items())),
        ),
    ]


def _readings(report: Report, plan: Plan) -> list[Bullets]:
    """A list for each input, since the report's table is too wide for a terminal."""
    table = inputs_table(report.inputs)
    return [
        Bullets(
            f"{name}: {quoted(plan.config[name]) if name in plan.config else 'as given'}",
            [
                f"{title}: {fact}"
                for title, fact in zip(table.head[1:], facts, strict=True)
                if fact not in ("", "none", "0%", NOT_MEASURED)
            ],
        )
        for name, *facts in table.rows
    ]


def _floors(floors: Sequence[Floor]) -> list[Table | Paragraph]:
    if not floors:
        return []
    rows = [
        [
            metric_named(floor.metric).title,
            _figure(floor.mean),
            NOT_MEASURED
            if floor.weakest == EVERYTHING
            else f"{_figure(floor.weakest_mean)} in {quoted(floor.weakest, 40)}",
            f"{'≤' if floor.is_ceiling else '≥'} {floor.text}",
        ]
        for floor in floors
    ]
    return [
        Table(["Metric", "Today", "Weakest cluster", "Limit"], rows),
        Paragraph(
            "They come from today's scores, with room for noise, and do not say that those are "
            "good. Tighten `min-score` as the system improves."
        ),
    ]


def _outlook(report: Report, floors: Sequence[Floor], plan: Plan) -> list[Paragraph | Bullets]:
    proposed, drift = {floor.metric for floor in floors}, report.drift
    # No baseline exists yet, and the proposed floors replace those that this run was held to.
    checks = [
        check
        for check in report.checks
        if check.group != "regression"
        and not (check.identity.kind == "floor" and check.identity.metric in proposed)
    ]
    said = [
        "A pull request is blocked only by a regression."
        if plan.gates
        else "Without `results` there is no release gate, and no pull request is blocked."
    ]
    read = {note.setting for note in report.inputs}
    commands = {"results": plan.steps.eval_command, "prod": plan.steps.prod_command}
    awaited = [name for name, command in commands.items() if command and name not in read]
    if awaited:
        paths = listed(plan.config[name] for name in awaited)
        said.append(f"Your command has not written {paths} yet, so that was not tried.")
        checks = [check for check in checks if _NEEDS.get(check.group) not in awaited]
    if plan.gates and not report.gates and "min-score" not in plan.config:
        said.append("No floor could be proposed, so 0.70 applies until you set `min-score`.")
    if drift and drift.verdict != "unknown":
        said.append(f"Against production, the eval set is {drift.verdict.capitalize()}.")
    if "prod" not in plan.config | plan.from_secrets:
        said.append("Without `prod`, nothing checks that the eval set still represents production.")
    titles = {
        Status.FAIL: "These would fail a Sunday run and stop a release",
        Status.UNKNOWN: "These could not be judged. In the workflow, that stops a release",
        Status.WARN: "These would warn",
    }
    troubles = {title: _told([c for c in checks if c.status is s]) for s, title in titles.items()}
    if not awaited and not any(check.status in (Status.FAIL, Status.UNKNOWN) for check in checks):
        said.append("A Sunday run and a release would pass.")
    return [Paragraph(" ".join(said)), *(Bullets(*item) for item in troubles.items())]


def _told(checks: Sequence[Check]) -> list[str]:
    told = list(dict.fromkeys(f"{check.detail} {check.next_step or ''}" for check in checks))
    left_out = len(told) - _MOST_TROUBLES
    return told[:_MOST_TROUBLES] + [f"… and {left_out} more: see `evaldrift run`."] * (left_out > 0)


def _figure(value: float) -> str:
    return amount(value, raw_units=not 0.01 <= value < 10)
