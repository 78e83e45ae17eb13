"""Asking for what the flags of `init` left out.

Outside a terminal nothing is asked: a question takes its default, or an error names its flag.
"""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evaldrift.app.config import setting_name
from evaldrift.app.init.action_ref import REF, installation
from evaldrift.app.init.bad_answer import BadAnswer
from evaldrift.app.init.input_search import find_inputs
from evaldrift.app.init.plan import Steps
from evaldrift.app.init.repository import Repository
from evaldrift.app.settings import DECLARED, Settings, taken_by_init
from evaldrift.errors import InputError
from evaldrift.readers import ReadOptions
from evaldrift.renderers.escaping import log_text
from evaldrift.sources import is_remote
from evaldrift.wording import listed

NONE = "none"
_QUESTIONS = {
    "eval": "Where is the eval set?",
    "results": "Where are its results, a row for each query?",
    "qrels": "Where are the relevance judgements?",
    "prod": "Where is a sample of production queries: a path, an https URL or artifact:NAME?",
}
_STEP_QUESTIONS = {
    "eval-command": "Which command writes those results? Enter, if you commit them.",
    "prod-command": "Which command exports a current sample there? Enter, to fetch one from a URL.",
    "secrets": "Which secrets does it read, such as OPENAI_API_KEY? Names only, or Enter.",
    "action": "Where do you take the action from, as OWNER/evaldrift@COMMIT?",
}
_COMMAND_OF_INPUT = {"results": "eval-command", "prod": "prod-command"}


class Stopped(InputError):
    def __init__(self) -> None:
        super().__init__("Stopped. Nothing was written.")


@dataclass(frozen=True)
class Asker:
    in_terminal: bool

    def ask(self, question: str, default: str = "") -> str:
        if not self.in_terminal:
            return default
        prompt = f"{question} [{default}]" if default else question
        try:
            return input(log_text(prompt) + " ").strip() or default
        except (EOFError, KeyboardInterrupt):
            print(file=sys.stderr)
            raise Stopped from None

    def choose(self, flag: str, question: str, found: Sequence[str]) -> str:
        """Return one of `found`, or whatever the user types. Never guess among several."""
        if len(found) < 2:
            return self.ask(question, found[0] if found else NONE)
        if not self.in_terminal:
            raise InputError(
                f"Several files could be `{flag}`: {listed(found)}. Name one with `--{flag}`, or "
                f"give `--{flag} {NONE}`."
            )
        numbered = {str(number): path for number, path in enumerate(found, 1)}
        for number, path in numbered.items():
            print(log_text(f"  {number}. {path}"))
        answer = ""
        while not answer:
            answer = self.ask(f"{question} Its number will do.")
        return numbered.get(answer, answer)

    def pick(self, question: str, options: Sequence[str]) -> str:
        """Ask until the answer is one of `options`, or its start. The first is the default."""
        while True:
            answer = self.ask(question, options[0]).lower()
            for option in options:
                if option.startswith(answer):
                    return option
            print(f"Answer {' or '.join(options)}.")


class Interview:
    """Keeps every answer by its flag's name, so that only a bad one is asked for again."""

    def __init__(
        self, flags: Mapping[str, str], settings: Settings, repository: Repository, asker: Asker
    ) -> None:
        self._answers = dict(flags)
        self._rejected: set[str] = set()
        self._found = find_inputs(settings.options(ReadOptions))
        self._repository = repository
        self._asker = asker

    def inputs(self) -> dict[str, str]:
        """Return the typed settings together with the inputs that were found or asked for."""
        answers = self._answers
        for name, question in _QUESTIONS.items():
            if name in answers:
                continue
            taken = {answers.get(other) for other in _QUESTIONS}
            candidates = [path for path in self._found[name] if path not in taken]
            is_needed = name != "qrels" or (candidates and answers["results"].lower() != NONE)
            if is_needed or name in self._rejected:
                answers[name] = self._asker.choose(name, question, candidates)
        chosen = {
            name: text
            for name, text in answers.items()
            if name in DECLARED and not (DECLARED[name].is_source and text.lower() == NONE)
        }
        if "results" not in chosen and "prod" not in chosen:
            raise BadAnswer(
                "There is nothing to check yet. Give `--results`, a row for each eval query, for "
                "the release gate; `--prod` and any `--eval` for drift; or all three.",
                "results",
                "prod",
            )
        if {"results", "prod"} <= chosen.keys() and "eval" not in chosen:
            raise BadAnswer(
                "Drift needs the eval set: give `--eval`, or `--prod none`.", "eval", "prod"
            )
        return chosen

    def steps(self, chosen: Mapping[str, str]) -> Steps:
        """Fill in the commands, secrets and action that the flags left out."""
        prod = chosen.get("prod", "")
        is_export = bool(prod) and not is_remote(prod) and not self._repository.tracks(prod)
        eval_command = self._step("eval-command", is_needed="results" in chosen)
        prod_command = self._step("prod-command", is_needed=is_export)
        secrets = self._step("secrets", is_needed=bool(eval_command or prod_command))
        installed = installation(self._repository.origin)
        action = self._step("action", is_needed=installed is None)
        if not action and installed:
            return Steps(installed.ref, eval_command, prod_command, _names(secrets), installed)
        if not REF.fullmatch(action):
            cause = "" if action else "This evaldrift was not installed from a commit on GitHub. "
            raise BadAnswer(
                f"{cause}Give `--action OWNER/evaldrift@REF`, with the repository that you take it "
                "from, and a commit, tag or branch that exists there.",
                "action",
            )
        return Steps(action, eval_command, prod_command, _names(secrets))

    def recover(self, error: InputError) -> None:
        """Forget the answers that caused the error. If those are not known, ask for a setting."""
        flags = error.flags if isinstance(error, BadAnswer) else ()
        questions = _QUESTIONS | _STEP_QUESTIONS
        if not flags or any(flag not in questions for flag in flags):
            self._ask_for_setting()
            return
        print("Your other answers are kept. Ctrl-C stops.")
        self._rejected.update(flags)
        for flag in flags:
            self._answers.pop(flag, None)
            # The path may be right, and lack only the command that writes it.
            command = _COMMAND_OF_INPUT.get(flag)
            if command and self._answers.get(command) == "":
                del self._answers[command]

    def _step(self, flag: str, *, is_needed: bool) -> str:
        if flag not in self._answers and (is_needed or flag in self._rejected):
            self._answers[flag] = self._asker.ask(_STEP_QUESTIONS[flag])
        return self._answers.get(flag, "")

    def _ask_for_setting(self) -> None:
        while answer := self._asker.ask("Give a setting, as `name: value`, or Enter to stop."):
            key, _, text = answer.partition(":")
            try:
                self._answers[_flag_named(key.strip())] = text.strip()
                return
            except InputError as error:
                print(log_text(str(error)))
        raise Stopped


def _flag_named(key: str) -> str:
    if key in _STEP_QUESTIONS:
        return key
    name = setting_name(key)
    if not taken_by_init(name):
        raise InputError(f"`init` does not take `{name}`.")
    return name


def _names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"[^,\s]+", text)))
