"""`evaldrift inspect`: show how a file is read."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict

from evaldrift.commands.session import open_sources
from evaldrift.github.context import Context
from evaldrift.readers import describe
from evaldrift.renderers.document import Bullets, Paragraph, Table, section
from evaldrift.renderers.overview import inputs_table
from evaldrift.renderers.terminal import print_sections
from evaldrift.settings import parse_settings
from evaldrift.stages.inputs import input_note, read_options
from evaldrift.wording import quoted

_SHOWN = 5


def inspect(spec: str, given: Mapping[str, str], env: Mapping[str, str], *, as_json: bool) -> int:
    settings, context = parse_settings(given), Context.from_env(env)
    with open_sources(settings, context) as sources:
        files = sources.fetch(spec, setting="inspect")
        stats, queries = describe(files, read_options(settings), limit=None if as_json else _SHOWN)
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
    if (env.get("CI") or context.in_actions) and not settings.show_examples:
        examples = Paragraph(
            "Queries are kept out of CI logs. `--show-examples` shows the first few."
        )
    print_sections(section(note.setting, facts, examples))
    return 0
