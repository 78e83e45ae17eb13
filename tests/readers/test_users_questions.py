"""Only what users asked is judged, and whatever else a log holds is counted."""

import json
import random
from collections import Counter
from datetime import timedelta

import pytest

from evaldrift.errors import Unavailable
from evaldrift.readers import ReadOptions, read_eval, read_traffic
from evaldrift.readers.traffic.chat_questions import with_questions_asked
from evaldrift.records import NotFromUsers
from tests.reading import save, sources, utc
from tests.running import read_rows

NOW = utc(2026, 6, 30)
EVAL = [f"how do I renew pass {n}" for n in range(100)]
USERS = [f"where is dock {n}" for n in range(1000)]
JSON_ONLY = "Respond only with valid JSON."


@pytest.fixture
def read(tmp_path):
    def read(rows, evals=(), sample_size=None, **options):
        rows = [{"query": row} if isinstance(row, str) else row for row in rows]
        return read_traffic(
            sources(save(tmp_path / "log.jsonl", rows)),
            ReadOptions(**options),
            latest=timedelta(days=30),
            now=NOW,
            sample_size=sample_size,
            seed=0,
            eval_texts=evals,
        )

    return read


def ago(days):
    return (NOW - timedelta(days=days)).isoformat()


def over_a_month(texts, first_day=0):
    step = 29 / len(texts)
    return [{"query": text, "ts": ago(first_day + n * step)} for n, text in enumerate(texts)]


def nightly(texts, nights):
    return [
        {"query": text, "ts": ago(night + 0.31 + n / 86_400)}
        for night in range(nights)
        for n, text in enumerate(texts)
    ]


def chat(*said):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": text} for n, text in enumerate(said)]}


def replays(found):
    return found.set_aside.not_from_users.get(NotFromUsers.REPLAY, 0)


class TestReplays:
    @pytest.mark.parametrize("runs", [2, 30])
    @pytest.mark.parametrize("logged_as", ["{}", "{}?", "Use the context.\nQuestion: {}\nAnswer:"])
    def test_they_go_before_the_sample_is_drawn(self, read, runs, logged_as):
        found = read(USERS + [logged_as.format(text) for text in EVAL] * runs, EVAL, 1000)
        assert found.texts == tuple(USERS)
        assert found.stats.skipped == {"a replay of the eval set": 100 * runs}

    def test_the_eval_set_may_have_grown_since(self, read):
        assert replays(read(USERS + EVAL[:70] * 30, EVAL)) == 2100

    @pytest.mark.parametrize(("texts", "nights"), [(EVAL, 1), (EVAL[:20], 29)])
    def test_times_show_a_single_run_or_a_smoke_test(self, read, texts, nights):
        found = read(over_a_month(USERS) + nightly(texts, nights), EVAL)
        assert found.texts == tuple(USERS)

    def test_users_who_ask_an_eval_query_still_count(self, read):
        asked = [row | {"feedback": "up"} for row in over_a_month(EVAL[:1] * 60)]
        found = read(nightly(EVAL, 29) + over_a_month(USERS) + asked, EVAL)
        assert (found.texts.count(EVAL[0]), found.ratings.count(1)) == (60, 60)

    @pytest.mark.parametrize("evals", [USERS[::10], USERS[:100], USERS[:600]])
    @pytest.mark.parametrize("exported", [1, 2])
    def test_a_sample_of_the_log_is_none(self, read, evals, exported):
        assert replays(read(over_a_month(USERS) * exported, evals)) == 0

    def test_popular_questions_are_none(self, read):
        popular = [text for rank, text in enumerate(EVAL, 1) for _ in range(300 // (rank + 2))]
        assert replays(read(USERS + popular, EVAL)) == 0

    def test_uneven_runs_leave_nothing_to_judge(self, read):
        rng = random.Random(0)
        found = read([text for text in EVAL * 30 if rng.random() < 0.9], EVAL)
        assert found.set_aside.has_no_users

    def test_they_do_not_keep_a_log_young(self, read):
        found = read(over_a_month(USERS, first_day=20) + nightly(EVAL, 29), EVAL)
        assert found.stats.newest == NOW - timedelta(days=20)

    @pytest.mark.parametrize("since", ["2020-01-01", "2020-01-25"])
    def test_real_searches_all_count(self, read, data, since):
        rows = read_rows(data / "bing-covid/queries.jsonl")
        rows = [row for row in rows if row["timestamp"] >= since]
        texts = [row["text"] for row in rows]
        most_popular = [text for text, _ in Counter(texts).most_common(100)]
        for evals in (most_popular, random.Random(0).sample(texts, 100)):
            assert read(rows, evals).in_window == len(rows)


class TestMachines:
    @pytest.mark.parametrize("text", ["ping", "PING 17", "/start", "/help@dock_bot", "__warmup__"])
    def test_health_checks_and_commands(self, read, text):
        found = read(USERS + [text] * 700)
        assert (found.in_window, found.stats.skipped) == (1000, {"a health check or command": 700})

    @pytest.mark.parametrize(
        "text",
        ["[REDACTED]", "redacted-by-litellm", "<content hidden>", "****", "undefined", "{{query}}"],
    )
    def test_placeholders_are_unread_and_keep_their_position(self, read, text):
        found = read([text] * 1000 + USERS)
        assert (found.stats.unread_share, found.positions[0]) == (0.5, 1000)
        assert read([text] * 1000 + USERS, where="query != null").stats.unread_share == 0

    @pytest.mark.parametrize(
        "text", ["test", "health check", "masked", "ping pong table", "n95", "/etc/hosts is empty"]
    )
    def test_keywords_are_questions_even_after_another(self, read, text):
        rows = [{"query": query, "session_id": "s"} for query in ("day pass price", text)]
        assert read(rows).in_window == 2

    def test_a_log_of_nothing_else_is_unavailable(self, read):
        with pytest.raises(Unavailable, match="all placeholders, health checks"):
            read(["ping", "[REDACTED]"] * 200)

    @pytest.mark.parametrize(
        "mark",
        [
            *({"is_bot": True}, {"isUser": "false"}, {"direction": "Outbound"}),
            *({"author": {"bot": True}}, {"subtype": "bot_message"}),
        ],
    )
    def test_rows_marked_as_a_bots(self, read, mark):
        found = read([{"query": "refund", "is_bot": False}, {"query": "Here you are", **mark}])
        assert (found.texts, found.stats.skipped) == (("refund",), {"marked as a bot's": 1})

    def test_a_mark_on_every_row_names_the_channel(self, read):
        assert read([{"query": text, "type": "bot"} for text in USERS]).in_window == 1000

    def test_a_retried_request_counts_once(self, read):
        rows = [{"query": "refund", "request_id": id_} for id_ in ["a", "b"] + ["c"] * 700]
        found = read(rows)
        assert (found.in_window, found.stats.skipped) == (3, {"a retry of a request": 699})

    def test_an_id_that_different_queries_share_is_no_requests(self, read):
        assert read([{"query": text, "request_id": "x"} for text in USERS * 2]).in_window == 2000


class TestRepeatedTexts:
    def test_one_text_is_cut_to_a_tenth_and_where_drops_it(self, read):
        rows = USERS + ["where is my bike"] * 700
        found = read(rows)
        [text] = found.set_aside.repeated
        assert (text.position, text.count, found.in_window) == (1000, 700, 1111)
        assert read(rows, where=f"query_checksum != {text.checksum}").texts == tuple(USERS)

    def test_a_long_text_is_cut_by_its_length(self, read):
        assert read(USERS + ["Answer politely. " * 100] * 60).in_window == 1001

    def test_a_tested_question_from_many_users_keeps_its_weight(self, read):
        asked = [{"query": EVAL[0], "user_id": f"u{n}"} for n in range(700)]
        assert read(USERS + asked, EVAL).in_window == 1700
        assert read(USERS + EVAL[:1] * 700, EVAL).in_window == 1111

    def test_a_monitor_does_not_keep_a_log_young(self, read):
        found = read(over_a_month(USERS, first_day=20) + over_a_month(["are you alive bot"] * 900))
        assert found.stats.newest == NOW - timedelta(days=20)

    def test_a_menu_is_left_alone(self, read):
        assert read(USERS[:5] * 200).in_window == 1000


class TestTheAppsOwnPrompts:
    @pytest.mark.parametrize(
        "template",
        [
            "Write a title of three words for this chat.\n<chat>\nUSER: {}\nASSISTANT: Hi\n</chat>",
            "Rewrite this as a search query for the help centre: {}",
            '"{}"\nIs that message safe? Reply with one word only.',
        ],
    )
    def test_a_template_around_another_rows_query(self, read, template):
        found = read(USERS + [template.format(text) for text in USERS])
        assert found.texts == tuple(USERS)
        assert found.stats.skipped == {"the app's own prompt": 1000}

    def test_a_template_around_the_only_copy_of_a_question_stays(self, read):
        template = "Answer from the context, and cite it.\nContext\nQuestion: {}"
        rows = [*USERS, "Context", *map(template.format, USERS[:100] + EVAL)]
        assert read(rows).in_window == len(rows)

    def test_pasted_threads_stay(self, read):
        thread = "Can you sum up this chat with support?\nUser: bike {} broke\nAgent: Sorry."
        assert read(USERS + [thread.format(n) for n in range(300)]).in_window == 1300


class TestWhatTheUserCameFor:
    @pytest.mark.parametrize(
        "said",
        [
            *("my postcode is LS1 4AP", "LS1 4AP", "My name is Ada Byron", "ada@example.com"),
            *("sure, my order number is ORD-48213", "my address is 12 High Street, Leeds"),
        ],
    )
    def test_details_follow_up_a_question(self, read, said):
        assert read([chat("refund my pass", "Sure.", said)]).texts == ("refund my pass",)
        rows = [{"query": text, "session_id": "s"} for text in ("refund my pass", said)]
        assert read(rows).texts == ("refund my pass",)

    @pytest.mark.parametrize(
        ("assistant", "said", "judged"),
        [
            ("Which town are you in?", "Leeds", "refund my pass"),
            ("Which town are you in?", "where is the nearest dock", "where is the nearest dock"),
            ("Done. Anything else?", "helmet sizes", "helmet sizes"),
            ("What is the problem?", "the lock broke", "the lock broke"),
            ("Done.", "my address is wrong", "my address is wrong"),
        ],
    )
    def test_an_answer_to_the_assistant_is_no_question(self, read, assistant, said, judged):
        assert read([chat("refund my pass", assistant, said)]).texts == (judged,)

    def test_a_turn_that_most_chats_end_with_is_a_template(self, read):
        found = read([chat(text, "OK", JSON_ONLY) | {"answer": "Here."} for text in USERS])
        assert (found.texts, set(found.answers)) == (tuple(USERS), {"Here."})

    def test_a_popular_opening_is_no_template(self, read):
        rows = [chat("refund my pass", "Sure.", f"my postcode is LS{n} 4AP") for n in range(50)]
        assert read(rows).texts == ("refund my pass",) * 50

    def test_the_eval_sets_chats_are_read_alike(self, tmp_path):
        files = sources(save(tmp_path / "e.jsonl", [chat(x, "OK", JSON_ONLY) for x in EVAL]))
        found = with_questions_asked(read_eval(files, ReadOptions()), files, ReadOptions())
        assert [query.question for query in found.queries] == EVAL
        assert {query.text for query in found.queries} == {JSON_ONLY}

    @pytest.mark.parametrize("said", ["What about Omicron?", "how about refunds", "But I lost it"])
    def test_carrying_on_needs_a_conversation(self, read, said):
        assert read(["refund", said]).in_window == 2

    def test_real_conversations_keep_their_question(self, read, data):
        chats = [row["turns"] for row in read_rows(data / "mtrag-chats/chats.jsonl")]
        said = [[text for turn in turns for text in (turn, "Here it is.")] for turns in chats]
        plain = read([chat(*turns) for turns in said])
        assert read([chat(*turns, "my postcode is LS1 4AP") for turns in said]).texts == plain.texts
        assert read([turn for turns in chats for turn in turns]).set_aside.follow_ups < 10


class TestSharedIds:
    MEMBERS = [{"query": text, "user_id": f"u{n}"} for n, text in enumerate(USERS[:550])]

    @pytest.mark.parametrize("user", [0, "0", "Visitor"])
    def test_placeholders_are_nobody(self, read, user):
        visitors = [{"query": text, "user_id": user} for text in USERS[550:]]
        assert read(self.MEMBERS + visitors).in_window == 1000

    @pytest.mark.parametrize(("texts", "judged"), [(USERS[550:], 1000), (USERS[:5] * 90, 561)])
    def test_many_sessions_are_a_crowd_unless_they_repeat(self, read, texts, judged):
        rows = [{"query": x, "user_id": "widget", "session_id": n} for n, x in enumerate(texts)]
        assert read(self.MEMBERS + rows).in_window == judged


class TestTimes:
    @pytest.mark.parametrize(
        "time",
        [
            {"ts": {"$date": "2025-03-14T09:00:00Z"}},
            {"createdAt": {"$date": {"$numberLong": "1741942800000"}}},
            {"timestamp": {"_seconds": 1741942800, "_nanoseconds": 0}},
            {"asctime": "2025-03-14 09:00:00,000"},
            {"time": "/Date(1741942800000)/"},
        ],
        ids=json.dumps,
    )
    def test_more_spellings(self, read, time):
        assert read([{"query": "refund", **time}]).stats.newest == utc(2025, 3, 14, 9)

    @pytest.mark.parametrize(("months", "unknown"), [([3], False), ([3, 5], True)])
    def test_ambiguous_dates_may_hide_the_latest_month(self, read, months, unknown):
        rows = [{"query": "refund", "date": f"01/0{month}/2026"} for month in months]
        assert read(rows).set_aside.latest_days_unknown is unknown

    @pytest.mark.parametrize("renamed", [{"query": "msg"}, {"ts": "zeit"}])
    def test_the_latest_rows_are_unread_after_a_rename(self, read, renamed):
        rows = over_a_month(USERS, first_day=20)[::-1] + over_a_month(USERS)[::-1]
        rows[-100:] = [{renamed.get(key, key): row[key] for key in row} for row in rows[-100:]]
        stats = read(rows).stats
        assert stats.unread_share < 0.25 and stats.latest_unread_share > 0.7
