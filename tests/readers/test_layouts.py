"""Exports whose rows are not one query to a line, and the errors that lead to a setting."""

import json
import re

import pytest

from evaldrift.errors import InputError
from evaldrift.readers import ReadOptions, describe
from tests.readers.test_eval import workbook
from tests.reading import FORMATS, eval_set, eval_texts, results, save, sources, traffic
from tests.running import read_rows, run

FILES = FORMATS.parent / "failing"
ASKED = [
    "Can I bring my bike on the ferry?",
    "When does the last boat leave on Sunday?",
    "How do I get a refund for a missed crossing?",
]
ANSWERS = [
    "Yes, bikes travel on the car deck.",
    "The last boat leaves at nine.",
    "Fill in the form under My trips.",
]
A, B, C = ASKED


@pytest.fixture
def file(tmp_path):
    def write(content, name="f"):
        return save(tmp_path / name, json.dumps(content) if isinstance(content, dict) else content)

    return write


def inspected(path, private=True, **options):
    return describe(sources(path), ReadOptions(**options), private=private)[1]


def offered_field(path, private=True):
    with pytest.raises(InputError) as raised:
        inspected(path, private)
    assert "ferry" not in str(raised.value)
    return re.findall(r"`(?:query-field: )?(.+?)`", str(raised.value))[-1]


@pytest.mark.parametrize(
    "name",
    [
        "01-librechat-export.json",
        "03-zendesk-tickets.json",
        "15-mlflow-table.json",
        "16-openai-evals-log.jsonl",
        "18-chatgpt-export.json",
        "20-bedrock-rag-eval.jsonl",
        "22-dialogflow.jsonl",
        "22-langsmith-dataset.csv",
        "22-litellm-spend-logs.jsonl",
        "22-watson-log.csv",
    ],
)
def test_queries_are_found_with_no_setting(name):
    assert inspected(FILES / name) == ASKED


@pytest.mark.parametrize("name", ["01-librechat*", "18-chatgpt*", "20-bedrock*", "22-watson*"])
def test_answers_are_found_too(name):
    assert list(traffic(*FILES.glob(name)).answers) == ANSWERS


@pytest.mark.parametrize(
    ("user", "bot"),
    [
        ({"isCreatedByUser": True, "sender": "Ana"}, {"isCreatedByUser": False, "sender": "Pilot"}),
        ({"is_user": 1}, {"is_user": 0}),
        ({"is_assistant": "false"}, {"is_assistant": "true"}),
        ({"sender": "visitor", "type": "text"}, {"sender": "bot", "type": "text"}),
        ({"author": {"role": "user"}}, {"author": {"role": "assistant"}}),
    ],
)
def test_who_is_speaking(file, user, bot):
    turns = [
        who | {"text": text, "chat_id": "c"}
        for who, text in [(user, A), (bot, ANSWERS[0]), (user, B), (bot, ANSWERS[1])]
    ]
    each_turn = traffic(file(turns))
    assert (each_turn.texts, each_turn.answers) == ((A, B), tuple(ANSWERS[:2]))
    each_chat = traffic(file([{"messages": turns[:2]}, {"messages": turns}]))
    assert (each_chat.texts, each_chat.answers) == ((A, B), tuple(ANSWERS[:2]))
    assert traffic(file({"messages": turns})).texts == (B,)
    saved = [turn | {"id": f"m{n}", "ts": 1798621200 + n} for n, turn in enumerate(turns)]
    assert traffic(file({"id": "c", "messages": saved})).texts == (A, B)


def test_is_bot_marks_a_speaker_in_a_chat_and_a_crawler_on_a_row(file):
    rows = [{"text": A, "is_bot": False}, {"text": B, "is_bot": True}]
    assert inspected(file(rows)) == [A, B]
    assert traffic(file([{"messages": rows}] * 2)).texts == (A, A)


def test_is_user_beside_a_query_is_no_speaker(file):
    rows = [{"query": A, "is_user": True}, {"query": B, "is_user": False}]
    assert inspected(file(rows)) == [A, B]


def test_turns_of_unknown_speakers_are_not_joined_into_one_query(file):
    turns = ([{"who": 1, "text": text}, {"who": 2, "text": "No, sorry."}] for text in ASKED)
    path = file([{"messages": pair} for pair in turns])
    assert inspected(path, query_field=offered_field(path)) == ASKED


def test_an_edited_chat_is_read_along_its_current_branch(file):
    def node(text, parent):
        return {
            "parent": parent,
            "message": {"author": {"role": "user"}, "content": {"parts": [text]}},
        }

    tree = {"a": node(A, "b"), "b": node(B, "a"), "c": node(C, "a")}
    assert inspected(file([{"mapping": tree, "current_node": "b"}, {"mapping": tree}])) == [B, C]


@pytest.mark.parametrize("key", ["tickets", "export_2026"])
@pytest.mark.parametrize(
    "beside", [{}, {"count": 3, "next_page": None}, {"users": [{"id": 7, "name": "Ana"}]}]
)
def test_a_list_of_records_is_no_ranking(file, key, beside):
    rows = [{"id": n, "created_at": "2026-12-30", "said": text} for n, text in enumerate(ASKED)]
    path = file({key: rows} | beside)
    assert inspected(path, query_field=offered_field(path)) == ASKED
    tickets = [{"subject": "Help", "body": text} for text in ASKED]
    assert inspected(file({key: tickets} | beside)) == ASKED


@pytest.mark.parametrize("hit", [{}, {"score": 1, "date": "2026-12-30"}, {"rank": 1, "title": "x"}])
def test_one_querys_ranking_is_still_a_ranking(file, hit):
    [row] = results(file({"refund": [{"id": "d1"} | hit]})).rows
    assert (row.id, row.retrieved) == ("refund", ("d1",))


def test_a_rare_name_never_competes_with_a_usual_one(file):
    rows = [{"question": text, "input_prompt": "Be brief."} for text in (A, B, "")]
    assert traffic(file(rows)).texts == (A, B)


def test_a_trace_without_an_input_has_it_on_its_spans():
    found = traffic(FILES / "27-langfuse-null-input.json")
    assert (len(found.texts), found.texts[2], found.stats.unread) == (6, "I lost my helmet", {})


def span(kind, text, parent=None, second=0):
    start = f"2026-12-30T09:00:0{second}Z"
    return {"type": kind, "input": text, "parentObservationId": parent, "startTime": start}


@pytest.mark.parametrize(
    "spans",
    [
        [span("GENERATION", B, "root"), span("CHAIN", A)],
        [span("TOOL", B), span("SPAN", C, "root"), span("GENERATION", A, "root", 1)],
        [span("GENERATION", B, second=2), span("GENERATION", A)],
        [span("GENERATION", f"Be brief. {A}", second=1), span("RETRIEVER", A)],
    ],
)
def test_which_of_a_traces_own_spans_gives_its_query(file, spans):
    rows = [{"id": id_, "input": None, "observations": spans} for id_ in "ab"]
    assert traffic(file(rows)).texts == (A, A)
    assert traffic(file(rows), query_field="input").texts == (A, A)


def test_a_table_with_its_columns_beside_its_rows(file):
    rows = results(FILES / "15-mlflow-table.json").rows
    assert [row.scores for row in rows] == [{"answer_correctness_v1_score": x} for x in (5, 4, 3)]
    assert [row.answer for row in rows] == ANSWERS
    table = {"cols": [{"name": "id"}, {"name": "question"}], "rows": [[1, A], [2, B]]}
    assert eval_texts(file({"data": table})) == [A, B]
    with pytest.raises(InputError, match=r"row 2\): not as many cells"):
        eval_texts(file(table | {"rows": [[1, A], [B]]}))


def test_an_openai_evals_log(file):
    path = FILES / "16-openai-evals-log.jsonl"
    assert run(results=path, model="none").gate["mean"] == pytest.approx(2 / 3)
    spec, report, *events = read_rows(path)
    interleaved = results(file([spec, *events[0::2], *events[:0:-2], report])).rows
    assert [(x.text, x.scores["correct"]) for x in interleaved] == [(A, 1), (B, 1), (C, 0)]
    assert results(file([spec, *events[:-1], report])).rows[2].scores == {"correct": None}
    with pytest.raises(InputError, match="stopped before its final_report"):
        results(file([spec, *events[:4]]))


def test_a_bedrock_rag_evaluation():
    rows = results(FILES / "20-bedrock-rag-eval.jsonl").rows
    found = [(row.answer, row.contexts, row.expected.answers) for row in rows]
    assert found == [(text, (text,), (text,)) for text in ANSWERS]


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("21-headerless-intents.csv", "1"),
        ("21-headerless-log.csv", "2"),
        ("22-gradio-flagged.csv", "q"),
    ],
)
def test_the_field_that_an_error_offers_works(name, field):
    assert offered_field(FILES / name) == field
    assert inspected(FILES / name, query_field=field) == ASKED


@pytest.mark.parametrize(
    "rows",
    [
        [["lost my helmet", "gear"], [A, "bike"]],
        [[A, "bike"], ["send a note to my skipper", "text"], [B, "time"]],
        [[A, "1"], [B, "2"]],
    ],
)
def test_a_first_row_or_a_label_that_looks_like_a_header(file, tmp_path, rows):
    lines = "".join(",".join(row) + "\n" for row in rows)
    for path in (file(lines, "e.csv"), workbook(tmp_path / "e.xlsx", Sheet=rows)):
        queries = eval_set(path, query_field=offered_field(path), label_field="2").queries
        assert [[query.text, query.label] for query in queries] == rows


@pytest.mark.parametrize(
    "above", ["Export,\n,\n", "# From: desk\n# On: Monday\n", "sep=,\n", "```csv\n"]
)
def test_notes_above_a_table_whose_header_is_missing_or_unknown(file, above):
    rows = f"1,{A}\n   \n2,{B}\n"
    assert eval_texts(file(above + rows, "e.csv"), query_field="2") == [A, B]
    path = file(f"{above}nr,frage\n{rows}", "e.csv")
    with pytest.raises(InputError, match="The likeliest is `frage`"):
        eval_texts(path)
    assert eval_texts(path, query_field="frage") == [A, B]


def test_other_fields_take_a_columns_number():
    path = FILES / "21-headerless-log.csv"
    found = traffic(path, query_field="2", time_field="1", feedback_field="4")
    assert (found.ratings, found.times[1] - found.times[0]) == ((1, 0, 1), 60)


def test_a_columns_number_leaves_other_tables_alone(file):
    assert eval_texts(file(f"query,intent\n{A},my bike\n", "e.csv"), query_field="2") == [A]
    with pytest.raises(InputError, match="`query-field: 1`"):
        eval_texts(FILES / "21-headerless-intents.csv", query_field="2")


def test_a_header_of_questions_is_read_once_it_is_named(file):
    path = file(f"Who are you?,What would you like to ask?\nAna,{A}\nBo,{B}\n", "form.csv")
    with pytest.raises(InputError, match="If it is one, set query-field to the name"):
        inspected(path)
    assert inspected(path, query_field="What would you like to ask?") == [A, B]


def test_a_rare_name_is_offered_only_outside_ci(file):
    path = file([{"output": "No, sorry.", "anfrage": {"wortlaut": text}} for text in ASKED])
    with pytest.raises(InputError, match="Outside CI, `evaldrift inspect` names") as raised:
        inspected(path)
    assert "wortlaut" not in str(raised.value)
    assert inspected(path, query_field=offered_field(path, private=False)) == ASKED
