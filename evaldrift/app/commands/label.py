"""`evaldrift label`: serve the labelling page until the user stops it."""

import sys
import webbrowser
from collections.abc import Mapping
from contextlib import ExitStack
from threading import Thread

from evaldrift.app.label.actions import Actions
from evaldrift.app.label.answer_file import open_answer_file
from evaldrift.app.label.server import open_page
from evaldrift.app.label.workspace import eval_spec
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.errors import InputError
from evaldrift.renderers.terminal import progress_bar
from evaldrift.wording import counted


def main(settings: Settings, env: Mapping[str, str]) -> int:
    settings.raise_fault()
    with ExitStack() as while_open, ExitStack() as while_loading:
        progress = while_loading.enter_context(progress_bar(logs_embedding=True))
        session = while_open.enter_context(open_session(settings, env, progress=progress))
        if session.context.in_ci:
            raise InputError(
                "`label` shows production queries on a page, so it does not run in CI. Run it on "
                "your own machine, or use `refresh` here."
            )
        if settings.prod is None:
            raise InputError("`label` needs `prod`, the log to take queries from.")
        actions = Actions(session, while_open.enter_context(open_answer_file(eval_spec(settings))))
        while_loading.close()

        page = open_page(actions)
        print(f"Label at {page.url}\nPress Ctrl+C to stop. No answer is lost.", flush=True)
        if sys.stdout.isatty():
            # Some browsers do not return until they close, and the page must be served meanwhile.
            Thread(target=webbrowser.open, args=(page.url,), daemon=True).start()
        page.server.serve_forever()  # It returns on Ctrl+C.
        if actions.unsaved:
            unsaved = counted(len(actions.unsaved), "answer")
            print(f"\nNot yet saved: {unsaved}. Run `label` again to go on from there.")
    return 0
