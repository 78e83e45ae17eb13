import json
import subprocess
from pathlib import Path

import pytest

from evaldrift.app import cli
from evaldrift.app.label.actions import Reply
from evaldrift.curation.answers import Choice
from evaldrift.curation.edits import Labels
from evaldrift.errors import InputError
from tests.curation.pages import CORPUS, DOCUMENT_OF, LOG, actions_on, answer_pick, read, save
from tests.drift.sundays import EVAL, NEW, texts_of
from tests.drift.test_kinds import comparisons
from tests.running import command, read_rows, run, write_rows


def test_labelling_what_the_meter_asks_for_earns_fresh_and_the_run_agrees():
    assert run(eval=EVAL, prod=LOG).code == 1
    with actions_on(eval=EVAL, prod=LOG, corpus=CORPUS) as actions:
        picks = [answer_pick(actions) for _ in range(actions.meter()["more"])]
        meter = actions.meter()
        save(actions)
    assert all(pick["query"] in NEW for pick in picks[:3])
    offered = [[document["id"] for document in pick["documents"]] for pick in picks]
    assert DOCUMENT_OF[picks[0]["query"]] in offered[0][:5]
    found = run(eval="eval.jsonl", prod=LOG)
    assert found.drift["verdict"] == meter["verdict"] == "fresh"
    assert found.drift["uncovered"]["share"] == pytest.approx(meter["share"])


def test_a_new_row_has_its_date_and_the_id_of_its_trace():
    with actions_on(eval=EVAL, prod=LOG, as_of="2027-01-02") as actions:
        answer_pick(actions)
        save(actions)
    row = read_rows("eval.jsonl")[-1]
    [source] = [own for own in LOG if own["trace_id"] == row["source_trace"]]
    assert (source["query"], row["added_on"]) == (row["query"], "2027-01-02")


def test_a_red_report_leads_to_the_page():
    step = run(eval=EVAL, prod=LOG).report["next_steps"][0]
    assert step.startswith("`evaldrift label --eval=eval.jsonl --prod=prod.jsonl`")


def test_a_rejected_query_rules_out_its_topic_and_is_not_offered_again():
    with actions_on(eval=EVAL, prod=LOG) as actions:
        topics = actions.state()["topics_left"]
        rejected = answer_pick(actions, Choice.OUT_OF_SCOPE)
        assert actions.state()["topics_left"] == topics - 1
        save(actions)
        later = [answer_pick(actions)["query"] for _ in range(8)]
    assert rejected["query"] not in later
    excused = run(eval="eval.jsonl", prod=LOG).drift["out_of_scope"]
    assert excused >= rejected["share_ruled_out"] > 0


def test_a_topic_ruled_missing_is_offered_next():
    with actions_on(eval=EVAL, prod=LOG) as actions:
        for _ in range(5):
            topic = actions.answer(Reply(actions.state()["topic"]["key"], Choice.SKIP))["topic"]
        state = actions.answer(Reply(topic["key"], Choice.MISSING))
    assert state["pick"]["topic"] == topic["name"]


def test_a_missing_kind_is_offered_first():
    with actions_on(eval=EVAL, prod=texts_of(0, comparisons(175))) as actions:
        assert [answer_pick(actions)["topic"] for _ in range(5)] == ["comparisons"] * 5


@pytest.mark.parametrize(
    ("labels", "asked"),
    [
        ({"relevant_ids": ["a"]}, (True, False, [])),
        ({"reference": "Yes."}, (False, True, [])),
        ({"intent": "billing"}, (False, False, ["billing"])),
        ({}, (False, False, [])),
    ],
)
def test_only_the_eval_sets_own_kinds_of_label_are_asked_for(labels, asked):
    with actions_on(eval=[{"query": x["query"], **labels} for x in EVAL], prod=LOG) as actions:
        asks = actions.state()["asks"]
    assert (asks["documents"], asks["reference"], asks["intents"]) == asked


def test_an_answer_counts_once_and_only_for_what_is_shown():
    with actions_on(eval=EVAL, prod=LOG) as actions:
        pick = answer_pick(actions)
        with pytest.raises(InputError, match="already answered"):
            actions.answer(Reply(pick["key"], Choice.ADD, pick["query"], Labels(("a",))))
        shown = actions.preview()["digest"]
        answer_pick(actions)
        with pytest.raises(InputError, match="no longer the ones that were shown"):
            actions.save(shown)
    assert read_rows("eval.jsonl") == EVAL


def test_unsaved_answers_stay_out_of_git():
    subprocess.run(["git", "init", "-q"], check=True)
    with actions_on(eval=EVAL, prod=LOG) as actions:
        pick = answer_pick(actions)
    [kept] = Path(".evaldrift/answers").glob("*.json")
    assert pick["query"] in kept.read_text()
    assert ".evaldrift" not in subprocess.check_output(["git", "status", "--short"], text=True)


def test_one_eval_set_has_one_page_at_a_time(capsys):
    with actions_on(eval=EVAL, prod=LOG):
        assert command("label", eval="eval.jsonl", prod="prod.jsonl") == 2
    assert "already open" in capsys.readouterr().err


def test_a_file_that_cannot_take_a_row_is_refused_before_any_labelling(capsys):
    columns = {name: [row[name] for row in EVAL] for name in EVAL[0]}
    Path("eval.json").write_text(json.dumps(columns))
    assert command("label", eval="eval.json", prod=LOG) == 2
    assert "eval.json" in capsys.readouterr().err


def test_it_refuses_to_run_in_ci(capsys):
    write_rows("prod.jsonl", LOG)
    assert cli.main(["label", "--prod=prod.jsonl"], {"CI": "true"}) == 2
    assert "does not run in CI" in capsys.readouterr().err


def test_a_folder_of_documents_takes_the_ids_that_the_eval_set_uses():
    Path("kb/bikes").mkdir(parents=True)
    for document in CORPUS:
        Path("kb/bikes", f"{document['id']}.md").write_text(document["text"])
    with actions_on(eval=EVAL, prod=LOG, corpus="kb") as actions:
        assert actions.search("child seat")["documents"][0]["id"].startswith("seats-")


def test_a_log_alone_shows_what_users_ask_and_gets_a_first_eval_set():
    found = run(prod=LOG)
    assert found.report["status"] != "pass" and found.drift["verdict"] == "unknown"
    assert found.report["headline"].startswith("No eval set yet")
    assert "`evaldrift label --prod=prod.jsonl`" in found.summary
    assert sum(topic["share"] for topic in found.drift["ledger"]) > 0.8
    assert not any(text in found.published() for text in NEW)

    assert command("refresh", prod=LOG, to="picks.jsonl") == 0
    assert len(read_rows("picks.jsonl")) == 150
    subjects = {DOCUMENT_OF.get(x["query"], "").split("-")[0] for x in read_rows("picks.jsonl")}
    assert subjects >= {"seats", "watches", "exports", "plans", "docks"}

    subprocess.run(["git", "init", "-q"], check=True)
    assert command("init", prod="prod.jsonl", action="acme/evaldrift@main") == 0
    with actions_on() as actions:
        for _ in range(2):
            answer_pick(actions)
            save(actions)
    assert read(".evaldrift/config.yml").count("evals/eval.jsonl") == 1
    assert run().drift["eval_n"] == 2
