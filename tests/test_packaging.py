import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import jsonschema
import pytest
import yaml
from packaging.requirements import Requirement

from evaldrift.app.settings import DECLARED, parse_settings
from scripts.generate import GENERATED, ROOT
from scripts.lock import HEAVY
from tests.fake_platform import read_outputs
from tests.running import DEMO


@pytest.mark.parametrize("path", GENERATED)
def test_generated_files_match_their_source(path):
    assert (ROOT / path).read_text("utf-8") == GENERATED[path](), "run scripts/generate.py"


def test_the_lock_files_hold_every_dependency_with_hashes():
    def locked(name):
        entries = (ROOT / f"requirements/{name}.txt").read_text().replace("\\\n", "").splitlines()
        assert all("--hash=sha256:" in entry for entry in entries[1:])
        return dict(entry.split()[0].split("==") for entry in entries[1:])

    light, full = locked("light"), locked("full")
    assert light.items() < full.items() and not HEAVY & light.keys()
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        wanted = Requirement(text)
        versions = full if wanted.name in HEAVY else light
        assert wanted.name == "torch" or versions[wanted.name] in wanted.specifier, "run lock.py"


def test_secrets_stay_out_of_the_settings_repr():
    secrets = ("prod", "auth-header", "github-token", "slack-webhook", "anthropic-api-key")
    assert "hush" not in repr(parse_settings(dict.fromkeys(secrets, "hush")))


def test_the_entry_point_runs_with_action_yml_s_defaults(platform, tmp_path):
    declared = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    assert declared.keys() == {"command", *DECLARED}
    inputs = {name: details["default"] for name, details in declared.items()}
    inputs |= {"eval": DEMO / "eval.jsonl", "prod": DEMO / "prod-healthy.jsonl", "model": "none"}
    env = platform.runner_env(tmp_path, inputs=inputs | {"verdict-from": "words"})
    done = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "entrypoint.py"],
        env=os.environ | env,
        cwd=env["GITHUB_WORKSPACE"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, read_outputs(env)["verdict"]) == (0, "fresh")
    assert " torch\n" not in done.stderr


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT / "evaldrift", source / "evaldrift", ignore=shutil.ignore_patterns("__pycache__")
    )
    expected = {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source],
        check=True,
    )
    [wheel] = tmp_path.glob("*.whl")
    assert expected <= set(zipfile.ZipFile(wheel).namelist())


def test_a_report_of_the_first_release_fits_the_schema():
    report = json.loads((ROOT / "tests/fixtures/report-1.json").read_text())
    schema = json.loads((ROOT / "evaldrift/report.schema.json").read_text())
    assert list(jsonschema.Draft202012Validator(schema).iter_errors(report)) == []
