"""Writing the reports under `out`, without overwriting a file that is the user's."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from evaldrift.files import (
    RECEIPTS,
    Occupied,
    adopt,
    check_writable,
    digest_of,
    unedited_outputs,
    write_atomically,
    write_output,
)
from evaldrift.renderers.document import ICONS
from evaldrift.renderers.html_page import render_page
from evaldrift.renderers.junit_xml import render_junit
from evaldrift.renderers.markdown import markdown_heading
from evaldrift.renderers.report_json import render_report
from evaldrift.renderers.summary import render_summary, sections_of
from evaldrift.report import Report

REPORTS = ("report.json", "summary.md", "report.html")
SCORES, NEW_SCORES = "scores.jsonl", "scores-new.jsonl"
# A test runner may have its own junit.xml under `out`. Ours then takes the second name.
_JUNIT, _OTHER_JUNIT = "junit.xml", "junit-evaldrift.xml"
_OUTPUTS = (*REPORTS, SCORES, NEW_SCORES, _JUNIT, _OTHER_JUNIT)
# Artifacts leave out dot-files, and so the receipts. This file has the same digests in plain sight.
_CHECKSUMS = "SHA256SUMS"
_EARLIER = "earlier"  # a folder
_FIELDS_OF_EVERY_REPORT = {"schema_version", "headline", "exit_code", "checks"}


def check_out(out: Path, names: Iterable[str], inputs: Collection[Path]) -> None:
    """Raise `Occupied` unless every one of `names` may be written under `out`."""
    if out.exists() and not out.is_dir():
        raise Occupied(f"`{out}` is a file, so it was left alone. Set `out` to a folder.")
    known = _known_without_receipts(out)
    if not (out / _CHECKSUMS).exists():
        _keep_copies(out, known)
    adopt(out, known)
    for name in names:
        check_writable(out / name, "out", inputs)


def write_reports(
    report: Report, out: Path, more: Mapping[str, str], inputs: Collection[Path]
) -> None:
    """`more` maps the names of further files to their text."""
    contents = _rendered(report) | dict(more)
    check_out(out, contents, inputs)
    contents[_junit_name(out, inputs)] = render_junit(report)
    for name, text in contents.items():
        write_output(out / name, text.encode(), "out", inputs)
    _write_checksums(out, inputs)


def _junit_name(out: Path, inputs: Collection[Path]) -> str:
    try:
        check_writable(out / _JUNIT, "out", inputs)
    except Occupied:
        return _OTHER_JUNIT
    return _JUNIT


def _write_checksums(out: Path, inputs: Collection[Path]) -> None:
    digests = unedited_outputs(out, _OUTPUTS)
    text = "".join(f"{digest}  {name}\n" for name, digest in digests.items())
    with suppress(Occupied):  # A file of that name may be the user's own.
        write_output(out / _CHECKSUMS, text.encode(), "out", inputs)


def _keep_copies(out: Path, names: Iterable[str]) -> None:
    """Without any digest, nothing shows whether these files were edited."""
    for name in {"summary.md", SCORES, NEW_SCORES} & set(names):
        content = (out / name).read_bytes()
        write_atomically(out / _EARLIER / f"{digest_of(out / name)[:8]}-{name}", content)


def supersede_reports(report: Report, out: Path, inputs: Collection[Path]) -> None:
    """Replace what can be replaced after a failure, so that no earlier pass is left on show."""
    # Deleting comes first, since it works on a full disk.
    known = _known_without_receipts(out)
    for name in (*REPORTS, _JUNIT, _OTHER_JUNIT):
        with suppress(Occupied, OSError):
            check_writable(out / name, "out", inputs, recognised=name in known)
            (out / name).unlink(missing_ok=True)
    with suppress(Exception):  # Rendering may be what failed.
        contents = _rendered(report) | {_junit_name(out, inputs): render_junit(report)}
        for name, text in contents.items():
            with suppress(Occupied, OSError):
                write_output(out / name, text.encode(), "out", inputs)
        _write_checksums(out, inputs)


def _rendered(report: Report) -> dict[str, str]:
    return {
        "report.json": render_report(report),
        "summary.md": render_summary(report),
        "report.html": render_page(report, sections_of(report)),
    }


def _known_without_receipts(out: Path) -> list[str]:
    """Name our own files in a folder that has no receipts.

    A folder that came through an artifact has none, since artifacts leave out dot-files.
    """
    try:
        if _read(out / RECEIPTS):
            return []
        listed = re.findall(r"(?m)^([0-9a-f]{64})  (\S+)$", _read(out / _CHECKSUMS))
        if not listed or not {name for _, name in listed} <= set(_OUTPUTS):
            return _recognised_by_content(out)
        present = [(digest, name) for digest, name in listed if (out / name).is_file()]
        return [_CHECKSUMS, *(name for digest, name in present if digest == digest_of(out / name))]
    except OSError:
        return []


def _recognised_by_content(out: Path) -> list[str]:
    names = []
    page = _read(out / "report.html")
    if "<title>evaldrift · " in page and page.endswith("</body></html>\n"):
        names.append("report.html")
    report = _parse_our_json(_read(out / "report.json"), indent=1)
    if report.keys() >= _FIELDS_OF_EVERY_REPORT:
        names.append("report.json")
        if _is_summary_of(report, _read(out / "summary.md")):
            names.append("summary.md")
    # Anyone's scores could look like ours, so they count only beside one of our reports.
    if names:
        names += [name for name in (SCORES, NEW_SCORES) if _is_our_scores(_read(out / name))]
    return names


def _is_summary_of(report: dict[str, object], summary: str) -> bool:
    """Whether the summary's heading is the headline of this report.json."""
    # A report without this field is the first release's, whose summary is left to its owner.
    if "comparison" not in report:
        return False
    titles = [f"{icon} {report['headline']}" for icon in ICONS.values()]
    first_line = summary.partition("\n")[0]
    return any(first_line == markdown_heading(title, is_first=True) for title in titles)


def _is_our_scores(text: str) -> bool:
    rows = [_parse_our_json(line + "\n") for line in text.splitlines()]
    return bool(rows) and all(list(row)[:2] == ["id", "cluster"] for row in rows)


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def _parse_our_json(text: str, indent: int | None = None) -> dict[str, object]:
    """Return the JSON object, or an empty one unless it is laid out exactly as we write it."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, dict) and json.dumps(value, indent=indent) + "\n" == text:
            return value
    return {}
