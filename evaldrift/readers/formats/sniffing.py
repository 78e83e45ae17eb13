"""Tell a text file's format from its first lines. Its extension only settles doubts."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import dropwhile
from pathlib import PurePath

from evaldrift.errors import InputError
from evaldrift.readers.formats import intent_lists, json_files, line_files, tables, trec_topics
from evaldrift.readers.formats.streams import CutOff, not_utf8, numbered_lines
from evaldrift.readers.limits import MAX_ROW_CHARS
from evaldrift.readers.values import unwrap
from evaldrift.records import SourceFile

RUN, QRELS, TOPICS, NUMBERS = "TREC run", "TREC qrels", "TREC topics", "numbers"
TAGGED_TOPICS, RASA_MARKDOWN = "TREC tagged topics", "Rasa Markdown"

_NUMBER = r"[-+]?[\d.,]++(?:[eE][-+]?\d+)?"
_RUN_LINE = re.compile(rf"\S+\s+(?:[Qq]0|\d)\s+\S+\s+\d+\s+(?:{_NUMBER}|nan)(?:\s.*)?")
_QRELS_LINE = re.compile(r"\S+\s+[Qq]?\d{1,2}(?:\.\d)?\s+\S+\s+-?[\d.]+|\S+\t\S+\t-?\d{1,2}")
_SPACED_QRELS_LINE = re.compile(r"(?:\S+ +){2,3}-?\d{1,2}")
_NUMBER_LINE = re.compile(_NUMBER)
_KEY_CELL = re.compile(r"[A-Za-z]?\d[\d\s:./TZ+-]*")  # an id or a time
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
_CODE = (".py", ".js", ".mjs", ".ts", ".toml", ".ini", ".cfg", ".xml")
_WEB_PAGE = re.compile(r"<(?:!doctype|!--|\?xml|html|head|body|meta|script|title|error)", re.I)
_HTTP_ERROR = re.compile(
    r"(?:error\W*)?(?:[45]\d\d\b.*|not found|unauthori[sz]ed|forbidden|access denied|bad gateway"
    r"|internal server error|service unavailable|too many requests)\W*",
    re.I,
)


def read_head(file: SourceFile) -> list[str]:
    """Up to 100 lines from the first that is not blank. Fewer if they are long."""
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
    """The format's name, and the delimiter in case it is a table."""
    lines = [line.strip() for line in head if line.strip()]
    if trec_topics.is_tagged(lines):
        return TAGGED_TOPICS, ""
    if intent_lists.is_markdown(lines[:3]):
        return RASA_MARKDOWN, ""
    _refuse_non_data(file, lines)
    lines = [line for line in lines if not line.startswith(json_files.NOT_DATA)] or lines
    suffix = _suffix(file)
    if len(head[-1]) > MAX_ROW_CHARS and not _JSON_START.match(lines[0]):
        return "text", ""  # whose reader refuses the line, sooner than the rules below could run
    if found := _self_evident_format(lines, head, suffix):
        return found, ""
    delimiter = tables.choose_delimiter(head, wanted)
    found = _plain_format(lines, tables.split_head(head, delimiter), suffix, wanted)
    return found or ("TSV" if delimiter == "\t" else "CSV"), delimiter


def _suffix(file: SourceFile) -> str:
    found = (PurePath(n.lower().removesuffix(".gz")).suffix for n in (file.path.name, file.name))
    known = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".txt")
    return next((suffix for suffix in found if suffix in known), "")


def _refuse_non_data(file: SourceFile, lines: list[str]) -> None:
    if lines[0].count("\0") > len(lines[0]) / 3:  # UTF-16 without its mark, or binary
        raise not_utf8(file.name)
    if _WEB_PAGE.match(lines[0]) or (len(lines) == 1 and _HTTP_ERROR.fullmatch(lines[0])):
        raise InputError(
            f"{file.name}: this is a web, login or error page and not data. "
            "Use a direct download link, and check auth-header."
        )
    if file.path.suffix.lower() in _CODE or (lines[0][0] == "<" and _most(_MARKUP_LINE, lines)):
        raise InputError(
            f"{file.name}: this is code, settings or markup, and its lines are no queries. "
            "Export the rows as JSONL or CSV."
        )
    if lines[0].startswith("version https://git-lfs"):
        raise InputError(f"{file.name}: this is a Git LFS pointer. Check out with `lfs: true`.")


def _most(pattern: re.Pattern[str], lines: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(line)) for line in lines) > len(lines)


def _self_evident_format(lines: list[str], head: list[str], suffix: str) -> str | None:
    if suffix in (".yaml", ".yml"):
        return "YAML"
    if _JSON_START.match(lines[0]):
        if len(lines) == 1:
            return "JSON"
        if unwrap(lines[0].removesuffix(",")) != lines[0].removesuffix(","):
            return "JSONL"
        indented = any(line.startswith((" ", "\t")) for line in head if line.strip())
        broken_first = lines[0][0] == "{" != lines[0] and _most(_OBJECT_LINE, lines[1:])
        if broken_first and not indented and not lines[0].endswith("["):
            return "JSONL"
        if suffix not in (".txt", ".csv", ".tsv") or len(lines[0]) == 1:
            return "JSON"
    if suffix in (".jsonl", ".ndjson", ".json") or _most(_OBJECT_LINE, lines):
        return "JSONL"
    if not suffix and all(map(_STRING_LINE.fullmatch, lines)):
        return "JSONL"
    if _most(_RUN_LINE, lines):
        return RUN
    if not suffix and (_YAML_START.match(lines[0]) or any(map(_YAML_SECTION.fullmatch, head))):
        return "YAML"
    spaced_header = "\t" not in lines[0] and line_files.is_qrels_header(lines[0].split())
    if spaced_header and _most(_SPACED_QRELS_LINE, lines[1:]) and "," not in lines[0]:
        return QRELS
    return None


def _plain_format(
    lines: list[str], head: list[tables.Cells], suffix: str, wanted: frozenset[str]
) -> str | None:
    """The format of a file that has no header row. None means that it has one."""
    merit, index = tables.find_header(head, wanted)
    rows = tables.rows_from(head, index)
    width = len(rows[0]) if rows else 0
    regular = tables.is_regular(rows)
    declared = suffix in (".csv", ".tsv")
    numbers = _most(_NUMBER_LINE, lines)
    heads_a_column = index == 0 and (merit[0] or numbers)
    if merit[1] and (declared or merit[1] > 1 or (regular and (width > 1 or heads_a_column))):
        return None
    if numbers and not declared:
        return NUMBERS
    if _most(_QRELS_LINE, lines) and _QRELS_LINE.fullmatch(lines[0]):
        return QRELS
    named = width > 1 and regular and tables.is_header(rows[0])
    if _most(_TOPIC_LINE, lines) and (not named or re.search(r"\d", rows[0][0])):
        return TOPICS
    # Sentences have commas too, but with spaces around their words.
    unknown_header = named and " " not in lines[0] and suffix != ".txt"
    keyed = width > 1 and regular and all(_KEY_CELL.fullmatch(cells[0]) for cells in rows)
    return None if declared or (len(rows) > 2 and (unknown_header or keyed)) else "text"
