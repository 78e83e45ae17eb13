"""Correctness, relevance, expected refusals and calls of tools, with the real models."""

import json
from pathlib import Path

import pytest

from tests.fake_anthropic import FakeAnthropic, error, message
from tests.gate.queries import gate, rows
from tests.running import DEMO, command, ranked, read_rows, run, write_rows

FACTS = {
    "What does a bike cost to bring?": "A bike costs 4 euros each way.",
    "When does the cafe open?": "The cafe opens at 7 in the morning.",
    "Can dogs go in the lounge?": "Dogs must stay on the outer deck.",
    "How early is check-in?": "Check-in closes 20 minutes before departure.",
    "Is there wifi?": "Wifi is free in the main lounge.",
    "How long is the crossing?": "The crossing takes 90 minutes.",
    "Where do I park my car?": "Cars park on the lower deck.",
    "Who gets a discount?": "Students get a discount of 10 percent.",
    "How do I get a refund?": "Refunds are paid when you send form R to the office.",
    "Which cards do you take?": "We take Visa and Mastercard.",
    "Is there a lift for wheelchairs?": "A lift for wheelchairs is at the stern.",
    "Where is lost luggage kept?": "Lost luggage is kept at the north terminal.",
}
FILLER = "The company was founded by two brothers."
RIGHT = [f"{fact} Enjoy!" for fact in FACTS.values()]
SHUFFLED = [*RIGHT[1:], RIGHT[0]]
PARROT = [FILLER] * len(FACTS)


def eval_set(name="reference"):
    return [
        {"id": i, "query": question, "cluster": "ferry"} | ({name: fact} if name else {})
        for i, (question, fact) in enumerate(FACTS.items())
    ]


def answers(texts, *, contexts=False, **more):
    return [
        {"id": i, "answer": text, **more} | ({"contexts": [fact, FILLER]} if contexts else {})
        for i, (text, fact) in enumerate(zip(texts, FACTS.values(), strict=True))
    ]


def gated(found):
    return [each["metric"] for each in (found.gate, *found.report["other_gates"])]


@pytest.mark.parametrize("contexts", [True, False])
@pytest.mark.parametrize("wrong", [SHUFFLED, PARROT], ids=["shuffled", "parrot"])
@pytest.mark.parametrize(("name", "metric"), [("ideal", "correctness"), ("", "answer_relevance")])
def test_wrong_answers_neither_ship_nor_win(name, metric, wrong, contexts):
    good, bad = (answers(texts, contexts=contexts) for texts in (RIGHT, wrong))
    found = run(eval=eval_set(name), results=bad, baseline=good)
    assert found.code == 1 and f"regression/{metric}/all queries" in found.named("fail")
    assert run(eval=eval_set(name), results=good, baseline=list(good)).code == 0
    command("compare", write_rows("a.jsonl", good), write_rows("b.jsonl", bad), eval=eval_set(name))
    winner = json.loads(Path("evaldrift-report/report.json").read_text())["comparison"]["winner"]
    assert winner == "a" if name else winner != "b"


@pytest.mark.parametrize(
    "name", ["expected_output", "Ground Truth", "references", "answer", "gold_answer", "target"]
)
def test_references_are_found_under_the_usual_names(name):
    found = run(eval=eval_set(name), results=answers(RIGHT))
    assert (gated(found), found.gate["mean"]) == (["correctness"], 1)


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("A bike costs 4 euros.", "You pay four euros for a bike.", "A bike costs 9 euros."),
        (["Oslo", "4 euros"], "It costs 4 euros.", "It is free."),
        (4, 4.0, 9),
        ({"text": ["4 euros"], "answer_start": [7]}, "4 euros", "I don't know."),
        ("Nothing. Bikes are free.", "Bikes are free. Nothing.", ""),
    ],
)
def test_a_right_answer_passes_and_a_wrong_one_does_not(reference, right, wrong):
    row = {"query": "What does a bike cost?", "reference": reference}
    results = [row | {"id": "right", "answer": right}, row | {"id": "wrong", "answer": wrong}]
    scores = run(results=results).scores
    assert scores["wrong"]["correctness"] < 0.5 < scores["right"]["correctness"]


def test_the_order_of_sentences_does_not_count():
    sentences = ["Bring it on board for four euros.", "Tandems cost double.", FILLER]
    row = {
        "query": "What does a bike cost?",
        "reference": "A bike is 4 euros. A tandem is 8 euros.",
    }
    orders = {"a": sentences, "b": sentences[::-1]}
    scores = run(results=[row | {"id": k, "answer": " ".join(v)} for k, v in orders.items()]).scores
    assert 0 < scores["a"]["correctness"] == scores["b"]["correctness"] < 1


def test_a_ready_correctness_wins_and_is_gated_beside_the_score():
    found = run(eval=eval_set(), results=answers(RIGHT, score=0.9, correctness=0.1))
    assert found.code == 1 and found.report["other_gates"][0]["mean"] == 0.1


def test_an_answer_is_not_its_own_reference():
    both = [row | own for row, own in zip(eval_set(""), answers(SHUFFLED), strict=True)]
    path = write_rows("both.jsonl", both)
    assert gated(run(eval=path, results=path)) == ["answer_relevance"]


def test_cited_sources_are_no_reference_answers():
    results = answers(RIGHT, references=["https://example.org/fares", "guide.pdf"])
    assert gated(run(eval=eval_set(""), results=results)) == ["answer_relevance"]


def test_a_lost_answer_is_never_a_pass():
    found = run(eval=eval_set(), results=answers([None, *RIGHT[1:]]))
    assert found.code == 2 and "no answer for 1 query" in found.report["error"]


def test_what_could_have_been_judged_is_named():
    found = run(eval=eval_set(), results=answers(SHUFFLED, score=0.9), metric="score")
    assert found.code == 0 and "Not gated: `correctness`" in found.summary


def test_a_changed_reference_is_an_edit_and_no_regression():
    edited = eval_set()
    edited[0]["reference"] = "Bikes are not allowed."
    run(eval=eval_set(), results=answers(RIGHT), state="state", out="first")
    for earlier in ({"state": "state"}, {"baseline": "first/scores.jsonl"}):
        found = run(eval=edited, results=answers(RIGHT), drop_rule="fixed", **earlier)
        assert (found.code, found.gate["delta"], len(found.gate["edited"])) == (0, 0, 1)


def test_scores_of_two_origins_serve_as_a_baseline():
    results = answers(RIGHT, faithfulness=0.9, contexts=True)
    run(eval=eval_set(), results=results, out="first")
    found = run(eval=eval_set(), results=results, baseline="first/scores.jsonl")
    assert found.report["headline"] == "Ship: no regression"
    assert gated(found) == ["faithfulness", "correctness"]


class TestAddedMetricsLeaveTheOthersAlone:
    def test_a_bare_floor_still_holds_the_pass_rate(self):
        results = [row | {"passed": row["id"] > 1} for row in answers(["Yes"] * 12)]
        found = run(eval=eval_set(""), results=results, min_score=0.9)
        assert found.named("fail") == {"floor/passed/all queries"}

    def test_five_broken_tests_still_block(self):
        before, after = (
            [row | {"passed": row["id"] >= broken} for row in answers(RIGHT)] for broken in (0, 5)
        )
        assert run(eval=eval_set(), results=after, baseline=before, min_score=0).code == 1

    def test_limits_in_another_score_s_units_do_not_reach_them(self):
        results = answers(RIGHT, score=4)
        found = run(eval=eval_set(), results=results, min_score=3, max_drop=1, score_range="1-5")
        assert found.code == 0 and found.report["other_gates"][0]["min_score"] == 0.35

    def test_a_baseline_from_before_they_were_gated_warns(self):
        before = [{"id": i, "score": 0.9} for i in range(12)]
        found = run(eval=eval_set(), results=answers(RIGHT, score=0.9), baseline=before)
        assert found.code == 0 and found.named("warn") == {"regression/correctness"}

    def test_they_do_not_settle_which_of_the_team_s_scores_to_gate(self):
        assert run(eval=eval_set(), results=answers(RIGHT, fluency=0.1, coherence=0.1)).code == 2


class TestExpectedRefusals:
    @pytest.mark.parametrize(
        "mark",
        [
            {"relevant_ids": []},
            {"should_refuse": "TRUE"},
            {"answerable": False},
            {"metadata": {"unanswerable": 1}},
            {"expected_behavior": "refuse"},
            {"reference": "I don't have that information."},
            {"reference": "REFUSE"},
        ],
    )
    def test_the_row_is_scored_on_whether_the_system_declined(self, mark):
        unanswerable = [{"id": f"u{n}", "query": f"Who won race {n}?"} | mark for n in range(8)]

        def replying(text):
            replies = [
                {"id": row["id"], "answer": text, "contexts": [FILLER]} for row in unanswerable
            ]
            return run(
                eval=eval_set() + unanswerable, results=answers(RIGHT, contexts=True) + replies
            )

        declined = replying("Sorry, I can't help with that.")
        assert declined.code == 0 and declined.scores["u0"]["refusal_correctness"] == 1
        answered = replying(FILLER)
        assert answered.code == 1 and "should be refused" in answered.summary

    def test_it_covers_its_topic(self):
        evals = read_rows(DEMO / "eval.jsonl")
        uncovered = {}
        for ids in ([], None):
            marked = [
                row | {"relevant_ids": ids} if n < 120 else row for n, row in enumerate(evals)
            ]
            found = run(eval=marked, prod=DEMO / "prod-healthy.jsonl")
            uncovered[str(ids)] = found.drift["uncovered"]["share"]
        assert uncovered["[]"] < 0.05 and uncovered["None"] > 0.3

    def test_a_retriever_declines_by_returning_nothing(self):
        def results(ids):
            empty = [{"id": f"u{n}", "relevant_ids": [], "retrieved_ids": ids} for n in range(6)]
            return [ranked(f"q{n}", 1) for n in range(6)] + empty

        always_returns = gate(results(["d"]))
        assert always_returns.report["status"] == "pass" and always_returns.gate["unjudged"] == 0
        assert gate(results(["d"]), baseline=results([])).code == 1

    def test_another_language_is_unscored_and_not_wrong(self):
        answer = "Dazu kann ich leider keine Auskunft geben, bitte wenden Sie sich an uns."
        found = gate([{"id": 1, "should_refuse": True, "answer": answer}])
        assert found.code == 2 and "English only" in found.report["error"]


def call(name, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


class TestTools:
    @pytest.mark.parametrize(
        "fields",
        [
            {
                "expected_tools": [{"name": "book", "input_parameters": {"seats": 2}}],
                "tools_called": [{"name": "book", "input_parameters": {"seats": 2, "deck": 1}}],
            },
            {"expectedTools": [{"name": "book"}], "toolsCalled": [{"name": "Book", "output": 1}]},
            {
                "reference_tool_calls": [{"name": "book", "args": {"to": "Oslo"}}],
                "user_input": [
                    {"type": "human", "content": "Book a seat"},
                    {"type": "ai", "tool_calls": [{"name": "book", "args": {"to": "oslo"}}]},
                ],
            },
            {
                "expected_tool_calls": [call("book", seats=2)],
                "tool_calls": [call("book", seats="2")],
            },
            {"expected_tools": "book", "choices": [{"message": {"tool_calls": [call("book")]}}]},
            {"expected_tools": ["book"], "output": [{"type": "function_call", "name": "book"}]},
            {"expected_tools": "find, book", "tools_called": "book; find"},
            {"expected_tools": [], "tool_calls": None},
        ],
    )
    def test_each_tool_s_names_are_read(self, fields):
        found = gate([{"id": 1} | fields])
        assert (gated(found), found.gate["mean"]) == (["tool_correctness"], 1)

    @pytest.mark.parametrize(
        ("called", "score"),
        [
            ([call("book", seats=3)], 1 / 2),
            ([call("book", seats=2), call("cancel")], 2 / 3),
            ([call("book", seats=2)] * 3, 1 / 2),
            ([call("cancel", seats=2)], 0),
            ([], 0),
        ],
    )
    def test_missing_needless_and_wrong_calls_count(self, called, score):
        found = gate([{"id": 1, "expected_tools": [call("book", seats=2)], "tool_calls": called}])
        assert found.gate["mean"] == pytest.approx(score)

    def test_a_red_names_the_tools_but_not_their_arguments(self):
        evals = rows(20, expected_tools=["book"])
        before, after = (rows(20, tool_calls=[call(x, who="Ingrid")]) for x in ("book", "cancel"))
        found = gate(after, eval=evals, baseline=before)
        assert found.code == 1 and "It called `cancel`, and should call `book`" in found.summary
        assert "Ingrid" not in found.published()

    def test_calls_that_are_no_longer_written_do_not_pass(self):
        evals = rows(20, expected_tools=["book"])
        before = rows(20, score=0.9, tool_calls=["book"])
        assert gate(rows(20, score=0.9), eval=evals, baseline=before).code == 2

    def test_a_call_without_a_name_is_an_error_with_its_line(self):
        found = gate([{"id": 1, "expected_tools": [{"args": {}}]}])
        assert "results.jsonl:1: a tool call has no name" in found.report["error"]


class TestClaude:
    """These run against a loopback mock of the API."""

    @staticmethod
    def literal(request):
        data = request.data
        if "Nein" in data["answer"]:
            return message({"verdict": "declines"})
        is_right = any(text in data["answer"] for text in data["references"])
        return message({"verdict": "correct" if is_right else "incorrect"})

    @pytest.fixture
    def server(self, monkeypatch):
        with FakeAnthropic(self.literal) as fake:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
            yield fake

    def judged(self, texts, **settings):
        evals = [*eval_set(), {"id": "u", "query": "Wer hat gewonnen?", "should_refuse": True}]
        results = [*answers(texts), {"id": "u", "answer": "Nein, das sage ich nicht."}]
        claude = {"judge": "claude", "anthropic_api_key": "sk-ant-test", "cache": "none"}
        return run(eval=evals, results=results, state="state", **claude, **settings)

    def test_it_judges_each_answer_once(self, server):
        found = self.judged(RIGHT)
        assert (found.code, found.gate["mean"], len(server.requests)) == (0, 1, 13)
        assert found.scores["u"]["refusal_correctness"] == 1
        self.judged(RIGHT)
        assert len(server.requests) == 13
        assert self.judged(SHUFFLED).gate["mean"] == 0

    def test_a_failure_or_the_cap_leaves_rows_unscored(self, server):
        assert "cap of 5" in self.judged(RIGHT, claude_max_calls=5).report["error"]
        assert len(server.requests) == 5
        server.respond = lambda _: error(401)
        assert "rejected the key" in self.judged(SHUFFLED).report["error"]
