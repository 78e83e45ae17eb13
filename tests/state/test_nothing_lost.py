import errno
import json
import shutil
from pathlib import Path

import pytest

from evaldrift import files
from evaldrift.app import action, cli
from evaldrift.app.commands import run as run_command
from tests.fake_platform import read_summary
from tests.running import as_settings, command, read_rows, run, scored, write_rows

OUT = Path("evaldrift-report")
FIRST_RELEASE = Path(__file__).parent / "first-release-out"


def level(score):
    return scored({"billing": [score] * 6})


def gate(score=0.9, **settings):
    return command("run", **{"results": level(score), "model": "none", **settings})


def status():
    return json.loads((OUT / "report.json").read_text())["status"]


@pytest.mark.parametrize("how", ["foreign", "edited"])
@pytest.mark.parametrize(
    "name", ["summary.md", "report.json", "report.html", "scores.jsonl", "history.jsonl"]
)
def test_a_file_in_out_that_is_not_ours_stops_the_run_early(name, how, platform, monkeypatch):
    gate() if how == "edited" else OUT.mkdir()
    with (OUT / name).open("a") as file:
        file.write('{"id": "mine", "cluster": "a", "score": 1}\n')
    before = (OUT / name).read_bytes()
    if (name, how) != ("history.jsonl", "foreign"):
        monkeypatch.setattr(run_command, "judge", lambda *_: pytest.fail("it began the work"))
    env = platform.runner_env(".", inputs=as_settings({"results": level(0.9), "model": "none"}))
    assert (action.main(env), (OUT / name).read_bytes()) == (2, before)
    assert name in read_summary(env) and "ove " in read_summary(env)
    assert name == "report.json" or status() == "fail"


def test_an_input_in_out_survives_this_run_a_failed_one_and_the_next():
    Path("evals").mkdir()
    mine = [{"id": str(n), "cluster": "a", "score": 0.9, "by": "me"} for n in range(6)]
    write_rows("evals/scores.jsonl", mine)
    given = {"results": "evals/scores.jsonl", "out": "evals"}
    assert [gate(**given), gate(**given), gate(**given, seed="x"), gate(out="evals")] == [
        0,
        0,
        2,
        2,
    ]
    assert read_rows("evals/scores.jsonl") == mine and len(read_rows("evals/scores-new.jsonl")) == 6


def test_new_scores_copied_over_the_baseline_are_still_ours():
    gate(0.8)
    assert gate(0.9, baseline=OUT / "scores.jsonl") == 0
    shutil.copy(OUT / "scores-new.jsonl", OUT / "scores.jsonl")
    assert gate(0.9) == 0


def test_compare_leaves_a_stranger_s_file_alone(capsys):
    OUT.mkdir()
    (OUT / "summary.md").write_text("## ✅ Our notes\n")
    systems = [write_rows(f"{n}.jsonl", level(n / 10)) for n in (8, 9)]
    assert command("compare", *systems, model="none") == 2
    assert (OUT / "summary.md").read_text() == "## ✅ Our notes\n"
    assert "summary.md" in capsys.readouterr().out


def test_an_out_of_the_first_release_is_reused_once_its_summary_is_deleted():
    shutil.copytree(FIRST_RELEASE, OUT)
    (OUT / "summary.md").unlink()
    assert (gate(0.8, state=OUT), len(read_rows(OUT / "history.jsonl"))) == (1, 2)
    assert gate(0.9, state=OUT) == 0


@pytest.mark.parametrize("added", ["", "\nAsk Priya about this.\n"])
def test_the_first_release_s_summary_is_left_alone_and_its_baseline_kept(added, capsys):
    shutil.copytree(FIRST_RELEASE, OUT)
    summary = OUT / "summary.md"
    text = summary.read_text() + added
    summary.write_text(text)
    assert (gate(state=OUT), summary.read_text()) == (2, text)
    assert "summary.md" in capsys.readouterr().out
    summary.unlink()
    assert gate(0.8, state=OUT) == 1


@pytest.mark.parametrize("score", [0.9, 0.1, "not a score"])
def test_an_out_that_came_through_an_artifact_is_reused(score):
    gate(score, out="earlier")
    shutil.copytree("earlier", OUT, ignore=shutil.ignore_patterns(".*"))
    assert gate(state=OUT) == 0


def test_a_stranger_s_summary_among_files_from_an_artifact_is_left_alone():
    gate(out="earlier")
    shutil.copytree("earlier", OUT, ignore=shutil.ignore_patterns(".*"))
    (OUT / "summary.md").write_text("## ✅ Our notes\n")
    assert (gate(), (OUT / "summary.md").read_text()) == (2, "## ✅ Our notes\n")


def test_receipts_do_not_pile_up():
    for n in range(1100):
        files.write_output(Path("a" if n else "b"), str(n).encode(), "to", ())
    files.check_writable(Path("b"), "to", ())
    assert len(Path(files.RECEIPTS).read_text().splitlines()) < 200


@pytest.mark.parametrize("other", ["fresh", "used", "used-as-out"])
def test_a_run_with_another_state_costs_out_neither_history_nor_baseline(other):
    gate(0.7, state="used", out="elsewhere", as_of="2026-01-01")
    gate(0.7, out="used-as-out", as_of="2026-01-01")
    for _ in range(3):
        gate(0.9, state=OUT)
    assert gate(0.8, state=other) == 0
    assert [line["score"] for line in read_rows(OUT / "history.jsonl")][-4:] == [0.9] * 3 + [0.8]
    assert gate(0.8, state=OUT) == 1


def test_a_state_folder_once_used_as_out_goes_on_learning():
    gate(0.8, state="kept", out="kept")
    assert "new baseline" in run(results=level(0.9), model="none", state="kept").summary
    assert (gate(0.8, state="kept"), len(read_rows("kept/history.jsonl"))) == (1, 3)


def test_a_run_that_only_reads_its_state_says_so():
    gate(0.8, out="first")
    summary = run(results=level(0.9), model="none", state="first").summary
    assert "is the new baseline" not in summary and "did not move" in summary


@pytest.mark.parametrize("room_for", [(), ("report", "summary", "scores")])
def test_a_full_disk_leaves_no_pass_and_slack_hears_the_truth(platform, monkeypatch, room_for):
    settings = {"state": "state", "slack_webhook": platform.slack_webhook}
    assert [gate(0.9, state="state"), gate(0.8, **settings), gate(0.9, state="state")] == [0, 1, 0]
    rename = Path.replace

    def full(partial, path):
        if not path.name.startswith(room_for):
            raise OSError(errno.ENOSPC, "No space left on device")
        rename(partial, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", full)
        assert gate(0.95, **settings) == 2
    assert status() == "fail" if room_for else not list(OUT.glob("report.*"))
    told = json.dumps(platform.slack_messages[1:])
    assert "disk is full" in told and "Recovered" not in told and "new baseline" not in told
    assert gate(0.9, **settings) == 0 and "Recovered" in platform.slack_messages[2]["text"]
    assert (gate(0.9, **settings), len(platform.slack_messages)) == (0, 3)


SIGNED = "https://store.example/hush/file.yml?sig=hush"


@pytest.mark.parametrize(
    "name, value",
    [
        *(
            (name, SIGNED)
            for name in (
                *("waivers", "intents", "config", "scope", "out", "state", "name", "cache"),
                *("model", "metric", "fail_on", "query_field", "variant", "min_score", "window"),
            )
        ),
        *(
            (name, value)
            for name in ("prod", "eval", "waivers")
            for value in (
                SIGNED.removeprefix("https://"),
                "store.example/hush/log.jsonl",
                "me:hush@store.example/log.jsonl",
                "artifact:" + SIGNED,
            )
        ),
    ],
)
def test_a_url_in_the_wrong_place_is_never_echoed(name, value, platform, capsys):
    given = {"eval": level(1), "prod": level(1), "results": level(1), "model": "none", name: value}
    flags = [f"--{key}={text}" for key, text in as_settings(given).items()]
    env = platform.runner_env(".")
    assert cli.main(["run", *flags], env) == 2
    written = [f"{path} {path.read_text()}" for path in Path().rglob("*") if path.is_file()]
    assert "hush" not in "".join([*written, *capsys.readouterr()])
    assert name.replace("_", "-") in read_summary(env)
