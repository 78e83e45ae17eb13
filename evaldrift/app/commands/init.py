"""`evaldrift init`: write the config and one workflow for this repository."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from evaldrift.app.config import setting_name
from evaldrift.app.init import advice, texts
from evaldrift.app.init.action_ref import able_to_run
from evaldrift.app.init.asking import Asker
from evaldrift.app.init.floors import Floor, propose_floor
from evaldrift.app.init.interview import choose_inputs, choose_steps, names_in
from evaldrift.app.init.plan import Plan, Steps, make_plan
from evaldrift.app.init.repository import Repository
from evaldrift.app.init.trial import try_out
from evaldrift.app.pipeline import Judged
from evaldrift.app.screening import screened
from evaldrift.app.settings import Settings, parse_settings, taken_by_init
from evaldrift.errors import InputError
from evaldrift.gate.choices import EVERY_METRIC, GateOptions
from evaldrift.renderers.escaping import log_text
from evaldrift.renderers.terminal import print_sections
from evaldrift.wording import listed, quoted

CONFIG, WORKFLOW = ".evaldrift/config.yml", ".github/workflows/evaldrift.yml"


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
    _check_place(repository)
    asker = Asker(sys.stdin.isatty() and sys.stdout.isatty() and not env.get("CI"))
    chosen = choose_inputs(typed, settings, asker)
    given = Steps(action, eval_command.strip(), prod_command.strip(), names_in(secrets))
    steps = choose_steps(given, chosen, repository, asker)
    steps = replace(steps, action=able_to_run(steps.action, settings.model))
    settings, plan, judged = _try_until_read(chosen, steps, repository, asker, env)

    floors, branch = _floors(judged, settings), repository.default_branch
    print_sections(advice.findings(judged.report, floors, plan))
    files = {
        CONFIG: texts.config_text(plan.config, floors, settings.min_score or {}),
        WORKFLOW: texts.workflow_text(plan, branch, repository.release_tags),
    }
    if asker.ask(f"Write {listed(files)}?", "yes").lower() not in ("y", "yes"):
        raise InputError("Stopped. Nothing was written.")
    _write(files)
    print_sections(advice.next_steps(plan, list(files), branch))
    return 0


def _check_place(repository: Repository) -> None:
    if repository.top != repository.folder.resolve():
        raise InputError(f"Run it in the repository's top folder, {quoted(str(repository.top))}.")
    if present := [path for path in (CONFIG, WORKFLOW) if os.path.lexists(path)]:
        raise InputError(
            f"`init` overwrites nothing, and this repository has {listed(present)}. Edit what is "
            "there, or move it away to start again."
        )


def _try_until_read(
    chosen: dict[str, str],
    steps: Steps,
    repository: Repository,
    asker: Asker,
    env: Mapping[str, str],
) -> tuple[Settings, Plan, Judged]:
    """Most faults name the setting that mends them, so a terminal can give it and go on."""
    answer = ""
    while True:
        try:
            if answer:
                key, _, text = answer.partition(":")
                if not taken_by_init(name := setting_name(key)):
                    raise InputError(f"`init` does not take `{name}`.")
                chosen = chosen | {name: text.strip()}
            settings = screened(parse_settings(chosen))
            settings.raise_fault()
            plan = make_plan(chosen, settings, steps, repository)
            return settings, plan, try_out(settings, steps, env)
        except InputError as error:
            if not asker.in_terminal:
                raise InputError(f"{error} Nothing was written.") from None
            print(log_text(str(error)))
        if not (answer := asker.ask("Give a setting, as `name: value`, or Enter to stop.")):
            raise InputError("Stopped. Nothing was written.")


def _floors(judged: Judged, settings: Settings) -> list[Floor]:
    """For the metrics that the user gave no floor."""
    own, options = settings.min_score or {}, settings.options(GateOptions)
    return [
        propose_floor(gate, judged.score_rows, options)
        for gate in judged.report.gates
        if gate.scored and not own.keys() & {gate.metric, EVERY_METRIC}
    ]


def _write(files: Mapping[str, str]) -> None:
    for path in map(Path, files):
        path.parent.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with Path(name).open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
