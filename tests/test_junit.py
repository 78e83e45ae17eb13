"""JUnit XML as results, and as a report."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import xmlschema

from tests.gate.queries import gate, rows
from tests.running import command, write_rows

FIXTURES = Path(__file__).parent / "fixtures"
# The schema of Jenkins's xUnit plugin, which pytest's `xunit2` also follows.
SCHEMA = xmlschema.XMLSchema(FIXTURES / "junit-10.xsd")


def report(*cases, name="results.xml"):
    Path(name).write_text(
        f'<?xml version="1.0"?>\n<testsuites><testsuite name="s">\n{"".join(cases)}</testsuite>'
        "</testsuites>"
    )
    return name


def written(name="junit.xml"):
    path = Path("evaldrift-report", name)
    SCHEMA.validate(path)
    cases = ElementTree.parse(path).iter("testcase")
    return {case.get("name"): [child.tag for child in case] for case in cases}


def test_a_report_gives_its_pass_rate():
    found = gate(FIXTURES / "failing/17-junit.xml")
    assert (
        found.gate["mean"] == pytest.approx(2 / 3) and found.scores["answers.refund"]["passed"] == 0
    )
    assert command("inspect", FIXTURES / "failing/17-junit.xml") == 0


def test_pytest_s_own_report_joins_the_eval_set_by_id_or_by_text():
    Path("test_bot.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('case', ['q0', 'q1', 'question number 2'])\n"
        "def test_answer(case, record_property):\n"
        "    record_property('latency_ms', 120)\n"
        "    assert case != 'q1', 'Ingrid Vasquez'\n"
    )
    subprocess.run([sys.executable, "-m", "pytest", "--junitxml=r.xml"], capture_output=True)
    found = gate("r.xml", eval=rows(3), metric="passed, latency_ms")
    assert {id_: row["passed"] for id_, row in found.scores.items()} == {"q0": 1, "q1": 0, "q2": 1}
    assert found.report["other_gates"][0]["mean"] == 120 and "Ingrid" not in found.published()


def test_an_error_is_unscored_and_a_skipped_test_is_absent():
    passing = [f'<testcase name="t{n}"/>' for n in range(9)]
    assert gate(report(*passing, '<testcase name="x"><error/></testcase>')).code == 2
    before = report(*passing, '<testcase name="x"/>', name="before.xml")
    found = gate(report(*passing, '<testcase name="x"><skipped/></testcase>'), baseline=before)
    assert found.gate["n"] == 9 and found.named("warn") == {"absent/passed"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<testsuite>\n<testcase name="a"/>\n<testcase', "r.xml:3: the XML is broken or cut off"),
        ("<testsuite>" + "<a>" * 200, "nested deeper"),
        ('<!DOCTYPE t [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>', "not data"),
        ("<testsuites/>", "no rows"),
    ],
)
def test_a_bad_report_is_refused(text, cause):
    Path("r.xml").write_text(text)
    found = gate("r.xml")
    assert found.code == 2 and cause in found.report["error"]


def test_each_check_is_a_case_that_fails_only_if_it_blocks():
    before = rows(mrr=0.9, cluster=lambda i: "<a> & \x07 [[ATTACHMENT|/x]]" if i < 50 else "b")
    after = [row | {"mrr": 0.6} if n < 50 else row for n, row in enumerate(before)]
    found = gate(after, baseline=before, fail_on="regression")
    cases = written()
    assert len(cases) == len(found.report["checks"])
    assert cases["regression/mrr/all queries"] == ["failure"]
    assert cases["regression/mrr/b"] == ["system-out"]
    assert cases["floor/mrr/<a> &   [ [ATTACHMENT|/x]]"] == ["skipped"]


def test_a_run_that_could_not_judge_replaces_a_pass_with_an_error():
    gate(rows(mrr=0.9))
    assert all(tags != ["error"] for tags in written().values())
    assert gate(rows(mrr=0.9), metric="map").code == 2
    assert written() == {"run": ["error"]}


def test_compare_writes_one_too():
    command("compare", *(write_rows(f"{x}.jsonl", rows(mrr=x)) for x in (0.8, 0.9)), model="none")
    assert written() == {"winner": ["system-out"]}


def test_a_test_runner_s_own_file_is_left_alone():
    Path("evaldrift-report").mkdir()
    own = Path(report('<testcase name="a"/>', name="evaldrift-report/junit.xml"))
    text = own.read_text()
    assert gate(rows(mrr=0.9)).code == 0
    assert own.read_text() == text and written("junit-evaldrift.xml")
