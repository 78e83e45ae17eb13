"""`evaldrift inspect`: show how a file is read."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict

from evaldrift.app.loading import input_note
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.readers import ReadOptions, describe
from evaldrift.renderers.document import Bullets, Paragraph, Table, section
from evaldrift.renderers.overview import inputs_table
from evaldrift.renderers.terminal import print_sections
from evaldrift.wording import quoted

_SHOWN = 5


def main(settings: Settings, env: Mapping[str, str], *, spec: str, as_json: bool) -> int:
    settings.raise_fault()
    with open_session(settings, env) as session:
        files = session.sources.fetch(spec, setting="inspect")
        options = settings.options(ReadOptions)
        stats, queries = describe(files, options, limit=None if as_json else _SHOWN)
    note = input_note(files[0].name if len(files) == 1 else f"{len(files):,} files", stats)
    if as_json:
        counts = {"skipped": sum(note.skipped.values()), "skipped_by_reason": note.skipped}
        details = {key: value for key, value in asdict(note).items() if key != "setting"}
        # The escape keeps the JSON's meaning and hides `##[command]` from a runner's log.
        print(re.sub(r"#(?=#\[)", r"\\u0023", json.dumps(details | counts | {"queries": queries})))
        return 0

    table = inputs_table([note])
    facts = Table(["", ""], list(zip(table.head[1:], table.rows[0][1:], strict=True)))
    examples: Bullets | Paragraph = Bullets(
        "First queries", [quoted(text, 200) for text in queries]
    )
    if (env.get("CI") or session.context.in_actions) and not settings.show_examples:
        examples = Paragraph(
            "Queries are kept out of CI logs. `--show-examples` shows the first few."
        )
    print_sections(section(note.setting, facts, examples))
    return 0
