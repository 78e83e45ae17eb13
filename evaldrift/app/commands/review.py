"""`evaldrift review`: the doubtful topics, one at a time and one key each."""

import sys
from collections.abc import Mapping

import click

from evaldrift.app.drift_step import load_ledger, load_sides
from evaldrift.app.recording import recall_state
from evaldrift.app.scope_file import ScopeFile, read_scope, save_ruling
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.drift.ledger import Ledger
from evaldrift.drift.review import Question, questions_about
from evaldrift.drift.rulings import TopicStatus
from evaldrift.errors import InputError
from evaldrift.renderers.document import Bullets, Paragraph, section
from evaldrift.renderers.terminal import print_sections, progress_bar
from evaldrift.wording import counted, percent, quoted

_ROUND = 20  # topics
_KEYS = {"c": TopicStatus.COVERED, "m": TopicStatus.MISSING, "o": TopicStatus.OUT_OF_SCOPE}
_PROMPT = "[c]overed  [m]issing  [o]ut of scope  [s]kip  [q]uit: "


def main(settings: Settings, env: Mapping[str, str]) -> int:
    settings.raise_fault()
    if env.get("CI") or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(
            "`review` shows production queries and reads keys, so it needs a terminal outside CI. "
            f"You can also write `{settings.scope}` by hand."
        )
    path = settings.scope

    def scope() -> ScopeFile:
        return read_scope(path) if path.exists() else ScopeFile()

    with progress_bar() as progress, open_session(settings, env, progress=progress) as session:
        inputs, state = load_sides(session), recall_state(session)
        ledger, notes = load_ledger(session, inputs, scope(), state)
    questions, answered = questions_about(ledger)[:_ROUND], 0
    saving = (
        f"Each answer saves the queries that you see to {quoted(str(path))}, which you commit. "
    )
    saving += "Skip a topic if they hold someone's name."
    print_sections(section(_standing(ledger), Paragraph(saving), Bullets("Details", notes)))
    for number, question in enumerate(questions, 1):
        key = _ask(question, f"{number} of {len(questions)}")
        if key == "q":
            break
        if key in _KEYS:
            save_ruling(path, _KEYS[key], question.phrases, question.nearest)
            answered += 1
    if answered:
        ledger, _ = load_ledger(session, inputs, scope(), state)
    closing = f"Saved {counted(answered, 'answer')}." if questions else "No topic is in doubt."
    print_sections(section(_standing(ledger), Paragraph(closing)))
    return 0


def _standing(ledger: Ledger) -> str:
    found, verdict = ledger.coverage.estimate, ledger.verdict.capitalize()
    return f"{verdict}: {percent(found.share)} of traffic is not covered" if found else verdict


def _ask(question: Question, place: str) -> str:
    title = f"{place}: {quoted(question.name)}, {percent(question.share)} of traffic"
    print_sections(
        section(
            f"{title}, taken as {question.status}",
            Bullets("Users ask", question.phrases),
            Bullets(
                "Nearest eval queries", [" ".join(text.split())[:200] for text in question.nearest]
            ),
        )
    )
    print(_PROMPT, end="", flush=True)
    try:
        # An arrow key arrives as several characters, of which the last is a letter.
        while (key := click.getchar()[:1].lower()) not in (*_KEYS, "s", "q"):
            pass
    except (KeyboardInterrupt, EOFError):
        key = "q"
    print(key)
    return key
