import random
from pathlib import Path

import pytest

from evaldrift.drift.kinds import kind_called
from evaldrift.text.forms import COMPARISON, FORMS, form_of
from tests.drift.sundays import (
    EVAL,
    NEW,
    USUAL,
    log_of,
    spread,
    stored_memory,
    sunday,
    texts_of,
    weekly,
)
from tests.running import command, read_rows, run


def comparisons(count, seed=0):
    rng = random.Random(seed)
    pairs = ([text.rstrip("?") for text in rng.sample(USUAL, 2)] for _ in range(count))
    return [f"Compare these: {first}, versus {second}" for first, second in pairs]


def kind(found, name="comparisons"):
    [own] = [kind for kind in found.drift["kinds"] if kind["name"] == name]
    return own


def as_eval_rows(texts):
    return [{**EVAL[0], "id": f"added-{n}", "query": text} for n, text in enumerate(texts)]


TRAFFIC = texts_of(0, comparisons(175))


def test_a_missing_kind_is_red_and_is_named_as_a_kind():
    found = run(eval=EVAL, prod=TRAFFIC)
    assert found.code == 1 and found.drift["verdict"] in ("stale", "rotting")
    assert "the eval set lacks comparisons" in found.report["headline"]
    assert kind(found)["status"] == "missing"
    assert kind(found)["share"] == pytest.approx(0.35, abs=0.03)
    assert found.summary.index("| Comparisons") < found.summary.index("Missing topics")
    assert "versus" not in found.published()


def test_its_topics_do_not_look_missing_and_the_ledger_adds_up():
    drift = run(eval=EVAL, prod=TRAFFIC).drift
    missing = [topic for topic in drift["ledger"] if topic["status"] == "missing"]
    assert not any("Compare" in TRAFFIC[row] for topic in missing for row in topic["prod_rows"])
    share = sum(topic["share"] for topic in missing)
    assert share < 0.1
    assert share + drift["scattered"] == pytest.approx(drift["uncovered"]["share"])
    assert sum(kind["share"] for kind in drift["kinds"]) == pytest.approx(1, abs=0.01)


def test_a_kind_in_proportion_is_covered():
    found = run(eval=EVAL + as_eval_rows(comparisons(40, seed=1)), prod=TRAFFIC)
    assert kind(found)["status"] == "covered"


def test_traffic_that_is_all_of_a_missing_kind_is_rotting():
    found = run(eval=EVAL, prod=comparisons(200))
    assert (found.code, found.drift["verdict"], found.drift["ledger"]) == (1, "rotting", [])


def test_a_few_popular_queries_are_not_a_kind():
    found = run(eval=EVAL, prod=texts_of(0, ["cancel ride", "ride cost"] * 60))
    assert kind(found, "bare keywords")["status"] == "covered"


def test_kinds_show_their_eval_scores_and_ratings():
    evals = [row for row in EVAL if form_of(row["query"]) != COMPARISON]
    evals += as_eval_rows(comparisons(2, seed=1))
    results = [{"id": row["id"], "score": 0.2 if "Compare" in row["query"] else 1} for row in evals]
    prod = [{"query": x, "feedback": "down" if "Compare" in x else "up"} for x in TRAFFIC]
    own = kind(run(eval=evals, prod=prod, results=results, metric="score"))
    assert own["eval_score"] == pytest.approx(0.2)
    assert own["rated"] >= 175 and own["rated_good"] < 0.1


def test_scope_can_rule_a_kind_out():
    Path("scope.yml").write_text("out-of-scope:\n  - Comparisons\n")
    found = run(eval=EVAL, prod=TRAFFIC, scope="scope.yml")
    assert kind(found)["status"] == "out_of_scope"
    assert found.check("overlap")["status"] != "fail"
    assert found.drift["excused"] == pytest.approx(0.35, abs=0.03)


def test_a_topic_that_is_out_of_scope_needs_no_test_in_any_kind():
    words = ["casino", "poker", "roulette", "blackjack", "slots", "jackpot", "betting", "bingo"]
    spam = [f"{a} {b} gambling" for a in words for b in words if a != b]
    assert kind(run(eval=EVAL, prod=texts_of(0, spam)), "bare keywords")["status"] == "missing"
    Path("scope.yml").write_text("out-of-scope:\n  - gambling\n")
    found = run(eval=EVAL, prod=texts_of(0, spam), scope="scope.yml")
    assert kind(found, "bare keywords")["status"] == "covered"


@pytest.mark.parametrize("count", [None, 60])
def test_refresh_picks_enough_of_a_missing_kind(count):
    more = {"count": count} if count else {}
    assert command("refresh", eval=EVAL, prod=TRAFFIC, to="picks.jsonl", **more) == 0
    picks = read_rows("picks.jsonl")
    assert picks[0]["proposed_kind"] == "comparisons"
    assert count in (None, len(picks))
    evals = EVAL + as_eval_rows([pick["query"] for pick in picks])
    next_month = texts_of(1, comparisons(175, seed=2))
    assert kind(run(eval=evals, prod=next_month))["status"] == "covered"


def test_the_memory_dates_a_new_kind_and_announces_it_once():
    assert kind(weekly(0), "plain questions")["first_seen"] is None
    first, second = (weekly(week, comparisons(175, week)) for week in (1, 2))
    began = kind(first)["first_seen"]
    assert str(sunday(0).date()) <= began <= str(sunday(1).date())
    assert kind(second)["first_seen"] == began
    assert "begun to send comparisons" in first.check("new-topic")["detail"]
    assert "comparisons" not in second.check("new-topic")["detail"]
    assert second.drift["untested_new"] >= kind(second)["share"]
    assert "versus" not in str(stored_memory())


def test_a_kind_that_was_always_there_has_no_date():
    runs = [weekly(week, comparisons(175, week)) for week in range(2)]
    assert [kind(found)["first_seen"] for found in runs] == [None, None]


def test_a_dated_log_dates_a_new_kind_without_a_state():
    log = spread(texts_of(0), sunday(2), 14) + log_of(3, comparisons(175))
    found = run(eval=EVAL, prod=log, as_of=sunday(3).isoformat())
    assert kind(found)["first_seen"] >= str(sunday(2).date())


def test_every_check_sees_the_query_inside_a_logged_prompt():
    rng = random.Random(0)
    prompt = "Answer from the context alone, and say so if you cannot.\n{}\nQuestion: {}\nAnswer:"
    texts = texts_of(0)
    wrapped = [prompt.format(" ".join(rng.sample(USUAL, 8)), text) for text in texts]
    plain, found = run(eval=EVAL, prod=texts), run(eval=EVAL, prod=wrapped)
    assert found.code == plain.code == 0
    assert found.drift["length_distance"] == pytest.approx(plain.drift["length_distance"], abs=0.1)
    assert all(kind["status"] == "covered" for kind in found.drift["kinds"])


def test_a_label_in_the_prompts_instructions_does_not_hide_the_queries():
    prompt = "{}\n\nHow to answer this question: be brief."
    evals = [{**row, "query": prompt.format(row["query"])} for row in EVAL]
    found = run(eval=evals, prod=[prompt.format(x) for x in texts_of(0, sorted(set(NEW))[:200])])
    assert found.drift["uncovered"]["share"] > 0.25


@pytest.mark.parametrize("name", [*FORMS, "queries in German"])
def test_every_kind_can_be_named_in_the_scope_file(name):
    assert kind_called(name) == kind_called(name.upper()) == name
