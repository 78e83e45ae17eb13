"""A report as JUnit XML, with a test case for each check, for GitLab, Jenkins and Azure.

A case fails exactly when its check makes the run exit 1, and has an error when it makes it exit 2.
"""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evaldrift.renderers.document import status_label
from evaldrift.renderers.escaping import printable
from evaldrift.report import Check, Report, Status

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(report: Report) -> str:
    suite = Element("testsuite", name=_xml_text(f"evaldrift: {report.name}"))
    for check in report.checks:
        text = " ".join(filter(None, [check.detail, check.waived, check.next_step]))
        message = check.headline or check.detail or status_label(check)
        _add_case(suite, f"{report.name}.{check.group}", check.name, _outcome(check), message, text)
    if report.error and suite.find("testcase/error") is None:
        _add_case(suite, report.name, "run", "error", report.headline, report.error)
    if report.comparison:
        _add_case(
            suite, report.name, "winner", None, "", " ".join([report.headline, *report.answers])
        )
    suite.set("tests", str(len(suite)))
    for attribute, tag in _COUNTED.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _outcome(check: Check) -> str | None:
    """JUnit has no warning. What was not measured, or was let through, is skipped, not passed."""
    if check.status is Status.FAIL and check.blocking:
        return "failure"
    if check.in_error or (check.status is Status.UNKNOWN and check.blocking and check.essential):
        return "error"
    return None if check.status is Status.PASS else "skipped"


def _add_case(
    suite: Element, group: str, name: str, outcome: str | None, message: str, text: str
) -> None:
    # The name is the same from run to run, so that a CI system can follow a case's history.
    case = SubElement(suite, "testcase", classname=_xml_text(f"evaldrift.{group}"))
    case.set("name", _xml_text(name))
    if outcome:
        # GitLab shows the element's text, and the others its message.
        SubElement(case, outcome, message=_xml_text(message)).text = _xml_text(text)
    elif text:
        SubElement(case, "system-out").text = _xml_text(text)


def _xml_text(text: str) -> str:
    """Jenkins and GitLab would take `[[ATTACHMENT|path]]` for an order to publish that file."""
    return re.sub("[\ufffe\uffff]", " ", printable(text)).replace("[[", "[ [")
