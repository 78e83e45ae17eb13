"""Asking for what the flags of `init` left out.

Outside a terminal nothing is asked: a question takes its default, or an error names its flag.
"""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evaldrift.app.init.action_ref import REF, installed_ref
from evaldrift.app.init.input_search import find_inputs
from evaldrift.app.init.plan import Steps
from evaldrift.app.init.repository import Repository
from evaldrift.app.settings import DECLARED, Settings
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
            raise InputError("Stopped. Nothing was written.") from None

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


def choose_inputs(typed: Mapping[str, str], settings: Settings, asker: Asker) -> dict[str, str]:
    """Return the typed settings together with the inputs that were found or asked for."""
    chosen = dict(typed)
    found = find_inputs(settings.options(ReadOptions))
    for name, question in _QUESTIONS.items():
        if name in chosen:
            continue
        taken = {chosen.get(other) for other in _QUESTIONS}
        candidates = [path for path in found[name] if path not in taken]
        if name == "qrels" and (not candidates or chosen["results"].lower() == NONE):
            continue
        chosen[name] = asker.choose(name, question, candidates)
    chosen = {
        name: text
        for name, text in chosen.items()
        if not (DECLARED[name].is_source and text.lower() == NONE)
    }
    if "results" not in chosen and "prod" not in chosen:
        raise InputError(
            "There is nothing to check yet. Give `--results`, a row for each eval query, for the "
            "release gate; `--prod` and any `--eval` for drift; or all three."
        )
    if {"results", "prod"} <= chosen.keys() and "eval" not in chosen:
        raise InputError("Drift needs the eval set: give `--eval`, or `--prod none`.")
    return chosen


def choose_steps(
    given: Steps, chosen: Mapping[str, str], repository: Repository, asker: Asker
) -> Steps:
    """Fill in the commands, secrets and action that the flags left out."""
    steps = given
    prod = chosen.get("prod", "")
    if "results" in chosen and not steps.eval_command:
        question = "Which command writes those results? Enter, if you commit them."
        steps = replace(steps, eval_command=asker.ask(question))
    is_file = prod and not is_remote(prod)
    if is_file and not steps.prod_command and not repository.tracks(prod):
        question = "Which command exports a current sample there? Enter, to fetch one from a URL."
        steps = replace(steps, prod_command=asker.ask(question))
    if (steps.eval_command or steps.prod_command) and not steps.secrets:
        question = "Which secrets does it read, such as OPENAI_API_KEY? Names only, or Enter."
        steps = replace(steps, secrets=split_names(asker.ask(question)))
    action = (
        steps.action
        or installed_ref(repository.origin)
        or asker.ask("Where do you take the action from, as OWNER/evaldrift@COMMIT?")
    )
    if not REF.fullmatch(action):
        cause = "" if action else "This evaldrift was not installed from a commit on GitHub. "
        raise InputError(
            f"{cause}Give `--action OWNER/evaldrift@REF`, with the repository that you take it "
            "from, and a commit, tag or branch that exists there."
        )
    return replace(steps, action=action)


def split_names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"[^,\s]+", text)))
