import json

import pytest

from tests.reading import FORMATS, save, traffic

FILES = FORMATS.parent / "failing"


@pytest.fixture
def read(tmp_path):
    return lambda rows, **options: traffic(save(tmp_path / "log.jsonl", rows), **options)


def column(name, values):
    return [{"query": f"item {n}", name: value} for n, value in enumerate(values)]


@pytest.mark.parametrize(
    ("name", "values", "ratings"),
    [
        ("feedback", ["thumbs_up", "Thumbs Down", None, "too slow"], (1, 0, None, None)),
        ("feedback", ["👍", "👎🏽", "👍️", ":-1:", "not helpful", ""], (1, 0, 1, 0, 0, None)),
        ("was_helpful", [True, False, "TRUE", "no"], (1, 0, 1, 0)),
        ("rating", [1, 0, 1], (1, 0, 1)),
        ("rating", [1, 5, "3", 4.5], (0, 1, 0.5, 0.875)),
        ("rating", [0, 0, 0, 1, 5], (None, None, None, 0, 1)),
        ("rating", ["1/5", "★★★☆☆", "5 stars"], (0, 0.5, 1)),
        ("rating", [1, 5] * 100 + [99], (0, 1) * 100 + (None,)),
        ("vote", ["+1", "-1", 0], (1, 0, None)),
        ("user_feedback", [-1, -1], (0, 0)),
        ("thumbs", [1, 1], (1, 1)),
        ("stars", [1, 1], (0, 0)),
        ("nps", [0, 10, 5], (0, 1, 0.5)),
        ("thumbs_down", [True, False], (0, 1)),
        ("thumbs_up_down", [True, False], (1, 0)),
        ("negative_user_feedback", [True, False], (0, 1)),
        ("hasNegativeFeedback", [0, 0], (1, 1)),
        ("negative_feedback", ["thumbs_down", "wrong", "no"], (0, 0, 1)),
        ("Not helpful", ["Y", "N"], (0, 1)),
        ("unhelpful", [1, 0], (0, 1)),
        ("Response Helpful (Y/N)?", ["Y", "N"], (1, 0)),
        ("helpful_yes_no", ["yes", "no"], (1, 0)),
        ("label", ["thumbs_up", "good", "billing"], (1, None, None)),
        ("metadata", [{"rating": "up"}, '{"rating": "down"}'], (1, 0)),
        ("feedback", [{"score": 1, "comment": "x"}, {"score": 0}, {"comment": "x"}], (1, 0, None)),
        ("score", [0, 1], (None, None)),
        ("reranker_score", [0.2, 0.9], (None, None)),
        ("judge_rating", [1, 5], (None, None)),
    ],
)
def test_columns(read, name, values, ratings):
    found = read(column(name, values))
    assert (found.ratings, found.ratings_doubt) == (ratings, None)


@pytest.mark.parametrize("values", [[1, 1], [0, 0], [1, 2, 3], [0, 2, 4], [1, 7], [4.3, 3.9]])
def test_an_unclear_scale_gives_no_ratings_and_says_why(read, values):
    found = read(column("rating", values))
    assert set(found.ratings) == {None} and "`rating` has" in found.ratings_doubt


@pytest.mark.parametrize("name", ["rating", "stars"])
@pytest.mark.parametrize("values", [[0] * 7 + [4] * 3, [1, 2, 3, 3, 3, 4], [0, 0, 0, 1, 3]])
def test_without_a_five_the_scale_may_start_at_zero(read, name, values):
    found = read(column(name, values))
    assert set(found.ratings) == {None} and "scale is unclear" in found.ratings_doubt


@pytest.mark.parametrize(
    ("name", "rating"),
    [
        *(("complained", 0), ("ui.isBad", 0), ("not_solved", 0), ("reported", 0)),
        *(("no_complaint", 1), ("badge", 1), ("self_reported_success", 1)),
    ],
)
def test_the_name_in_feedback_field_says_whether_true_is_good(read, name, rating):
    assert read(column(name, [True, False]), feedback_field=name).ratings == (rating, 1 - rating)


def test_the_scale_comes_from_rows_outside_the_sample_too(read):
    assert read(column("rating", [1] * 500 + [5]), sample_size=3).ratings == (0, 0, 0)


def test_a_flag_for_each_thumb(read):
    flags = [(True, False), (False, True), (False, False)]
    rows = [{"query": "refund", "thumbs_up": up, "thumbs_down": down} for up, down in flags]
    assert read(rows).ratings == (1, 0, None)


def otlp(pairs):
    return [{"key": key, "value": {"stringValue": str(value)}} for key, value in pairs.items()]


def evaluation(name, score):
    pairs = {"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": score}
    return {"name": "gen_ai.evaluation.result", "attributes": otlp(pairs)}


PRODUCERS = {
    "Langfuse export": lambda x: {"user-feedback": [x], "helpfulness": [0.5]},
    "Langfuse export, CSV": lambda x: {"user-feedback": json.dumps([x])},
    "Langfuse API": lambda x: {
        "scores": [
            {"name": "user-feedback", "value": x, "source": "API", "dataType": "NUMERIC"},
            {"name": "user-feedback", "value": 0.5, "source": "EVAL"},
            {"name": "toxicity", "value": 0.5, "source": "API"},
        ]
    },
    "Langfuse category": lambda x: {
        "scores": [
            {"name": "thumbs", "value": 0, "dataType": "CATEGORICAL", "stringValue": "ny"[x]}
        ]
    },
    "LangSmith": lambda x: {
        "feedback_stats": {"user_score": {"n": 1, "avg": x}, "correctness": {"n": 1, "avg": 0.5}}
    },
    "LangSmith frame": lambda x: {"feedback.user_score": x, "feedback.correctness": 0.5},
    "Phoenix frame": lambda x: {
        "name": "chain",
        "annotation_name": "user feedback",
        "annotator_kind": "HUMAN",
        "result.score": x,
    },
    "OpenTelemetry": lambda x: {
        "events": [evaluation("UserSatisfaction", x), evaluation("Relevance", 0.5)]
    },
}


@pytest.mark.parametrize("producer", PRODUCERS)
def test_producers(read, producer):
    assert read([{"input": "refund", **PRODUCERS[producer](x)} for x in (1, 0)]).ratings == (1, 0)


def test_feedback_field_takes_a_path_or_a_scores_name(read):
    rows = [{"query": "refund", "rating": 1 - x, "ui": {"smile": x}} for x in (1, 0)]
    assert read(rows, feedback_field="ui.smile").ratings == (1, 0)
    rows = [{"query": "refund", "scores": [{"name": "smile", "value": x}]} for x in (1, 0)]
    found = read(rows, feedback_field="smile")
    assert (found.ratings, found.stats.fields["feedback"]) == ((1, 0), "smile")


@pytest.mark.parametrize(
    "later",
    [
        {"query": "thanks", "session_id": "a"},
        {"role": "assistant", "content": "In a week.", "session_id": "a"},
        {"trace_id": "t", "parent_id": "r", "run_type": "llm", "input": "Notes and a refund"},
        {"trace_id": "t", "name": "vote", "comment": "far too slow"},
        {"request_id": "r1"},
        {"messages": [["user", "refund"], ["assistant", "In a week."], ["user", "why?"]]},
    ],
)
def test_a_vote_on_another_row_belongs_to_its_question(read, later):
    first = {"query": "refund", "session_id": "a", "trace_id": "t", "id": "r1"}
    found = read([first, {"query": "helmet", "session_id": "b"}, later | {"feedback": "down"}])
    assert (found.texts, found.ratings, found.stats.unread) == (("refund", "helmet"), (0, None), {})


def test_scores_exported_apart_from_their_traces(read):
    traces = [{"id": id_, "input": "refund"} for id_ in "abc"]
    named = [("b", "user-feedback", 1), ("a", "user-feedback", 0), ("c", "relevance", 1)]
    scores = [{"trace_id": id_, "name": name, "value": value} for id_, name, value in named]
    found = read(scores + traces)
    assert (found.ratings, found.stats.unread) == ((0, 1, None), {})


def test_a_rated_row_with_a_renamed_query_is_still_unread(read):
    rows = [{key: "my refund", "feedback": "up"} for key in ("query", "msg")]
    assert read(rows).stats.unread == {"no query field": 1}


def test_a_vote_inside_a_chat_is_for_the_question_before_it(read):
    def chat(*said):
        reply = {"role": "assistant", "content": "Yes."}
        pairs = ([{"role": "user", "content": q}, reply | {"feedback": vote}] for q, vote in said)
        return {"messages": [turn for pair in pairs for turn in pair]}

    rows = [chat(("refund", "up"), ("thanks", None)), chat(("refund", "up"), ("helmet", None))]
    assert read(rows).ratings == (1, None)


def vote(value, minute, **more):
    time = f"2026-12-30T10:{minute:02}:00Z"
    return {"name": "user_feedback", "value": value, "timestamp": time, **more}


@pytest.mark.parametrize("place", ["scores", "feedback", "rows of their own"])
@pytest.mark.parametrize(
    ("votes", "rating"),
    [
        ([vote(0, 0), vote(1, 1)], 1),
        ([vote(0, 1), vote(1, 0)], 0),
        ([vote(1, 0), vote(0, 0)], 0.5),
        ([vote(1, 0, timestamp=None), vote(0, 1)], 0.5),
        ([vote("up", 0), vote(0, 1, source="EVAL")], 1),
        ([vote(1, 0), vote(0, 0, timestamp="2026-12-30T10:30:00+01:00")], 1),
        ([vote(1, 0, user_id="a"), vote(0, 1, user_id="a"), vote(1, 2, user_id="b")], 0.5),
    ],
)
def test_a_users_later_vote_replaces_their_earlier_one(read, place, votes, rating):
    rows = [{"id": "t", "query": "refund"}]
    if place == "rows of their own":
        rows += [each | {"trace_id": "t"} for each in votes]
    else:
        rows[0][place] = votes
    assert read(rows).ratings == (rating,)


@pytest.mark.parametrize("export", ["24-langfuse-*", "25-phoenix-*", "26-open-webui-*"])
@pytest.mark.parametrize("reverse", [False, True])
def test_ratings_in_exports(export, reverse):
    found = traffic(*sorted(FILES.glob(export), reverse=reverse))
    assert (found.ratings, found.ratings_doubt, found.stats.unread) == ((1, 0, 1, 0), None, {})


def test_votes_that_join_no_query_are_reported():
    found = traffic(FILES / "25-phoenix-spans.json", FILES / "24-langfuse-scores.json")
    assert set(found.ratings) == {None}
    assert "no query in the log goes with 4 of its 4 ratings" in found.ratings_doubt


def test_a_vote_that_names_a_reply_is_for_its_question(read):
    said = [("user", "refund"), ("assistant", "In a week."), ("user", "helmet")]
    rows = [
        {"id": f"m{n}", "chat_id": "c", "role": role, "content": text}
        for n, (role, text) in enumerate(said)
    ]
    assert read([*rows, {"message_id": "m1", "vote": "down"}]).ratings == (0, None)
