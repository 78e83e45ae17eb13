"""Deciding whether each setting goes into the config file or comes from a secret.

The runner must be able to find every input, and no committed file may hold a secret.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evaldrift.app.config import URL_WITH_CREDENTIALS, checked_entry
from evaldrift.app.init.action_ref import Installation
from evaldrift.app.init.bad_answer import BadAnswer, blaming
from evaldrift.app.init.repository import Repository
from evaldrift.app.settings import DECLARED, Settings
from evaldrift.errors import InputError
from evaldrift.sources import is_artifact, is_remote, is_url
from evaldrift.sources.path_or_url import may_be_url
from evaldrift.text.credentials import mask_credentials
from evaldrift.wording import quoted

_MAY_BE_FILES = ("model", "intents", "scope")
_VARIABLE = re.compile(r"\$\{?\w+\}?")


@dataclass(frozen=True)
class Steps:
    """What the workflow needs besides settings."""

    action: str
    eval_command: str = ""
    prod_command: str = ""
    secrets: tuple[str, ...] = ()  # These are the names of the secrets that the commands read.
    installation: Installation | None = None  # It is None if the user named the action.

    def command_that_writes(self, setting: str) -> str:
        """Return the user's command that writes this input, or an empty string."""
        return {"results": self.eval_command, "prod": self.prod_command}.get(setting, "")


@dataclass
class Plan:
    """Everything that goes into the two files, and what to tell the user about them."""

    steps: Steps
    config: dict[str, str] = field(default_factory=dict)
    from_secrets: dict[str, str] = field(default_factory=dict)  # It maps a setting to its secret.
    secrets: dict[str, str] = field(default_factory=dict)  # It says what each secret holds.
    to_commit: list[str] = field(default_factory=list)
    folders_to_create: list[str] = field(default_factory=list)  # The commands write into these.
    # The checkout may bring an old copy of the results, which must go before the evals run.
    results_to_delete: str | None = None
    reads_artifacts: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def has_gate(self) -> bool:
        return "results" in self.config

    def take_from_secret(self, setting: str, secret: str, holds: str) -> None:
        self.from_secrets[setting] = secret
        self.secrets[secret] = holds


def make_plan(
    chosen: Mapping[str, str], settings: Settings, steps: Steps, repository: Repository
) -> Plan:
    _check_steps(steps, chosen)
    plan = Plan(steps, secrets=dict.fromkeys(steps.secrets, "Read by your commands"))
    for name in DECLARED:
        # The cache's folder belongs to this machine, and not to the runner.
        if name not in chosen or DECLARED[name].secret or name == "cache":
            continue
        if DECLARED[name].is_source or (name in _MAY_BE_FILES and _exists(chosen[name])):
            with blaming(name):
                _place_input(plan, name, chosen[name].strip(), repository)
        else:
            plan.config[name] = checked_entry(name, chosen[name])[1]
    if settings.auth_header and plan.from_secrets:
        plan.take_from_secret("auth-header", "AUTH_HEADER", "The header that the URL needs")
    if settings.judge == "claude" or settings.claude_labels:
        plan.take_from_secret("anthropic-api-key", "ANTHROPIC_API_KEY", "The key for Claude")
    needs_secret = {"eval", "qrels"} & plan.from_secrets.keys() or settings.judge == "claude"
    if plan.has_gate and (needs_secret or steps.secrets):
        plan.notes.append(
            "Forks get no secrets. If scoring needs one, their pull requests stay red until a "
            "member pushes the change to a branch."
        )
    if plan.secrets:
        plan.notes.append(
            "Dependabot's pull requests read a separate store of secrets. Add each one that they "
            "need there too, with `gh secret set NAME --app dependabot`. The updated dependency "
            "can then read it."
        )
    return plan


def _place_input(plan: Plan, name: str, spec: str, repository: Repository) -> None:
    command = plan.steps.command_that_writes(name)
    if is_remote(spec) and (name == "results" or command):
        flag = "--prod-command" if name == "prod" else "--eval-command"
        raise InputError(
            f"`{name}` must be the path that `{flag}` "
            "writes. Results from elsewhere would not be those of the pull request's code."
        )
    if is_url(spec):  # Any part of a URL may be a token, so the whole of it is a secret.
        secret = "PROD_SAMPLE_URL" if name == "prod" else f"{name.upper()}_URL"
        plan.take_from_secret(name, secret, f"The URL that you gave as `{name}`")
    elif is_artifact(spec):
        plan.config[name] = checked_entry(name, spec)[1]
        plan.reads_artifacts = True
    elif may_be_url(spec):
        raise InputError(f"`{name}` must be a path, an https:// URL or artifact:NAME.")
    elif name == "prod" and not command:
        _place_production_log(plan, repository.relative_path(spec), repository)
    else:
        _place_file(plan, name, repository.relative_path(spec), bool(command), repository)


def _place_production_log(plan: Plan, path: str | None, repository: Repository) -> None:
    if path:
        plan.config["prod"] = path
    if path and repository.tracks(path):
        plan.notes.append(
            f"{quoted(path)} is committed, so drift is judged on that copy until you replace it. "
            "`--prod URL` or `--prod-command` would follow production."
        )
        return
    plan.take_from_secret("prod", "PROD_SAMPLE_URL", "An https URL of a recent production sample")
    plan.notes.append(
        "The production sample holds what customers typed, so keep it out of git. The workflow "
        "fetches a current one from `PROD_SAMPLE_URL`."
    )


def _place_file(
    plan: Plan, name: str, path: str | None, has_command: bool, repository: Repository
) -> None:
    if path is None:
        raise InputError(f"`{name}` is outside the repository, where no workflow can read it.")
    if not has_command and repository.ignores(path):
        fix = "Commit it"
        if name == "results":
            fix = "Give the command that writes it as `--eval-command`"
        raise InputError(f"git ignores {quoted(path)}, so the workflow would not find it. {fix}.")
    plan.config[name] = path
    if not has_command and not repository.tracks(path):
        plan.to_commit.append(path)
    folder = Path(path).parent.as_posix()
    is_new_folder = folder != "." and "*" not in folder and folder not in plan.folders_to_create
    if has_command and is_new_folder and not repository.tracks(folder):
        plan.folders_to_create.append(folder)
    if name == "prod" and repository.tracks(path):
        plan.notes.append(f"{quoted(path)} holds what customers typed. Take it out of git.")
    if name != "results":
        return
    if not has_command:
        plan.notes.append(
            f"The workflow does not run your evals. It judges {quoted(path)} as committed, so a "
            "change that does not rewrite that file passes. `--eval-command` would run them."
        )
    elif not repository.ignores(path) and path != plan.config.get("eval"):
        is_one_file = not Path(path).is_dir() and "*" not in path
        if is_one_file:
            plan.results_to_delete = path


def _check_steps(steps: Steps, chosen: Mapping[str, str]) -> None:
    commands = {"eval": (steps.eval_command, "results"), "prod": (steps.prod_command, "prod")}
    for kind, (command, setting) in commands.items():
        if command and setting not in chosen:
            raise BadAnswer(
                f"Give the file that `--{kind}-command` writes as `--{setting}`.",
                setting,
                f"{kind}-command",
            )
        # A variable is the right way to pass a secret, so it must not be taken for one.
        literal = _VARIABLE.sub("[variable]", command)
        signed = URL_WITH_CREDENTIALS.search(re.sub(r"[\w-]+=\[variable]", "", literal))
        if "${{" in command or signed or mask_credentials(literal) != literal:
            raise BadAnswer(
                f"`--{kind}-command` seems to hold a secret or an expression, and the workflow is "
                "committed. Write `$NAME` in its place, and give `--secrets NAME`.",
                f"{kind}-command",
            )
    for name in steps.secrets:
        if not re.fullmatch(r"(?!GITHUB_)[A-Z_][A-Z\d_]*", name) or mask_credentials(name) != name:
            raise BadAnswer(
                "`--secrets` takes names in capitals, such as OPENAI_API_KEY, and not their "
                "values.",
                "secrets",
            )


def _exists(text: str) -> bool:
    try:
        return Path(text).exists()
    except OSError:  # Intent classes, written out, are too long for a path.
        return False
