"""Nothing that a production log holds, in a value or in a key, is published."""

import csv
import io
import json
import os
import random
from pathlib import Path

import pytest
import yaml

from evaldrift.app import cli
from evaldrift.errors import InputError
from evaldrift.readers.publishable import publishable
from tests.readers.test_eval import workbook
from tests.reading import save, traffic

MARK = "okafor"
MARKED = ["okafor", "Okafor", "a.okafor@example.com", "okafor_id", "okafor.question", "okaforText"]
MARKED += ["refund okafor", "user.okafor", "okafor_score", "okafor@10", "/okafor/query", "okafor7"]
USUAL = ["query", "input", "inputs", "vars", "messages", "question", "detail", "attributes", "id"]
USUAL += ["timestamp", "trace_id", "score", "scores", "model", "results", "data", "role", "tests"]
USUAL += ["cluster", "variant", "relevant_ids", "reranker_score", "doc_id", "error", "user_id"]
SETTINGS = [[], [], [], ["--window=30d"], ["--where=env = prod"], ["--query-field=q"]]


def value(rng, depth):
    kind = rng.randrange(8 if depth else 4)
    if kind < 4:
        return [rng.choice(MARKED), f"where is {MARK}'s bike", rng.random(), f"1 {MARK}"][kind]
    if kind == 4:
        return [value(rng, depth - 1) for _ in range(2)]
    inner = {key: value(rng, depth - 1) for key in keys(rng, 2)}
    return json.dumps(inner) if kind == 5 else inner


def keys(rng, most):
    return [rng.choice(rng.choice([MARKED, USUAL])) for _ in range(rng.randint(1, most))]


def write_log(rng):
    header, seed = keys(rng, 4), rng.random()
    # Rows that are alike make a key look like a field's name.
    rngs = [rng if seed < 0.5 else random.Random(seed) for _ in range(rng.randint(1, 4))]
    rows = [{key: value(each, 2) for key in header} for each in rngs]
    cells = [[x if isinstance(x, str) else json.dumps(x) for x in row.values()] for row in rows]
    cells = [header, *cells][rng.random() < 0.3 :]
    table = io.StringIO()
    csv.writer(table, delimiter=rng.choice(",\t")).writerows(cells)
    name, text = rng.choice(
        [
            *[("log.jsonl", "\n".join(map(json.dumps, rows)))] * 3,
            ("log.json", json.dumps(rows, indent=1)),
            ("log.json", json.dumps(dict(zip(rng.sample(MARKED, 4), rows, strict=False)))),
            ("log.yaml", yaml.safe_dump(rows)),
            *[("log.csv", table.getvalue())] * 2,
            ("log.xlsx", ""),
        ]
    )
    if name == "log.xlsx":
        return workbook(Path(name), **dict.fromkeys(rng.sample(MARKED[:4], 2), cells))
    cut = rng.randrange(len(text))
    text = rng.choice([text, text, text, text[:cut], text[:cut] + '"\\' + text[cut:]])
    return save(Path(name if rng.random() < 0.7 else "log"), text)


def in_ci(*words):
    env = {name: str(Path(name).absolute()) for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    env |= {"CI": "true", "EVALDRIFT_CACHE": os.environ["EVALDRIFT_CACHE"]}
    return cli.main(list(map(str, words)), env)


@pytest.mark.parametrize("batch", range(int(os.environ.get("EVALDRIFT_LEAK_BATCHES", 4))))
def test_a_marker_planted_in_a_log_is_published_nowhere(batch, capsys, recwarn):
    save(Path("eval.jsonl"), [{"query": f"day pass {n}"} for n in range(5)])
    rng, codes = random.Random(batch), set()
    for _ in range(30):
        log, settings = write_log(rng), rng.choice(SETTINGS)
        in_ci("run", "--eval=eval.jsonl", f"--prod={log}", "--model=none", *settings)
        reading = [setting for setting in settings if "window" not in setting]
        codes.add(in_ci("inspect", log, *reading, *["--json"] * (rng.random() < 0.5)))
        saved = [*Path("evaldrift-report").iterdir(), *Path().glob("GITHUB_*")]
        texts = [*capsys.readouterr(), *map(Path.read_text, saved), *map(str, recwarn)]
        # Listing the queries is what `--json` is asked for.
        lines = [x.partition('"queries": [')[0] for x in "\n".join(texts).lower().splitlines()]
        assert [line for line in lines if MARK in line or "unexpected" in line] == []
    assert codes == {0, 2}


def test_a_pasted_key_is_no_field_name(tmp_path):
    row = {"input": json.dumps({"a.rider@example.com": "delete this account"})}
    found = traffic(save(tmp_path / "log", [row, row]))
    assert (found.texts[0], found.stats.fields) == ("delete this account", {"query": "input.…"})


def test_ordinary_names_are_still_listed(tmp_path):
    row = {"createdAt": 1, "req": {"user_msg": "a", "okafor": "b"}, "mina": 1, "jo": 2}
    with pytest.raises(InputError, match="fields are: createdAt, req.user_msg, req.…, 2 not shown"):
        traffic(save(tmp_path / "log", [row, row]))


@pytest.mark.parametrize("name", ["alice", "user_4711", "4711", "김민준", "user@app.io", "j.doe"])
def test_a_name_that_could_be_a_persons(name):
    assert publishable(name) == "…"


@pytest.mark.parametrize("flag", ["--show-examples", "--json"])
def test_inspect_in_ci_shows_queries_only_if_asked_and_then_masked(flag, capsys):
    save(Path("log.txt"), "write to a.rider@example.com\n")
    assert in_ci("inspect", "log.txt") == 0
    assert "write to" not in "".join(capsys.readouterr())
    assert in_ci("inspect", "log.txt", flag) == 0
    assert "write to [email]" in capsys.readouterr().out
