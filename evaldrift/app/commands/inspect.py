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
from evaldrift.renderers.summary import inputs_table
from evaldrift.renderers.terminal import print_sections
from evaldrift.report import InputNote
from evaldrift.text.masking import mask_personal
from evaldrift.wording import quoted

_QUERIES_SHOWN = 5
_WITHHELD = "Queries are kept out of CI logs. `--show-examples` shows them, masked."


def main(settings: Settings, env: Mapping[str, str], *, spec: str, as_json: bool) -> int:
    settings.raise_fault()
    with open_session(settings, env) as session:
        in_ci = session.context.in_ci
        files = session.sources.fetch(spec, setting="inspect")
        options = settings.options(ReadOptions)
        limit = None if as_json else _QUERIES_SHOWN
        stats, queries = describe(files, options, limit=limit, private=in_ci)
    if in_ci:
        queries = [mask_personal(query) for query in queries]
    name = files[0].name if len(files) == 1 else f"{len(files):,} files"
    _check_named_fields(settings, name, stats)
    note = input_note(name, stats)
    if as_json:
        _print_json(note, queries)
    else:
        _print_table(note, queries, withhold_queries=in_ci and not settings.show_examples)
    return 0


def _print_json(note: InputNote, queries: list[str]) -> None:
    details = asdict(note)
    del details["setting"]
    details["skipped"] = sum(note.skipped.values())
    details["skipped_by_reason"] = note.skipped
    details["queries"] = queries
    # A runner would obey `##[command]` in its log. The escape hides it and leaves the JSON equal.
    print(re.sub(r"#(?=#\[)", r"\\u0023", json.dumps(details)))


def _print_table(note: InputNote, queries: list[str], *, withhold_queries: bool) -> None:
    table = inputs_table([note])
    facts = Table(["", ""], list(zip(table.head[1:], table.rows[0][1:], strict=True)))
    examples: Bullets | Paragraph
    if withhold_queries:
        examples = Paragraph(_WITHHELD)
    else:
        examples = Bullets("First queries", [quoted(query, 200) for query in queries])
    print_sections(section(note.setting, facts, examples))


def _check_named_fields(settings: Settings, name: str, stats: ReadStats) -> None:
    """Refuse a named field that the file lacks, as `run` does when no input has it."""
    if settings.eval or settings.prod or settings.results:  # One of those may have the field.
        return
    for role in ("query", "id", "time", "label", "cluster", "score"):
        wanted, used = settings.value(f"{role}-field"), stats.fields.get(role)
        if wanted and used and set(alternatives(wanted)).isdisjoint(alternatives(used)):
            raise InputError(
                f"{name}: no row has the field `{wanted}` that `{role}-field` names. Correct it, "
                f"or leave it out to read `{used}`."
            )
