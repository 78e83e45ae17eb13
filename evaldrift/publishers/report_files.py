"""The reports under `out`."""

import html
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from evaldrift.files import RECEIPTS, Occupied, adopt, check_writable, write_output
from evaldrift.renderers.overview import sections_of
from evaldrift.renderers.page import render_page
from evaldrift.renderers.report_json import render_report
from evaldrift.renderers.summary import render_summary
from evaldrift.report import Report

REPORTS = ("report.json", "summary.md", "report.html")
SCORES, NEW_SCORES = "scores.jsonl", "scores-new.jsonl"
_ONLY_IN_MARKDOWN = "yaml Left out for length the rest of first section report json has everything"


def check_out(out: Path, names: Iterable[str], inputs: Collection[Path]) -> None:
    if out.exists() and not out.is_dir():
        raise Occupied(f"`{out}` is a file, so it was left alone. Set `out` to a folder.")
    adopt(out, _known_without_receipts(out))
    for name in names:
        check_writable(out / name, "out", inputs)


def write_reports(
    report: Report, out: Path, more: Mapping[str, str], inputs: Collection[Path]
) -> None:
    contents = _rendered(report) | dict(more)
    check_out(out, contents, inputs)
    for name, text in contents.items():
        write_output(out / name, text.encode(), "out", inputs)


def supersede_reports(report: Report, out: Path, inputs: Collection[Path]) -> None:
    """After a failure, so that an earlier pass is not taken for this run's."""
    # Deleting comes first, since it works on a full disk.
    known = _known_without_receipts(out)
    for name in REPORTS:
        with suppress(Occupied, OSError):
            check_writable(out / name, "out", inputs, recognised=name in known)
            (out / name).unlink(missing_ok=True)
    with suppress(Exception):  # Rendering may be what failed.
        for name, text in _rendered(report).items():
            with suppress(Occupied, OSError):
                write_output(out / name, text.encode(), "out", inputs)


def _known_without_receipts(out: Path) -> list[str]:
    """The first release left none, and an artifact leaves them out, as it does all dot-files."""
    with suppress(OSError):
        return [] if _text(out / RECEIPTS) else list(_recognised(out))
    return []


def _rendered(report: Report) -> dict[str, str]:
    texts = render_report(report), render_summary(report), render_page(report, sections_of(report))
    return dict(zip(REPORTS, texts, strict=True))


def _recognised(out: Path) -> Iterator[str]:
    """The files that read as those of one run, untouched as far as can be told."""
    text, summary, page = (_text(out / name) for name in REPORTS)
    is_page = "<title>evaldrift · " in page and page.endswith("</body></html>\n")
    if is_page:
        yield "report.html"
    report = _object(text, indent=1)
    if {"schema_version", "headline", "exit_code", "checks"} <= report.keys():
        yield "report.json"
    elif not is_page:
        return
    # The page says all that the first release's summary does. Later ones share only its heading.
    said = summary.partition("\n")[0] if "comparison" in report else summary
    shown = _words(f"{page} {report.get('headline')} {_ONLY_IN_MARKDOWN}")
    if summary.startswith("## ") and (_words(said) if is_page else set()) <= shown:
        yield "summary.md"
    for name in (SCORES, NEW_SCORES):
        rows = [_object(line + "\n") for line in _text(out / name).splitlines()]
        if rows and all(list(row)[:2] == ["id", "cluster"] for row in rows):
            yield name


def _text(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def _object(text: str, indent: int | None = None) -> dict[str, object]:
    """Empty unless it is laid out as we lay it out."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, dict) and json.dumps(value, indent=indent) + "\n" == text:
            return value
    return {}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", html.unescape(text))) | {"details", "summary"}
