"""A state of each released format opens, and loses nothing.

released_states.py made each fixture by running a released commit: dff91f3 made state-1.json, and
df4453f made state-2.json. In both, a push and a release scored 0.9, and the last push 0.895.
"""

import json
from pathlib import Path

import pytest

from tests.running import run
from tests.state.released_states import results

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture(params=[1, 2])
def version(request):
    Path("state").mkdir()
    Path("state/state.json").write_bytes((FIXTURES / f"state-{request.param}.json").read_bytes())
    assert json.loads(Path("state/state.json").read_text())["version"] == request.param
    return request.param


def entry():
    return json.loads(Path("state/state.json").read_text())["eval_sets"]["default"]


def gate(score, **settings):
    return run(results=results(score), state="state", model="none", clusters=3, **settings)


def holds(new, old):
    """Whether `new` has all that `old` has. A later format may add keys."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_all_that_a_released_state_holds_survives_a_run(version):
    before = entry()
    assert all(line["overlap"] is not None and line["verdict"] for line in before["history"])
    baselines = {baseline["track"]: baseline for baseline in before["baselines"]}
    assert baselines.keys() == {"branch", "release"}
    assert before["grouping"]["members"] and before["launch"] and before["open_alerts"]
    if version > 1:
        assert baselines["branch"]["anchor"] and before["earlier"]

    assert gate(0.895, keep_baseline="true").code == 0
    after = entry()
    assert after["history"].pop()["score"] == 0.895
    assert holds(after, before)


def test_a_run_that_renews_the_baseline_goes_on_from_the_released_state(version):
    before = entry()
    outcome = gate(0.893)
    assert outcome.gate["baseline_mean"] == 0.895
    assert outcome.gate["anchor_mean"] == {1: 0.895, 2: 0.9}[version]
    after = entry()
    assert after["history"][:-1] == before["history"]
    for key in ("grouping", "launch", "open_alerts"):
        assert after[key] == before[key]
    assert gate(0.9, baseline_from="release").gate["baseline_mean"] == 0.9


def test_every_format_of_the_state_opens_with_its_anchor(version):
    past_the_anchor = {1: 0.884, 2: 0.886}[version]
    first, second = gate(0.893), gate(past_the_anchor)
    assert (first.code, second.code, len(second.history)) == (0, 1, 5)
    assert second.check("regression/score/all queries")["against"] == "anchor"
