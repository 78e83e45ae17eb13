"""Completing the flags, from the repository's files and from the user's answers."""

import re
from collections.abc import Mapping
from dataclasses import replace

from evaldrift.app.init.action_ref import REF, installed_ref
from evaldrift.app.init.asking import NONE, Asker
from evaldrift.app.init.finding import find_inputs
from evaldrift.app.init.plan import Steps
from evaldrift.app.init.repository import Repository
from evaldrift.app.settings import DECLARED, Settings
from evaldrift.errors import InputError
from evaldrift.readers import ReadOptions
from evaldrift.sources import ARTIFACT, is_url

_QUESTIONS = {
    "eval": "Where is the eval set?",
    "results": "Where are its results, a row for each query?",
    "qrels": "Where are the relevance judgements?",
    "prod": "Where is a sample of production queries: a path, an https URL or artifact:NAME?",
}


def choose_inputs(typed: Mapping[str, str], settings: Settings, asker: Asker) -> dict[str, str]:
    chosen, found = dict(typed), find_inputs(settings.options(ReadOptions))
    for name, question in _QUESTIONS.items():
        taken = {chosen.get(other) for other in _QUESTIONS}
        candidates = [path for path in found[name] if path not in taken]
        is_idle = name == "qrels" and (not candidates or chosen["results"].lower() == NONE)
        if name not in chosen and not is_idle:
            chosen[name] = asker.choose(name, question, candidates)
    chosen = {k: v for k, v in chosen.items() if not (DECLARED[k].is_source and v.lower() == NONE)}
    if "results" not in chosen and not {"eval", "prod"} <= chosen.keys():
        raise InputError(
            "There is nothing to check yet. Give `--results`, a row for each eval query, for the "
            "release gate; `--eval` and `--prod` for drift; or all three."
        )
    if "prod" in chosen and "eval" not in chosen:
        raise InputError("Drift needs the eval set: give `--eval`, or `--prod none`.")
    return chosen


def choose_steps(
    given: Steps, chosen: Mapping[str, str], repository: Repository, asker: Asker
) -> Steps:
    steps, prod = given, chosen.get("prod", "")
    if "results" in chosen and not steps.eval_command:
        question = "Which command writes those results? Enter, if you commit them."
        steps = replace(steps, eval_command=asker.ask(question))
    is_file = prod and not is_url(prod) and not prod.startswith(ARTIFACT)
    if is_file and not steps.prod_command and not repository.tracks(prod):
        question = "Which command exports a current sample there? Enter, to fetch one from a URL."
        steps = replace(steps, prod_command=asker.ask(question))
    if (steps.eval_command or steps.prod_command) and not steps.secrets:
        question = "Which secrets does it read, such as OPENAI_API_KEY? Names only, or Enter."
        steps = replace(steps, secrets=names_in(asker.ask(question)))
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


def names_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"[^,\s]+", text)))
