"""`evaldrift init` in a repository. tests/test_examples.py plays the workflow that it writes."""

import json
import os
import pty
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import evaldrift
from evaldrift.app.init.action_ref import installation
from evaldrift.app.init.repository import Remote
from tests.conftest import ROOT
from tests.running import DEMO, command, ranked, run, scored, write_rows

SHA = "0123456789abcdef0123456789abcdef01234567"
ACTION = f"acme/evaldrift@{SHA}"
CONFIG, WORKFLOW = Path(".evaldrift/config.yml"), Path(".github/workflows/evaldrift.yml")
GOOD = scored({"billing": [0.9] * 6, "login": [0.8] * 6})


def git(*words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *who, *words], check=True, capture_output=True, text=True).stdout


@pytest.fixture(autouse=True)
def repository(workspace):
    git("init", "--initial-branch=main")


def init(**settings):
    return command("init", **{"action": ACTION, "model": "none"} | settings)


def config():
    return yaml.safe_load(CONFIG.read_text())


def copy_demo(**places):
    for name, place in places.items():
        Path(place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DEMO / f"{name.replace('_', '-')}.jsonl", place)


def test_the_range_of_ratings_is_kept_beside_those_of_scores():
    results = scored({"billing": [4] * 6, "login": [3] * 6})
    assert init(results=results, score_range="1-5, feedback=0-4") == 0
    assert config()["score-range"] == {"score": "1 to 5", "feedback": "0 to 4"}


def test_it_finds_the_inputs_and_shows_how_they_are_read(capsys):
    copy_demo(
        eval="evals/bikes.jsonl", results="out/eval_results.jsonl", prod_healthy="logs/1.jsonl"
    )
    Path("evals/settings.json").write_text('{"retries": 3}')
    Path("evals/requirements.txt").write_text("numpy\n")
    copy_demo(eval="node_modules/eval.jsonl", results="evaldrift-report/scores.jsonl")
    assert init() == 0
    found = {name: config()[name] for name in ("eval", "results", "prod")}
    assert list(found.values()) == ["evals/bikes.jsonl", "out/eval_results.jsonl", "logs/1.jsonl"]
    said = capsys.readouterr().out
    assert "Read: 600 of 600" in said and "query: `query`" in said
    # The log is not committed, so the workflow cannot count on it, and it must not be.
    assert "prod: ${{ secrets.PROD_SAMPLE_URL }}" in WORKFLOW.read_text()
    assert "evals/bikes.jsonl out/eval_results.jsonl`" in said
    assert "PROD_SAMPLE_URL" in said.partition("Secrets to add")[2]


def test_it_does_not_guess_among_several(capsys):
    copy_demo(eval="eval.jsonl", results="results.jsonl", prod_healthy="prod-a.jsonl")
    copy_demo(prod_drifted="prod-b.jsonl")
    assert init() == 2 and "`prod-a.jsonl`, `prod-b.jsonl`" in capsys.readouterr().err
    assert init(prod="none") == 0 and "prod" not in config()


def test_it_says_what_would_be_red_on_the_first_sunday(capsys):
    copy_demo(eval="eval.jsonl", prod_drifted="prod.jsonl")
    assert command("init", action=ACTION) == 0
    said = capsys.readouterr().out
    assert "would fail a Sunday run" in said and "would pass" not in said
    assert "&& 'none' ||" in WORKFLOW.read_text()


@pytest.mark.parametrize("model", ["none", "all-MiniLM-L6-v2", "all-MiniLM-L12-v2"])
def test_another_model_gets_the_full_image(model):
    rows = [ranked(f"q{n}", 1, cluster="all") for n in range(10)]
    assert init(results=rows, model=model) == 0
    assert ("/full@" in WORKFLOW.read_text()) == ("L12" in model)


def test_a_weak_retriever_starts_green_and_a_fall_is_red():
    def results(worst):
        ranks = {"easy": 2, "hard": worst}
        return [ranked(f"{c}-{n}", ranks[c], cluster=c) for c in ranks for n in range(10)]

    assert init(results=results(7)) == 0
    assert config()["min-score"] == {"ndcg@10": 0.28}  # 1 / log2(8), less 0.05
    assert run().named("fail") == set()
    assert run(results=results(11)).named("fail") == {"floor/ndcg@10/hard"}


def rows_of(**columns):
    return [
        {"id": str(n), "cluster": "ab"[n % 2], **{k: v[n % len(v)] for k, v in columns.items()}}
        for n in range(40)
    ]


@pytest.mark.parametrize(
    ("columns", "settings", "floors"),
    [
        ({"rating": [4, 2]}, {"score_range": "1-5"}, {"rating": 1.8}),
        ({"rating": [9, 1]}, {"score_range": "0-10"}, {"rating": 0.05}),  # 0.5 would be half
        ({"rating": [90, 70]}, {"score_range": "rating=0-100"}, {"rating": 65}),
        ({"score": [0.5, -0.2]}, {"score_range": "-1..1"}, {"score": -0.3}),
        ({"toxicity": [0, 0]}, {"score_range": "0-100"}, {"toxicity": 0.05}),
        ({"toxicity": [1, 4]}, {"score_range": "1-5"}, {"toxicity": 4.2}),
        ({"score": [0.6, 0], "bias": [0.4, 1]}, {}, {"score": 0, "bias": 1}),
        ({"wordy": [0.2, 0.6]}, {"metric": "wordy", "lower_is_better": "wordy"}, {"wordy": 0.65}),
        ({"latency_ms": [800, 12_000]}, {"metric": "latency_ms"}, {"latency_ms": 15_000}),
        ({"cost": [0.00001, 0.00004]}, {"metric": "cost"}, {"cost": 0.00005}),
        ({"score": [0.5], "bias": [0.5]}, {"min_score": "bias=0.6"}, {"score": 0.45, "bias": 0.6}),
        ({"score": [0.8] * 9 + [None]}, {"max_unscored": "4"}, {"score": 0.59}),
    ],
)
def test_floors_follow_range_and_direction(columns, settings, floors):
    assert init(results=rows_of(**columns), drop_rule="fixed", **settings) == 0
    assert config()["min-score"] == floors
    checks = run().report["checks"]
    assert {check["status"] for check in checks if check["name"].startswith("floor/")} == {"pass"}


@pytest.mark.parametrize("passing", [0.6, 0.9, 1.0])
def test_floors_leave_room_for_a_judge_that_flips_verdicts(passing):
    random, truth = np.random.default_rng(0), np.arange(50) < 50 * passing

    def judged(flipped=0.05):
        verdicts = truth ^ (random.random(50) < flipped)
        return [{"id": n, "cluster": f"c{n % 5}", "pass": bool(v)} for n, v in enumerate(verdicts)]

    assert init(results=judged()) == 0
    assert sum(evaldrift.run(results=judged()).exit_code for _ in range(50)) == 0
    truth = np.arange(50) < 5
    assert evaldrift.run(results=judged()).exit_code == 1


def test_no_secret_reaches_a_file_or_the_screen(platform, capsys):
    url = platform.serve("hush/prod.jsonl", DEMO / "prod-healthy.jsonl")
    hushed = {"auth_header": "X-Key: hush", "anthropic_api_key": "hush", "github_token": "hush"}
    assert init(eval=GOOD, results=GOOD, prod=url, judge="claude", **hushed) == 0
    said = capsys.readouterr().out
    seen = said + CONFIG.read_text() + WORKFLOW.read_text()
    assert "Read: 600" in said and not [x for x in ("hush", "url-secret", "127.0") if x in seen]
    for name in ("PROD_SAMPLE_URL", "AUTH_HEADER", "ANTHROPIC_API_KEY", "SLACK_WEBHOOK"):
        assert f"secrets.{name}" in WORKFLOW.read_text()
        assert name in said.partition("Secrets to add")[2]


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"eval_command": "API_KEY=hush1234 make evals"}, "--secrets NAME"),
        ({"eval_command": "curl https://me:hush@example.com/x"}, "--secrets NAME"),
        ({"eval_command": "make KEY=${{ secrets.KEY }}"}, "--secrets NAME"),
        ({"eval_command": "make", "secrets": "KEY=hush"}, "not their values"),
        ({"prod": "example.com/log?sig=hush"}, "https:// URL"),
        ({"intents": "https://example.com/hush/intents.yml"}, "does not take a URL"),
        ({"prod": "absent.jsonl"}, "no file matches"),
        ({"prod_command": "make log"}, "as `--prod`"),
        ({"results": "artifact:results"}, "--eval-command"),
        ({"results": "ignored.jsonl"}, "--eval-command"),
        ({"eval": DEMO / "eval.jsonl"}, "outside the repository"),
        ({"results": scored({"billing": [4] * 6, "login": [3] * 6})}, "score-range"),
        ({"results": GOOD[:9]}, "max-unscored"),
        ({"action": "OWNER/evaldrift@v1"}, "--action"),
        ({"eval": "none", "results": "none"}, "nothing to check"),
    ],
)
def test_what_would_leak_or_never_run_is_refused_with_its_fix(settings, fix, capsys):
    Path(".gitignore").write_text(write_rows("ignored.jsonl", GOOD))
    assert init(**{"eval": GOOD, "results": GOOD} | settings) == 2
    said = capsys.readouterr().err
    assert fix in said and "hush" not in said
    assert not CONFIG.parent.exists() and not WORKFLOW.parent.exists()


@pytest.mark.parametrize("path", [CONFIG, WORKFLOW])
def test_it_overwrites_nothing(path):
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert init(results=GOOD) == 2
    assert [p.read_text() for p in (CONFIG, WORKFLOW) if p.exists()] == ["mine"]


def test_the_longest_workflow_is_short_and_is_the_one_that_is_linted(platform):
    git("checkout", "-b", "master")
    git("commit", "--allow-empty", "--message", "Start")
    git("tag", "2026.1")
    Path("build").mkdir()
    results = write_rows("build/results.jsonl", GOOD)
    settings = {
        "eval": platform.serve("eval.jsonl", Path(results)),
        "qrels": platform.serve("qrels.txt", "billing-0 0 d1 1\n" * 2, status=404),
        "results": results,
        "prod": "build/prod.csv",
        "eval_command": 'API_KEY="$API_KEY" promptfoo eval --output build/results.jsonl',
        "prod_command": 'curl "https://example.com/log?token=$LOG_TOKEN" > build/prod.csv',
        "secrets": "API_KEY, LOG_TOKEN",
        "auth_header": "X-Key: hush",
        "judge": "claude",
    }
    assert init(**settings) == 0
    text, linted = WORKFLOW.read_text(), ROOT / "tests/fixtures/init-workflow.yml"
    if os.environ.get("EVALDRIFT_REFREEZE"):
        linted.write_text(text)
    assert text == linted.read_text()
    assert len(text.splitlines()) <= 50
    assert yaml.safe_load(text)[True]["push"] == {
        "branches": ["master", "release/**"],
        "tags": ["**"],
    }


def test_the_action_is_the_commit_that_was_installed(monkeypatch, workspace):
    def installed(url, own=None, **more):
        text = json.dumps({"url": url, **more})
        monkeypatch.setattr(
            metadata, "distribution", lambda _: SimpleNamespace(read_text=lambda _: text)
        )
        found = installation(own)
        return found and found.ref

    commit = {"vcs_info": {"vcs": "git", "commit_id": SHA}}
    for url in ("https://me:hush@github.com/acme/evaldrift", "ssh://git@github.com/acme/evaldrift"):
        assert installed(url, **commit) == installed(url + ".git", **commit) == ACTION
    own_server = "https://git.example.com/acme/evaldrift"
    assert installed(own_server, **commit) is None
    assert installed(own_server, Remote("git.example.com", "acme/search"), **commit) == ACTION
    assert installed("https://github.com/acme/evaldrift.whl", archive_info={}) is None

    git("commit", "--allow-empty", "--message", "Start")
    git("remote", "add", "origin", "git@github.com:acme/evaldrift.git")
    assert installed(workspace.as_uri(), dir_info={}) is None  # not pushed
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    head = git("rev-parse", "HEAD").strip()
    assert installed(workspace.as_uri(), dir_info={}) == f"acme/evaldrift@{head}"


@pytest.fixture
def upstream(tmp_path_factory, monkeypatch):
    """The action's repository, in a folder that git takes for github.com/acme/evaldrift."""
    folder, url = tmp_path_factory.mktemp("upstream"), "https://me:hush@github.com/acme/evaldrift"
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{folder.as_uri()}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", url)
    git("init", "--initial-branch=main", folder)

    def commit(files):
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        git("-C", folder, "add", ".")
        git("-C", folder, "commit", "--allow-empty", "--message", "Change")
        return git("-C", folder, "rev-parse", "HEAD").strip()

    def release(image="docker://ghcr.io/acme/evaldrift"):
        """Tag a commit that is on no branch, as publish.yml does."""
        git("-C", folder, "switch", "--detach")
        sha = commit(dict.fromkeys(("action.yml", "full/action.yml"), f"image: {image}"))
        git("-C", folder, "tag", f"v{evaldrift.__version__}")
        git("-C", folder, "switch", "main")
        return sha

    def install(sha):
        text, real = json.dumps({"url": url, "vcs_info": {"commit_id": sha}}), metadata.distribution
        ours = SimpleNamespace(read_text=lambda _: text)
        monkeypatch.setattr(
            metadata, "distribution", lambda name: ours if name == "evaldrift" else real(name)
        )
        return sha

    commit({"evaldrift/config.py": "old", "action.yml": "image: Dockerfile"})
    return SimpleNamespace(folder=folder, commit=commit, release=release, install=install)


def printed(capsys):
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(("model", "path"), [("none", ""), ("all-MiniLM-L12-v2", "/full")])
def test_a_release_of_the_installed_code_is_pinned(upstream, model, path, capsys):
    released = upstream.release()
    upstream.install(upstream.commit({"README.md": "Only the docs have changed."}))
    rows = [ranked(f"q{n}", 1, cluster="all") for n in range(10)]
    assert command("init", results=rows, model=model) == 0
    assert f"acme/evaldrift{path}@{released} # v{evaldrift.__version__}\n" in WORKFLOW.read_text()
    said = printed(capsys)
    assert "prebuilt image" in said and "torch" not in said


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("unreleased", "not published"),
        ("offline", "could not be reached"),
        ("newer code", "may not understand this config"),
        ("private image", "no public image"),
        ("named", "Unless the action is a release"),
    ],
)
def test_without_such_a_release_it_says_what_a_job_costs(upstream, case, reason, capsys):
    if case == "private image":
        upstream.release("Dockerfile")
    elif case != "unreleased":
        upstream.release()
    changes = {"evaldrift/config.py": "new"} if case == "newer code" else {}
    ref = f"acme/evaldrift@{upstream.install(upstream.commit(changes))}"
    if case == "offline":
        shutil.rmtree(upstream.folder)
    flags = {"action": ref} if case == "named" else {}
    assert command("init", results=GOOD, model="none", **flags) == 0
    assert f"uses: {ref}\n" in WORKFLOW.read_text()
    said = printed(capsys)
    assert "installs torch" in said and reason in said and "hush" not in said


@pytest.mark.parametrize(("own", "applies"), [("acme/search", True), ("Acme/evaldrift", False)])
def test_it_names_the_setting_that_a_private_action_needs(own, applies, capsys):
    git("remote", "add", "origin", f"git@github.com:{own}.git")
    assert init(results=GOOD) == 0
    assert ("Actions → General → Access" in printed(capsys)) == applies


def test_it_says_how_dependabot_gets_a_secret(capsys):
    assert init(results=GOOD, eval_command="make evals", secrets="API_KEY") == 0
    assert "gh secret set NAME --app dependabot" in printed(capsys)


def test_each_matrix_job_would_upload_under_a_name_of_its_own():
    assert init(results=GOOD) == 0
    for job in yaml.safe_load(WORKFLOW.read_text())["jobs"].values():
        assert "strategy.job-index" in job["steps"][-1]["with"]["name"]


def converse(*turns, action=ACTION):
    """Answer each question once a real terminal shows it. Returns the exit code and the screen."""
    ours, theirs = pty.openpty()
    env = {name: text for name, text in os.environ.items() if name != "CI"}
    words = [sys.executable, "-m", "evaldrift", "init", "--model=none", f"--action={action}"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    child = subprocess.Popen(words, env=env | {"PYTHONPATH": str(ROOT)}, **streams)
    os.close(theirs)
    screen, start, waiting = b"", 0, list(turns)
    try:
        while True:
            screen += os.read(ours, 4096)
            if waiting and waiting[0][0].encode() in screen[start:]:
                answer, start = waiting.pop(0)[1], len(screen)
                os.write(ours, answer.encode() + b"\n")
                if not waiting:
                    os.write(ours, b"\x04")  # A question too many ends it, and does not hang.
    except OSError:  # The terminal has closed.
        os.close(ours)
    assert not waiting, screen.decode()
    return child.wait(), screen.decode()


def test_a_terminal_asks_for_what_is_missing():
    write_rows("golden.jsonl", GOOD)
    write_rows("results-old.jsonl", GOOD)
    write_rows("results.jsonl", scored({"billing": [4] * 6, "login": [5] * 6}))
    code, screen = converse(
        ("eval set? [golden.jsonl]", ""),
        ("Its number will do", "2"),
        ("production queries", ""),
        ("Which command writes", "make evals"),
        ("Which secrets", "OPENAI_API_KEY"),
        ("Give a setting", "score-rang: 1-5"),
        ("Give a setting", "score-range: 1-5"),
        ("Write `", ""),
    )
    assert code == 0 and "Did you mean `score-range`?" in screen
    assert (config()["results"], config()["score-range"]) == ("results.jsonl", {"score": "1 to 5"})
    assert "run: make evals" in WORKFLOW.read_text()
    assert "OPENAI_API_KEY" in screen.partition("Secrets to add")[2]


def test_a_bad_answer_is_asked_again_and_the_others_are_kept():
    write_rows("golden.jsonl", GOOD)
    write_rows("results.jsonl", GOOD)
    code, screen = converse(
        ("eval set?", "goldne.jsonl"),
        ("its results", "none"),
        ("production queries", ""),
        ("its results", ""),  # There was nothing to check.
        ("production queries", ""),
        ("Which command writes", "API_KEY=hush1234 make evals"),
        ("Which secrets", "api-key"),
        ("take the action from", "evaldrift"),
        ("take the action from", ACTION),
        ("Which command writes", "make evals"),
        ("Which secrets", "API_KEY"),
        ("eval set?", ""),
        ("Write `", "yse"),
        ("Write `", "y"),
        action="no-ref",
    )
    assert code == 0, screen
    assert (config()["eval"], config()["results"]) == ("golden.jsonl", "results.jsonl")
    text = WORKFLOW.read_text()
    assert ACTION in text and "run: make evals" in text and "secrets.API_KEY" in text


def test_results_that_git_ignores_can_be_given_their_command():
    Path(".gitignore").write_text(write_rows("results.jsonl", GOOD))
    code, _ = converse(
        ("eval set?", ""),
        ("its results", "results.jsonl"),
        ("production queries", ""),
        ("Which command writes", ""),
        ("its results", "results.jsonl"),
        ("Which command writes", "make evals"),
        ("Which secrets", ""),
        ("Write `", ""),
    )
    assert code == 0 and "run: make evals" in WORKFLOW.read_text()


def test_retrieval_comes_with_a_choice_of_drop_rule(capsys):
    write_rows("results.jsonl", [ranked(f"q{n}", 1) for n in range(6)])
    questions = ["eval set?", "its results", "production queries", "Which command"]
    choices = [("Which rule? [fixed]", "strict"), ("Which rule?", "noise-aware"), ("Write `", "")]
    code, _ = converse(*((question, "") for question in questions), *choices)
    assert (code, config()["drop-rule"]) == (0, "noise-aware")

    CONFIG.unlink()
    WORKFLOW.unlink()
    assert init() == 0 and "drop-rule" not in config()
    assert "add `drop-rule: noise-aware`" in capsys.readouterr().out


@pytest.mark.parametrize("answer", ["no", "\x04"])
def test_a_terminal_can_back_out(answer):
    write_rows("results.jsonl", GOOD)
    questions = ["eval set?", "its results", "production queries", "Which command"]
    code, screen = converse(*((question, "") for question in questions), ("Write `", answer))
    assert (code, "Nothing was written" in screen, CONFIG.parent.exists()) == (2, True, False)


def test_the_config_says_what_each_score_was_taken_to_mean():
    results = [row | {"toxicity": 0.1, "refusal_accuracy": 0.9} for row in GOOD]
    assert init(results=results) == 2
    assert init(results=results, lower_is_better="refusal_accuracy=false") == 0
    assert sorted(config()["metric"]) == ["refusal_accuracy", "score", "toxicity"]
    directions = {"score": False, "toxicity": True, "refusal_accuracy": False}
    assert config()["lower-is-better"] == directions
    assert config()["score-range"] == dict.fromkeys(directions, "0 to 1")
    assert run().code == 0


def test_nothing_with_customers_text_is_added_by_git_add():
    Path(".gitignore").write_text("node_modules")
    copy_demo(eval="eval.jsonl", prod_healthy="logs/1.jsonl")
    assert init(eval="eval.jsonl", prod="logs/1.jsonl") == 0
    run()
    for name in ("to-label.jsonl", "to-label-2.csv", "node_modules"):
        Path(name).write_text("x")
    git("add", ".")
    assert set(git("ls-files").split()) == {".gitignore", "eval.jsonl", str(CONFIG), str(WORKFLOW)}
