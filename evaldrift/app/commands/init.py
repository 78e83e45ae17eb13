"""`evaldrift init`: write the config and one workflow for this repository."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from evaldrift.app.init import advice, templates
from evaldrift.app.init.action_ref import choose_pin
from evaldrift.app.init.bad_answer import blaming
from evaldrift.app.init.floors import Floor, propose_floor
from evaldrift.app.init.plan import Plan, Steps, make_plan
from evaldrift.app.init.questions import Asker, Interview, Stopped
from evaldrift.app.init.repository import Repository
from evaldrift.app.loading import fetch
from evaldrift.app.misplaced_urls import refuse_misplaced_urls
from evaldrift.app.pipeline import Judged, judge
from evaldrift.app.recording import recall_state
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings, parse_settings
from evaldrift.errors import InputError
from evaldrift.gate.options import EVERY_METRIC, GateOptions
from evaldrift.policy import GATE_GROUPS
from evaldrift.renderers.escaping import log_text
from evaldrift.renderers.terminal import print_sections, progress_bar
from evaldrift.report import Status
from evaldrift.sources import is_remote
from evaldrift.wording import listed, quoted

CONFIG = ".evaldrift/config.yml"
WORKFLOW = ".github/workflows/evaldrift.yml"
GITIGNORE = ".gitignore"


def main(
    settings: Settings,
    env: Mapping[str, str],
    *,
    typed: Mapping[str, str],
    action: str,
    eval_command: str,
    prod_command: str,
    secrets: str,
) -> int:
    """`typed` is the text of the settings that were given, which is what the config will hold."""
    settings.raise_fault()
    repository = Repository(Path.cwd())
    _check_folder(repository)
    asker = Asker(sys.stdin.isatty() and sys.stdout.isatty() and not env.get("CI"))
    steps = {
        "action": action,
        "eval-command": eval_command,
        "prod-command": prod_command,
        "secrets": secrets,
    }
    flags = dict(typed) | {name: text.strip() for name, text in steps.items() if text.strip()}
    interview = Interview(flags, settings, repository, asker)
    settings, plan, judged = _try_until_valid(interview, repository, asker, env)
    pin = choose_pin(plan.steps.action, settings.model, plan.steps.installation)

    if any(gate.drop_rule == "fixed" for gate in judged.report.gates):
        _offer_drop_rule(plan, asker)
    floors = _propose_floors(judged, settings)
    branch = repository.default_branch
    print_sections(advice.findings(judged.report, floors, plan))
    files = {
        CONFIG: templates.config_text(
            plan.config, judged.report.gates, floors, settings.min_score or {}
        ),
        WORKFLOW: templates.workflow_text(plan, pin, branch, repository.release_tags),
    }
    if asker.pick(f"Write {listed(files)}?", ("yes", "no")) == "no":
        raise Stopped
    _write(files)
    written = list(files)
    if _ignore_customers_text(plan, repository):
        written.append(GITIGNORE)
    print_sections(advice.next_steps(plan, pin, written, branch, repository.origin))
    return 0


def _check_folder(repository: Repository) -> None:
    if repository.top != repository.folder.resolve():
        raise InputError(f"Run it in the repository's top folder, {quoted(str(repository.top))}.")
    present = [
        path
        for path in (CONFIG, CONFIG.replace(".yml", ".yaml"), WORKFLOW)
        if os.path.lexists(path)
    ]
    if present:
        raise InputError(
            f"`init` overwrites nothing, and this repository has {listed(present)}. Edit what is "
            "there, or move it away to start again."
        )


def _try_until_valid(
    interview: Interview, repository: Repository, asker: Asker, env: Mapping[str, str]
) -> tuple[Settings, Plan, Judged]:
    """Ask, plan and try a run. After an error, a user in a terminal can mend it and retry."""
    while True:
        try:
            chosen = interview.inputs()
            steps = interview.steps(chosen)
            settings = refuse_misplaced_urls(parse_settings(chosen))
            settings.raise_fault()
            plan = make_plan(chosen, settings, steps, repository)
            return settings, plan, _trial_run(settings, steps, env)
        except Stopped:
            raise
        except InputError as error:
            if not asker.in_terminal:
                raise InputError(f"{error} Nothing was written.") from None
            print(log_text(str(error)))
            interview.recover(error)


def _trial_run(settings: Settings, steps: Steps, env: Mapping[str, str]) -> Judged:
    """Judge today's files, writing and sending nothing. Raise what would stop the first real run.

    An input that the workflow will download or write may be missing here. Any other must exist.
    """
    with (
        progress_bar() as progress,
        open_session(settings, env, out=None, progress=progress) as session,
    ):
        for name in ("eval", "results", "qrels", "prod"):
            spec = settings.value(name)
            if spec and not is_remote(spec) and not steps.command_that_writes(name):
                with blaming(name):
                    fetch(session, name)
        judged = judge(session, recall_state(session))
    if judged.report.gates:
        for check in judged.report.checks:
            if check.group in GATE_GROUPS and check.essential and check.status is Status.UNKNOWN:
                raise InputError(f"{check.detail} {check.next_step or ''}".strip())
    return judged


def _offer_drop_rule(plan: Plan, asker: Asker) -> None:
    if "drop-rule" in plan.config:
        return
    choice = (
        "A fall of one point in any cluster blocks a pull request (`fixed`), and harmless changes "
        "to retrieval often do that. With `noise-aware`, only a fall beyond chance blocks."
    )
    if not asker.in_terminal:
        plan.notes.append(f"{choice} To choose it, add `drop-rule: noise-aware` to the config.")
        return
    answer = asker.pick(f"{choice} Which rule?", ("fixed", "noise-aware"))
    if answer == "noise-aware":
        plan.config["drop-rule"] = answer


def _propose_floors(judged: Judged, settings: Settings) -> list[Floor]:
    """Propose a floor for each scored metric that the user gave none."""
    own_floors = settings.min_score or {}
    options = settings.options(GateOptions)
    return [
        propose_floor(gate, judged.score_rows, options)
        for gate in judged.report.gates
        if gate.scored and gate.metric not in own_floors and EVERY_METRIC not in own_floors
    ]


def _write(files: Mapping[str, str]) -> None:
    for path in map(Path, files):
        path.parent.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with Path(name).open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)


def _ignore_customers_text(plan: Plan, repository: Repository) -> bool:
    """Add what may hold customers' text to .gitignore. Return whether that file changed."""
    # Each pattern, and a path that git would ignore if an equal pattern were there already.
    patterns = {"evaldrift-report/": "evaldrift-report/summary.md", "to-label*": "to-label.jsonl"}
    if (log := plan.config.get("prod")) and not is_remote(log) and not repository.tracks(log):
        patterns[f"/{log}"] = log
    missing = [pattern for pattern, path in patterns.items() if not repository.ignores(path)]
    if missing:
        lines = ["", "# These may hold what customers typed.", *missing, ""]
        with Path(GITIGNORE).open("a", encoding="utf-8", newline="\n") as file:
            file.write("\n".join(lines if file.tell() else lines[1:]))
    return bool(missing)
