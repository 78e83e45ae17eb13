"""The lines that a red prints for the waivers file accept that fall, once."""

import random
from pathlib import Path

import pytest

from tests.gate.queries import gate, remembered, rows
from tests.state.jobs import BRANCH, again, job


def accept(red):
    """Do as the summary says, and return the file."""
    lines = red.summary.partition("Lines for the waivers file")[2].split("```")[1]
    path = Path("waivers.yml").absolute()
    with path.open("a") as file:
        file.write(lines.partition("\n")[2].replace("WHY THIS IS ACCEPTABLE", "A cheaper model"))
    return path


@pytest.mark.parametrize("state", [BRANCH, "artifact:s"])
def test_the_pull_request_goes_green_and_the_merge_moves_baseline_and_anchor(platform, state):
    def step(event, score, **more):
        return job(platform, event, rows(mrr=score), state=state, **more)

    step("push", 0.9)
    step("release", 0.9)
    entry = {"waivers": accept(step("pull_request", 0.8))}
    assert [step("pull_request", score, **entry).code for score in (0.8, 0.75, 0.8)] == [0, 1, 0]
    merged = step("push", 0.8, **entry)
    assert (merged.code, merged.history[-1]["accepted_regression"]) == (0, "A cheaper model")
    assert step("push", 0.8, runner=again(merged), **entry).code == 0
    assert [step(event, 0.8).code for event in ("pull_request", "release")] == [0, 0]
    assert step("push", 0.8).gate["anchor_delta"] == 0


def test_an_entry_never_excuses_a_later_fall_even_between_the_same_levels():
    remembered(rows(mrr=0.9))
    waivers = accept(remembered(rows(mrr=0.8)))
    codes = [remembered(rows(mrr=x), waivers=waivers).code for x in (0.8, 0.75, 0.9, 0.8)]
    assert codes == [0, 1, 0, 1]
    accept(remembered(rows(mrr=0.8), waivers=waivers))
    assert remembered(rows(mrr=0.8), waivers=waivers).code == 0


def test_an_entry_that_was_merged_without_its_fall_is_used_up():
    remembered(rows(mrr=0.9))
    waivers = accept(remembered(rows(mrr=0.8)))
    assert [remembered(rows(mrr=x), waivers=waivers).code for x in (0.9, 0.8)] == [0, 1]


def test_it_accepts_no_other_cluster_and_leaves_the_others_anchors():
    def levels(first, second):
        return rows(mrr=lambda i: [first, second, 0.9, 0.9, 0.9][i % 5])

    remembered(levels(0.9, 0.9))
    waivers = accept(remembered(levels(0.87, 0.892)))
    steps = [(0.9, 0.87), (0.87, 0.892), (0.87, 0.884)]
    assert [remembered(levels(*x), waivers=waivers).code for x in steps] == [1, 0, 1]


def test_it_works_with_a_baseline_file_and_no_state(capsys):
    waivers = accept(gate(rows(mrr=0.8), baseline=rows(mrr=0.9)))
    assert "- accept: fall-" in capsys.readouterr().out
    pairs = [(0.9, 0.8), (0.8, 0.72), (0.85, 0.8)]
    codes = [gate(rows(mrr=b), baseline=rows(mrr=a), waivers=waivers).code for a, b in pairs]
    assert codes == [0, 1, 1]
    assert gate(rows(mrr=0.8), baseline=rows(mrr=0.9), waivers=waivers, as_of="2999-01-01").code


def test_a_noisy_judge_may_score_the_merge_differently():
    rng = random.Random(0)

    def noisy(level, **settings):
        return remembered(rows(score=lambda _: level + rng.uniform(-0.1, 0.1)), **settings)

    noisy(0.9)
    waivers = accept(noisy(0.8))
    assert [noisy(x, waivers=waivers, keep_baseline="true").code for x in (0.8, 0.8, 0.74)] == [
        0,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("results", "settings"),
    [
        pytest.param(rows(60, score=0.9), {"eval": rows(60)}, id="removed"),
        pytest.param(rows(60, score=0.8), {"eval": rows(60)}, id="removed and worse"),
        pytest.param(rows(score=90), {"eval": rows(), "score_range": "0-100"}, id="rescaled"),
        pytest.param(rows(score=0.5), {"eval": rows()}, id="under the floor too"),
    ],
)
def test_the_printed_lines_turn_every_kind_of_red_green(results, settings):
    remembered(rows(score=0.9), eval=rows())
    waivers = accept(remembered(results, **settings))
    assert [remembered(results, waivers=waivers, **settings).code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "text",
    ["- {accept: x, reason: r}", "- {accept: x, reason: r, expires: 2999-01-01, falls: {a: much}}"],
)
def test_a_broken_entry_is_refused(text):
    Path("waivers.yml").write_text(text)
    assert "waivers.yml, waiver 1" in gate(rows(mrr=0.9), waivers="waivers.yml").report["error"]
