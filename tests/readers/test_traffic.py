"""Which rows of a log are judged: its latest days, its questions, and no user too often."""

import json
import random
from collections import Counter
from datetime import timedelta

import pytest

from evaldrift.readers import ReadOptions, describe, read_traffic
from tests.reading import FORMATS, save, sources, traffic, utc

NOW = utc(2026, 6, 30)


@pytest.fixture
def read(tmp_path):
    def read(rows, start=None, end=None, **options):
        files = sources(save(tmp_path / "log.jsonl", rows))
        span = {"start": start, "end": end, "latest": timedelta(days=30), "now": NOW}
        return read_traffic(files, ReadOptions(**options), **span, seed=0)

    return read


def ago(days):
    return (NOW - timedelta(days=days)).isoformat()


def days(span, each=10, key="query", time="ts", **extra):
    return [{key: f"day {d} item {n}", time: ago(d), **extra} for d in span for n in range(each)]


def chat(*said):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": text} for n, text in enumerate(said)]}


class TestLatestDays:
    def test_a_year_is_judged_on_its_last_month(self, read):
        found = read(days(range(365)))
        assert (found.in_window, found.stats.count, found.set_aside.older) == (310, 3650, 3340)
        assert found.set_aside.since == NOW - timedelta(days=30)
        assert (found.stats.skipped, found.stats.unread) == ({"outside the window": 3340}, {})

    def test_an_old_log_has_its_own_last_month(self, read):
        found = read(days(range(400, 500)))
        assert (found.in_window, found.stats.newest) == (310, NOW - timedelta(days=400))

    def test_as_of_moves_the_month(self, read):
        found = read(days(range(365)), end=NOW - timedelta(days=100))
        assert {int(text.split()[1]) for text in found.texts} == set(range(100, 131))

    def test_the_reranker_keeps_every_score(self, read):
        assert len(read(days(range(365), reranker_score=0.5)).reranker.values) == 3650

    @pytest.mark.parametrize("strays", [["2099-01-01"], [ago(0)], [ago(n) for n in range(8)]])
    @pytest.mark.parametrize("age", [20, 400])
    def test_strays_set_neither_age_nor_window(self, read, strays, age):
        found = read(days(range(age, age + 90)) + [{"query": "x", "ts": ts} for ts in strays])
        assert found.stats.newest == NOW - timedelta(days=age)
        assert found.set_aside.older == 590

    def test_traffic_that_resumed_is_no_stray(self, read):
        assert read(days(range(100, 130), 300) + days([0], 150)).in_window == 150

    def test_a_log_with_few_times_or_unclear_ones_is_whole(self, read):
        assert read(days(range(100), 1) + days([0], 200, time="other")).in_window == 300
        unclear = [{"query": "refund", "date": f"0{n}/0{n + 1}/2025"} for n in range(1, 9)]
        assert read(unclear).in_window == 8

    @pytest.mark.parametrize("name", ["inserted_at", "receivedAt", "Sent On", "updated_at"])
    def test_names_for_a_time(self, read, name):
        assert read(days([3], time=name)).stats.newest == NOW - timedelta(days=3)

    @pytest.mark.parametrize("name", ["expires_at", "signup_date", "account_created_at"])
    def test_other_dates_are_not_the_rows(self, read, name):
        assert read(days([3], time=name)).stats.newest is None


class TestUnreadRows:
    @pytest.mark.parametrize(
        ("row", "cause"),
        [
            ({"query": " ", "ts": ago(1)}, "blank query"),
            ({"query": None, "ts": ago(1)}, "blank query"),
            ({"msg": "refund", "ts": ago(1)}, "no query field"),
            ({"query": "refund", "ts": "soon"}, "no readable time"),
        ],
    )
    def test_each_cause_is_counted(self, read, row, cause):
        stats = read(days([1]) + [row] * 90, start=NOW - timedelta(days=7)).stats
        assert (stats.unread, stats.unread_share) == ({cause: 90}, pytest.approx(0.9))

    def test_a_trace_id_does_not_excuse_a_renamed_field(self, read):
        rows = days([1]) + days([1], 90, key="msg")
        traced = [row | {"trace_id": f"t{n}"} for n, row in enumerate(rows)]
        assert read(traced).stats.unread == {"no query field": 90}

    def test_only_the_window_counts(self, read):
        assert read(days(range(60)) + days(range(60, 365), key="msg")).stats.unread_share == 0
        lately = read(days(range(15), key="msg") + days(range(15, 365))).stats
        assert lately.unread_share == pytest.approx(15 / 46)

    @pytest.mark.parametrize(
        ("row", "options"),
        [
            ({"role": "assistant", "content": "Here you are."}, {}),
            ({"sender": "bot", "query": "Here you are."}, {}),
            ({"event": "click", "doc": 3}, {}),
            ({"query": ""}, {"where": "query != null"}),
            ({"trace_id": "t", "attributes": {"http.route": "/health"}}, {}),
        ],
    )
    def test_skips_by_design_are_not_unread(self, read, row, options):
        found = read([{"query": "refund", "event": "search"}] + [row] * 9, **options)
        assert (found.texts, found.stats.unread_share) == (("refund",), 0)
        assert sum(found.stats.skipped.values()) == 9

    @pytest.mark.parametrize("name", sorted(path.name for path in (FORMATS / "prod").iterdir()))
    def test_no_sample_has_unread_rows(self, name):
        assert traffic(FORMATS / "prod" / name).stats.unread == {}


class TestConversations:
    @pytest.mark.parametrize(
        "said",
        [
            *("thanks", "Why?", "and for kids?", "?", "👍", "ok, thank you so much!", "谢谢"),
            *("tell me more", "that didn't help", "Danke schön"),
            *("can you explain that again", "how long does that take?", "the second one"),
        ],
    )
    def test_follow_ups_need_no_id(self, read, said):
        found = read([{"query": said}, {"query": "refund"}])
        assert (found.texts, found.positions, found.set_aside.follow_ups) == (("refund",), (1,), 1)

    @pytest.mark.parametrize(
        "said",
        ["refund", "help", "退款", "Is it possible to cancel?", "thanks, now where is my parcel"],
    )
    def test_a_later_turn_may_ask_something(self, read, said):
        rows = [{"query": text, "session_id": "s"} for text in ("day pass price", said)]
        assert read(rows).in_window == 2

    @pytest.mark.parametrize("key", ["conversation_id", "sessionId", "user_id"])
    @pytest.mark.parametrize("said", ["is it free?", "in French", "48213", "What about weekends?"])
    def test_some_turns_are_follow_ups_only_after_a_question(self, read, key, said):
        turns = [("a", said, 0.999), ("a", "day pass price", 1), ("b", said, 1)]
        found = read([{key: id_, "query": text, "ts": ago(when)} for id_, text, when in turns])
        assert found.positions == (1, 2)

    def test_a_whole_conversation_gives_its_last_question(self, read):
        found = read([chat("helmet size", "M", "day pass price", "5", "and for kids?", "3", "ok")])
        assert (found.texts, found.answers) == (("day pass price",), ("5",))

    def test_a_log_of_requests_counts_a_question_once(self, read):
        said = ["day pass price", "5", "why?", "Costs.", "thanks"]
        found = read([chat(*said[:n]) for n in (1, 3, 5)] + [chat("refund")])
        assert found.texts == ("day pass price", "refund")

    def test_turns_flattened_into_a_span(self, read):
        turns = enumerate(chat("day pass price", "5", "thanks")["messages"])
        flat = {f"gen_ai.prompt.{n}.{key}": turn[key] for n, turn in turns for key in turn}
        assert read([{"attributes": flat}] * 2).texts == ("day pass price",) * 2

    def test_positions_are_those_of_the_listing(self, read, tmp_path):
        found = read([{"query": "thanks"}, {"query": ""}, *days(range(40), 1)])
        listed = describe(sources(tmp_path / "log.jsonl"), ReadOptions())[1]
        assert found.texts == tuple(listed[position] for position in found.positions)
        assert (len(listed), len(found.texts)) == (41, 31)


def sent(**counts):
    return [
        {"query": f"{user} item {i % 50}", "user_id": user}
        for user, n in counts.items()
        for i in range(n)
    ]


CROWD = sent(**{f"rider{n}": 4 for n in range(250)})


class TestUsers:
    @pytest.mark.parametrize("n", [500, 3000])
    def test_a_heavy_user_is_capped(self, read, n):
        found = read(CROWD + sent(script=n))
        assert (found.in_window, found.stats.count) == (1020, 1000 + n)
        assert (found.set_aside.capped_users, found.set_aside.capped) == (1, n - 20)

    @pytest.mark.parametrize(
        "rows",
        [
            sent(backend=1000),
            sent(backend=1000, a=3, b=3, c=3, d=3, e=3),
            sent(a=500, b=100, c=50),
            sent(**dict.fromkeys("abcdefghij", 300)) + CROWD[:100],
            sent(anonymous=2000) + CROWD,
        ],
    )
    def test_shared_accounts_and_few_users_are_left_alone(self, read, rows):
        assert read(rows).in_window == len(rows)

    def test_users_are_opaque_and_a_shared_account_is_nobody(self, read):
        users = read(sent(ada=2, bo=1, guest=1)).users
        assert users[0] == users[1] != users[2] and users[3] is None and "ada" not in users
        assert set(read(sent(backend=5)).users) == {None}

    @pytest.mark.parametrize(
        ("extra", "options"),
        [
            ({"metadata": {"user_id": 7}}, {}),
            ({"metadata": '{"userId": "7"}'}, {}),
            ({"attributes.user.id": "7"}, {}),
            ({"attributes": {"user": {"id": "7"}}}, {}),
            ({"user": "key", "end_user": "7"}, {}),
            ({"user": "x", "who": {"n": 7.0}}, {"user_field": "who.n"}),
        ],
    )
    def test_where_a_user_is_found(self, read, extra, options):
        found = read([{"query": "refund", **extra}, {"query": "refund"}], **options)
        assert found.users == read([{"query": "a", "uid": 7}, {"query": "a"}]).users

    def test_row_order_changes_nothing(self, read):
        leaning = [{"query": q, "session_id": n} for n in range(9) for q in ("is it free", "pass")]
        rows = CROWD + sent(script=500) + leaning
        first = read(rows)
        random.Random(0).shuffle(rows)
        second = read(rows)
        assert (Counter(first.texts), first.set_aside) == (Counter(second.texts), second.set_aside)


def span(id_, parent, kind, second, text=None, **attributes):
    attributes |= {"input.value": text} if text else {}
    ids = {"trace_id": "t", "span_id": id_, "parent_id": parent}
    return ids | {"span_kind": kind, "ts": 1.7e9 + second, "attributes": attributes}


class TestTraces:
    def test_a_top_span_whose_parent_was_not_exported(self):
        assert traffic(FORMATS.parent / "logs" / "orphan_root.jsonl").texts == (
            "how much is a day pass",
            "the dock will not release my bike",
            "I lost my helmet",
        )

    @pytest.mark.parametrize(
        "below",
        [
            [span("a", "r", "CHAIN", 1, "refund"), span("b", "a", "LLM", 0, "Rewrite: money back")],
            [span("a", "r", "RETRIEVER", 1, "refund"), span("b", "r", "LLM", 2, "Notes. refund")],
            [span("a", "r", "CHAIN", 1, "session 7"), span("b", "r", "LLM", 2, "refund")],
            [span("a", "b", "CHAIN", 1, "refund"), span("b", "a", "TOOL", 2, "in a loop")],
        ],
    )
    def test_the_highest_span_with_the_question_speaks(self, read, below):
        rows = [span("r", None, "SERVER", 0), *below]
        assert read(rows).texts == read(rows[::-1]).texts == ("refund",)

    def test_other_spans_give_the_user_the_answer_and_the_documents(self, read):
        documents = {"retrieval.documents.0.document.id": "d1"}
        documents["retrieval.documents.0.document.content"] = "Refunds take a week."
        rows = [
            span("r", None, "SERVER", 0, **{"user.id": "ada"}),
            span("a", "r", "CHAIN", 1, "refund"),
            span("b", "a", "RETRIEVER", 2, "refund", **documents),
            span("c", "a", "LLM", 3, "Rewrite", **{"output.value": "money back"}),
            span("d", "a", "LLM", 4, "Answer", **{"output.value": "In a week."}),
        ]
        found = read([*rows, {"query": "helmet"}])
        assert (found.answers[0], found.retrieved[0]) == ("In a week.", ("d1",))
        assert found.contexts == (("Refunds take a week.",), None) and found.users[0]


class TestDetails:
    @pytest.mark.parametrize(
        "name",
        [
            *("bedrock_invocations.jsonl", "langfuse_observations.jsonl", "langfuse_traces.jsonl"),
            *("langsmith_runs.jsonl", "litellm_payloads.jsonl", "openinference_spans.jsonl"),
            *("phoenix_dataframe.jsonl", "sharegpt.json", "table.csv"),
        ],
    )
    def test_answers_in_the_samples(self, name):
        answers = traffic(FORMATS / "prod" / name).answers
        assert answers == traffic(FORMATS / "prod/plain_prompt.jsonl").answers
        assert answers[0] == "Hold your member card against the dock reader."

    @pytest.mark.parametrize(
        ("extra", "contexts", "ids"),
        [
            ({"contexts": ["One text."], "retrieved_ids": "d1|d2"}, ("One text.",), ("d1", "d2")),
            ({"context": "One text."}, ("One text.",), None),
            ({"context": {"page": "home"}}, None, None),
            ({"retrieved": {"d1": 0.2, "d2": 0.9}}, None, ("d2", "d1")),
            ({"sources": json.dumps([{"id": 4, "text": "One text."}])}, ("One text.",), ("4",)),
            ({"retrieved_ids": "[d1", "answer": 2**70}, None, None),
        ],
    )
    def test_documents(self, read, extra, contexts, ids):
        found = read([{"query": "refund", **extra}] * 2)
        assert (found.contexts[0], found.retrieved[0]) == (contexts, ids)

    def test_a_reply_on_its_own_row(self, read):
        turns = chat("refund", "In a week.", "thanks", "Welcome.")["messages"]
        found = read([turn | {"conversation_id": "c"} for turn in turns])
        assert (found.texts, found.answers) == (("refund",), ("In a week.",))
