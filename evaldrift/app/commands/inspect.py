"""`evaldrift inspect`: show how a file is read."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict

from evaldrift.app.loading import input_note
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings
from evaldrift.errors import InputError
from evaldrift.readers import ReadOptions, describe
from evaldrift.readers.options import alternatives
from evaldrift.records import ReadStats
from evaldrift.renderers.document import Bullets, Paragraph, Table, section
from evaldrift.renderers.overview import inputs_table
from evaldrift.renderers.terminal import print_sections
from evaldrift.text.masking import mask_personal
from evaldrift.wording import quoted

_SHOWN = 5
_WITHHELD = "Queries are kept out of CI logs. `--show-examples` shows them, masked."


def main(settings: Settings, env: Mapping[str, str], *, spec: str, as_json: bool) -> int:
    settings.raise_fault()
    with open_session(settings, env) as session:
        in_ci = bool(env.get("CI") or session.context.in_actions)
        files = session.sources.fetch(spec, setting="inspect")
        options = settings.options(ReadOptions)
        stats, queries = describe(files, options, limit=None if as_json else _SHOWN, private=in_ci)
    queries = list(map(mask_personal, queries)) if in_ci else queries
    note = input_note(files[0].name if len(files) == 1 else f"{len(files):,} files", stats)
    _check_named_fields(settings, note.setting, stats)
    if as_json:
        counts = {"skipped": sum(note.skipped.values()), "skipped_by_reason": note.skipped}
        details = {key: value for key, value in asdict(note).items() if key != "setting"}
        listed = {"queries": queries}
        # The escape keeps the JSON's meaning and hides `##[command]` from a runner's log.
        print(re.sub(r"#(?=#\[)", r"\\u0023", json.dumps(details | counts | listed)))
        return 0

    table = inputs_table([note])
    facts = Table(["", ""], list(zip(table.head[1:], table.rows[0][1:], strict=True)))
    examples: Bullets | Paragraph = Bullets(
        "First queries", [quoted(text, 200) for text in queries]
    )
    if in_ci and not settings.show_examples:
        examples = Paragraph(_WITHHELD)
    print_sections(section(note.setting, facts, examples))
    return 0


def _check_named_fields(settings: Settings, name: str, stats: ReadStats) -> None:
    """`run` refuses a field that no input has, though one file may fall back on its usual one."""
    if settings.eval or settings.prod or settings.results:  # one of these may have it
        return
    for role in ("query", "id", "time", "label", "cluster", "score"):
        wanted, used = settings.value(f"{role}-field"), stats.fields.get(role)
        if wanted and used and set(alternatives(wanted)).isdisjoint(alternatives(used)):
            raise InputError(
                f"{name}: no row has the field `{wanted}` that `{role}-field` names. Correct it, "
                f"or leave it out to read `{used}`."
            )
