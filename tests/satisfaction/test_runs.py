import random

import pytest

import evaldrift
from tests.fake_anthropic import FakeAnthropic
from tests.running import DEMO, read_rows, run

EVAL = read_rows(DEMO / "eval.jsonl")
HEALTHY, DRIFTED = (
    [row["query"] for row in read_rows(DEMO / f"prod-{name}.jsonl")]
    for name in ("healthy", "drifted")
)
FACT, LIE = "The night fee is 4 euros.", "The night fee is 9 euros."


def rated(texts, chance, share=0.5):
    """`chance` gives each query's chance of a thumb up."""
    rng = random.Random(0)
    return [
        {"query": text}
        | (
            {"feedback": "thumbs_up" if rng.random() < chance(text) else "thumbs_down"}
            if rng.random() < share
            else {}
        )
        for text in texts
    ]


def results(score=lambda _: 0.9):
    return [{"id": row["id"], "score": score(row["query"])} for row in EVAL]


def is_new(text):
    return any(word in text.lower() for word in ("watch", "export", "child seat", "employer"))


def answered(texts, lies):
    return [{"query": x, "answer": LIE if lies(x) else FACT, "contexts": [FACT]} for x in texts]


def test_ratings_are_given_by_topic_and_for_covered_and_uncovered_traffic():
    prod = rated(DRIFTED, lambda text: not is_new(text))
    found = run(eval=EVAL, prod=prod, results=results())
    figures, n = found.report["satisfaction"], sum("feedback" in row for row in prod)
    assert [figures[key] for key in ("rated", "covered", "uncovered")] == [n, 1, 0]
    assert {
        (x["status"], x["rated_good"], x["eval_score"]) for x in found.drift["ledger"] if x["rated"]
    } == {("covered", 1, 0.9), ("missing", 0, None)}
    assert f"0% good, against 100% elsewhere ({n} of 600 are rated)" in found.summary
    assert figures["correlation"] is None and found.check("satisfaction")["status"] == "pass"


def test_without_ratings_nothing_is_made_up():
    found = run(eval=EVAL, prod=HEALTHY)
    assert found.report["satisfaction"] is None and found.drift["ledger"][0]["rated_good"] is None


def test_a_blind_spot_warns_and_fails_only_when_named():
    settings = {"eval": EVAL, "results": results()}
    settings["prod"] = rated(HEALTHY, lambda text: 0.1 if "twice" in text else 0.9)
    found = run(**settings)
    [spot] = found.report["satisfaction"]["blind_spots"]
    assert (found.code, found.check("satisfaction")["status"]) == (0, "warn")
    assert "twice" in spot and found.report["headline"] == f"Fresh, but `{spot}` is a blind spot"
    assert "trust the eval score" not in found.published()
    assert [
        run(fail_on=x, **settings).code for x in ("satisfaction", "all, satisfaction", "all")
    ] == [1, 1, 0]


def test_a_topic_that_the_eval_set_knows_to_be_bad_is_no_blind_spot_and_the_score_tracks():
    def level(text):
        return 0.2 if "charge" in text or "refund" in text else 0.9

    found = run(eval=EVAL, prod=rated(HEALTHY, level), results=results(level), min_score=0)
    figures = found.report["satisfaction"]
    assert (
        figures["blind_spots"] == []
        and 0 < figures["correlation"]["low"] < figures["correlation"]["r"]
    )
    assert "The eval score tracks users' ratings" in found.summary


@pytest.mark.parametrize(
    "more", [{}, {"results": results()}, {"model": "none", "verdict_from": "words"}]
)
def test_poor_ratings_across_the_board_are_said(more):
    found = run(eval=EVAL, prod=rated(HEALTHY, lambda _: 0), **more)
    assert found.report["headline"].startswith("Fresh, but users rate only 0% of answers good")
    assert ("though the eval score is high" in found.report["headline"]) == ("results" in more)


def test_gating_on_ratings_that_are_not_there_is_unknown():
    found = run(eval=EVAL, prod=HEALTHY, fail_on="satisfaction", on_unknown="fail")
    assert found.code == 2 and "feedback" in found.summary


def test_harm_and_not_volume_orders_the_missing_topics_and_the_picks(encoder):
    prod = rated(DRIFTED, lambda text: 0 if "child seat" in text else 0.95, share=1)
    assert "seat" not in run(eval=EVAL, prod=DRIFTED).drift["topics"][0]["name"]
    assert "seat" in run(eval=EVAL, prod=prod).drift["topics"][0]["name"]
    [first] = evaldrift.refresh(eval=EVAL, prod=prod, count=1, encoder=encoder).queries
    assert "child seat" in first


def test_production_answers_are_judged_and_never_quoted(capsys):
    found = run(eval=EVAL, prod=answered(DRIFTED, is_new), judge_traffic=40)
    answers = found.report["satisfaction"]["answers"]
    assert (answers["n"], answers["covered"]["mean"], answers["uncovered"]["mean"]) == (40, 1, 0)
    assert answers["short"]["scored"] + answers["long"]["scored"] == 40
    assert "On new kinds of query, faithfulness is 0.00" in found.summary
    printed = capsys.readouterr()
    assert "Judging production answers: 40 of 40" in printed.err
    assert "euros" not in found.published() + printed.out and "encoder" not in found.summary
    assert run(eval=EVAL, prod="prod.jsonl", judge_traffic=0).report["satisfaction"] is None


def test_unfaithful_answers_on_covered_topics_deny_the_fresh_set_its_trust():
    found = run(eval=EVAL, prod=answered(HEALTHY, bool), judge_traffic=20)
    assert found.report["headline"] == "Fresh, but the generator is unfaithful on production"


def test_production_answers_go_to_claude_only_on_their_own_request(monkeypatch):
    settings = {
        "eval": EVAL,
        "prod": answered(HEALTHY, bool),
        "judge_traffic": 3,
        "anthropic_api_key": "k",
    }
    with FakeAnthropic() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        run(judge="claude", **settings)
        assert not server.requests
        run(claude_labels="answers", **settings)
        assert len(server.requests) == 3
