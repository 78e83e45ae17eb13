"""Tell a text file's format from its first lines. Its extension only settles doubts."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import dropwhile
from pathlib import PurePath

from evaldrift.errors import InputError
from evaldrift.readers.formats import intent_lists, json_files, junit, tables, trec
from evaldrift.readers.formats.streams import CutOff, not_utf8, numbered_lines
from evaldrift.readers.limits import MAX_ROW_CHARS
from evaldrift.readers.values import unwrap
from evaldrift.records import SourceFile

RUN = "TREC run"
QRELS = "TREC qrels"
TOPICS = "TREC topics"
TAGGED_TOPICS = "TREC tagged topics"
RASA_MARKDOWN = "Rasa Markdown"
NUMBERS = "numbers"

_NUMBER = r"[-+]?[\d.,]++(?:[eE][-+]?\d+)?"
_RUN_LINE = re.compile(rf"\S+\s+(?:[Qq]0|\d)\s+\S+\s+\d+\s+(?:{_NUMBER}|nan)(?:\s.*)?")
_QRELS_LINE = re.compile(r"\S+\s+[Qq]?\d{1,2}(?:\.\d)?\s+\S+\s+-?[\d.]+|\S+\t\S+\t-?\d{1,2}")
_SPACED_QRELS_LINE = re.compile(r"(?:\S+ +){2,3}-?\d{1,2}")
_NUMBER_LINE = re.compile(_NUMBER)
_ID_OR_TIME = re.compile(r"[A-Za-z]?\d[\d\s:./TZ+-]*")
_TOPIC_LINE = re.compile(r"\S+ ?\t[^\t]+")
# A prefix, such as a log shipper's timestamp, makes broken JSONL of a line, not a query.
_OBJECT_LINE = re.compile(r'(?:\d[^{,;\t]* )?\{\s*".*\},?')
_STRING_LINE = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON_START = re.compile(rf'\{{\s*(?:["}}]|$)|\[\s*(?:[{{\["]|\]?\s*$|{_NUMBER}(?:\s|\]\s*$))')
_YAML_START = re.compile(
    r"---|- [\w-]+:\s|(?:description|prompts|providers|tests|queries):(?:\s|$)"
)
_YAML_SECTION = re.compile(r"(?:nlu|results|scenarios|tests):\s*")
_MARKUP_LINE = re.compile(r"</?[A-Za-z][^<>]*>.*")
_CODE_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".toml", ".ini", ".cfg", ".xml")
_WEB_PAGE = re.compile(r"<(?:!doctype|!--|\?xml|html|head|body|meta|script|title|error)", re.I)
_HTTP_ERROR = re.compile(
    r"(?:error\W*)?(?:[45]\d\d\b.*|not found|unauthori[sz]ed|forbidden|access denied|bad gateway"
    r"|internal server error|service unavailable|too many requests)\W*",
    re.I,
)


def read_head(file: SourceFile) -> list[str]:
    """Return up to 100 lines from the first that is not blank, or fewer if they are long."""
    head: list[str] = []
    size = 0
    with suppress(CutOff):
        for line in dropwhile(str.isspace, (line for _, line in numbered_lines(file, clip=True))):
            head.append(line)
            size += len(line)
            if len(head) >= 100 or (len(head) > 2 and size > 500_000):
                break
    return head


def text_format(file: SourceFile, head: list[str], wanted: frozenset[str]) -> tuple[str, str]:
    """Return the format's name, and the delimiter in case it is a table."""
    lines = [line.strip() for line in head if line.strip()]
    if trec.has_tagged_topics(lines):
        return TAGGED_TOPICS, ""
    if junit.is_junit(head):
        return junit.JUNIT, ""
    if intent_lists.is_markdown(lines[:3]):
        return RASA_MARKDOWN, ""
    _refuse_non_data(file, lines)
    lines = [line for line in lines if not line.startswith(json_files.NOT_DATA)] or lines
    suffix = _suffix(file)
    if len(head[-1]) > MAX_ROW_CHARS and not _JSON_START.match(lines[0]):
        # The reader of text refuses an overlong line sooner than the rules below could run on it.
        return "text", ""
    if found := _self_evident_format(lines, head, suffix):
        return found, ""
    delimiter = tables.choose_delimiter(head, wanted)
    found = _headerless_format(lines, tables.split_head(head, delimiter), suffix, wanted)
    if found is None:
        found = "TSV" if delimiter == "\t" else "CSV"
    return found, delimiter


def _suffix(file: SourceFile) -> str:
    for name in (file.path.name, file.name):
        suffix = PurePath(name.lower().removesuffix(".gz")).suffix
        if suffix in (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".txt"):
            return suffix
    return ""


def _refuse_non_data(file: SourceFile, lines: list[str]) -> None:
    if lines[0].count("\0") > len(lines[0]) / 3:  # It is binary, or UTF-16 without its mark.
        raise not_utf8(file.name)
    if _WEB_PAGE.match(lines[0]) or (len(lines) == 1 and _HTTP_ERROR.fullmatch(lines[0])):
        raise InputError(
            f"{file.name}: this is a web, login or error page and not data. "
            "Use a direct download link, and check auth-header."
        )
    if file.path.suffix.lower() in _CODE_SUFFIXES or (
        lines[0][0] == "<" and _most_match(_MARKUP_LINE, lines)
    ):
        raise InputError(
            f"{file.name}: this is code, settings or markup, and its lines are no queries. "
            "Export the rows as JSONL or CSV."
        )
    if lines[0].startswith("version https://git-lfs"):
        raise InputError(f"{file.name}: this is a Git LFS pointer. Check out with `lfs: true`.")


def _most_match(pattern: re.Pattern[str], lines: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(line)) for line in lines) > len(lines)


def _self_evident_format(lines: list[str], head: list[str], suffix: str) -> str | None:
    if suffix in (".yaml", ".yml"):
        return "YAML"
    if _JSON_START.match(lines[0]) and (found := _json_or_jsonl(lines, head, suffix)):
        return found
    if suffix in (".jsonl", ".ndjson", ".json") or _most_match(_OBJECT_LINE, lines):
        return "JSONL"
    if not suffix and all(map(_STRING_LINE.fullmatch, lines)):
        return "JSONL"
    if _most_match(_RUN_LINE, lines):
        return RUN
    if not suffix and (_YAML_START.match(lines[0]) or any(map(_YAML_SECTION.fullmatch, head))):
        return "YAML"
    spaced_header = "\t" not in lines[0] and trec.is_qrels_header(lines[0].split())
    if spaced_header and _most_match(_SPACED_QRELS_LINE, lines[1:]) and "," not in lines[0]:
        return QRELS
    return None


def _json_or_jsonl(lines: list[str], head: list[str], suffix: str) -> str | None:
    """Tell the format of a file that starts like JSON. None means that it may still be text."""
    if len(lines) == 1:
        return "JSON"
    first = lines[0]
    without_comma = first.removesuffix(",")
    if unwrap(without_comma) != without_comma:  # The first line is a whole value.
        return "JSONL"
    is_indented = any(line.startswith((" ", "\t")) for line in head if line.strip())
    is_broken_object = first.startswith("{") and first != "{" and not first.endswith("[")
    if is_broken_object and not is_indented and _most_match(_OBJECT_LINE, lines[1:]):
        return "JSONL"
    if suffix not in (".txt", ".csv", ".tsv") or len(first) == 1:
        return "JSON"
    return None


def _headerless_format(
    lines: list[str], head: list[tables.Cells], suffix: str, wanted: frozenset[str]
) -> str | None:
    """Return the format of a file without a header row, or None if the file is a table."""
    score, index = tables.find_header(head, wanted)
    rows = tables.rows_from(head, index)
    has_columns = bool(rows) and len(rows[0]) > 1
    is_regular = tables.is_regular(rows)
    is_grid = has_columns and is_regular
    has_table_suffix = suffix in (".csv", ".tsv")
    is_numbers = _most_match(_NUMBER_LINE, lines)
    heads_one_column = is_regular and index == 0 and (score.names_query or is_numbers)
    if score.known_columns > 1:
        return None
    if score.known_columns == 1 and (has_table_suffix or is_grid or heads_one_column):
        return None
    if is_numbers and not has_table_suffix:
        return NUMBERS
    if _most_match(_QRELS_LINE, lines) and _QRELS_LINE.fullmatch(lines[0]):
        return QRELS
    has_header = is_grid and tables.is_header(rows[0])
    if _most_match(_TOPIC_LINE, lines) and (not has_header or re.search(r"\d", rows[0][0])):
        return TOPICS
    # Sentences have commas too, but with spaces around their words.
    has_unknown_header = has_header and " " not in lines[0] and suffix != ".txt"
    starts_with_ids = is_grid and all(_ID_OR_TIME.fullmatch(cells[0]) for cells in rows)
    is_numbered = is_grid and suffix != ".txt" and bool(tables.column_numbers(wanted))
    if has_table_suffix or is_numbered:
        return None
    if len(rows) > 2 and (has_unknown_header or starts_with_ids):
        return None
    return "text"
