#!/usr/bin/env python3
"""Build both images and run them as GitHub's runner would, against a loopback fake of GitHub.

    scripts/test-image.py
    scripts/test-image.py --engine buildah --base localhost/base -- --pull-never

Flags after "--" go to the build. It needs Linux and Python 3.11, and buildah needs root.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from tests.fake_platform import FakePlatform, read_outputs, read_summary  # noqa: E402

DEMO = ROOT / "evaldrift" / "demo"
RUNNER_UID = 1001
OTHER = "sentence-transformers/all-MiniLM-L12-v2"
TO_PARQUET = """from pyarrow import json, parquet
parquet.write_table(json.read_json("demo-eval.jsonl"), "demo-eval.parquet")"""
# What the runner would make of the expressions among action.yml's defaults.
EXPRESSIONS = {"${{ github.token }}": FakePlatform.token, "${{ toJSON(matrix) }}": "null"}


class Image:
    def __init__(self, tag, run_flags, container=None):
        """`container` is buildah's working container. Without one, Docker runs the image."""
        self.tag, self.run_flags, self.container = tag, run_flags, container
        if container:  # buildah run ignores ENTRYPOINT
            described = json.loads(output_of("buildah", "inspect", "--type", "image", tag))
            self.entrypoint = described["OCIv1"]["config"]["Entrypoint"]
        else:
            [described] = json.loads(output_of("docker", "image", "inspect", tag))
            self.entrypoint = described["Config"]["Entrypoint"]

    def command(self, arguments, *, env, mounts, network=True):
        flags = [*self.run_flags, *(f"--env={name}={value}" for name, value in env.items())]
        flags += [f"--volume={host}:{inside}" for host, inside in mounts.items()]
        if self.container:
            # With chroot isolation, buildah ignores --network none.
            run = ["buildah", "run"] if network else ["unshare", "--net", "buildah", "run"]
            flags += ["--network=host", "--workingdir=/github/workspace"]
            return [*run, *flags, self.container, "--", *arguments]
        flags += [f"--network={'host' if network else 'none'}", "--workdir=/github/workspace"]
        flags += [f"--entrypoint={arguments[0]}"]
        return ["docker", "run", "--rm", *flags, self.tag, *arguments[1:]]

    def python(self, code, workspace, network=True):
        arguments = [self.entrypoint[0], "-I", "-c", code]
        mounts = {workspace: "/github/workspace"}
        return output_of(*self.command(arguments, env={}, mounts=mounts, network=network))


class Runner:
    def __init__(self, image, platform, folder):
        self.image, self.platform, self.folder = image, platform, folder
        self.workspace = folder / "workspace"
        self.workspace.mkdir()
        if os.geteuid() == 0:
            os.chown(self.workspace, RUNNER_UID, RUNNER_UID)
        # A job's PYTHONPATH must not let the repository shadow the image's modules.
        (self.workspace / "numpy.py").write_text("raise SystemExit('shadowed')")
        # The image's YAML parser spares this script a dependency.
        code = "import json, yaml; print(json.dumps(yaml.safe_load(open('action.yml'))['inputs']))"
        inputs = json.loads(image.python(code, ROOT))
        defaults = {name: declared.get("default", "") for name, declared in inputs.items()}
        self.defaults = {name: EXPRESSIONS.get(text, text) for name, text in defaults.items()}

    def step(self, inputs, *, network=True):
        """Run the action. Return its exit code, outputs, and all that it printed or summarised."""
        env = self.platform.runner_env(self.folder, inputs=self.defaults | inputs)
        commands = Path(env["GITHUB_OUTPUT"]).parent
        (commands / "home").mkdir()
        mounts = {
            self.workspace: "/github/workspace",
            commands / "home": "/github/home",
            commands: "/github/file_commands",
        }
        inside = env | {"HOME": "/github/home", "PYTHONPATH": "/github/workspace"}
        for host, mounted in mounts.items():
            inside = {name: value.replace(str(host), mounted) for name, value in inside.items()}
        command = self.image.command(
            self.image.entrypoint, env=inside, mounts=mounts, network=network
        )
        before = set(self.folder.rglob("*"))
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        print("".join(f"  | {line}\n" for line in done.stdout.splitlines()), end="")
        owner = self.workspace.stat().st_uid
        written = set(self.folder.rglob("*")) - before
        strays = [str(path) for path in written if path.stat().st_uid != owner]
        expect(written and not strays, f"new files are the workspace owner's: all but {strays}")
        return done.returncode, read_outputs(env), read_summary(env)

    def report(self, outputs):
        return json.loads((self.workspace / outputs["report-path"]).read_text())


def check_drift(runner, options):
    (runner.workspace / "eval.jsonl").write_text(unlabelled(options.eval))
    production = unlabelled(options.prod)
    runner.platform.upload("prod-sample", {"prod.jsonl": production})
    url = runner.platform.serve("prod.jsonl", production, requires={"X-Api-Key": "key-secret"})
    measured = []
    for name, inputs in {
        "artifact": {"prod": "artifact:prod-sample"},
        "url": {"prod": url, "auth-header": "X-Api-Key: key-secret"},
    }.items():
        print(f"Production by {name}")
        code, outputs, summary = runner.step({"eval": "eval.jsonl", "out": name, **inputs})
        expect(outputs["report-path"] == f"{name}/report.json", "report-path is relative")
        report = runner.report(outputs)
        drift = report["drift"]
        expect(code == (report["status"] == "fail"), f"exit code {code} fits the status")
        expect(
            outputs["verdict"] == drift["verdict"], f"verdict is the report's: {drift['verdict']}"
        )
        expect(outputs["status"] == report["status"], f"status is the report's: {report['status']}")
        for key, value in (
            ("overlap", drift["overlap"]),
            ("uncovered-share", drift["uncovered"]["share"]),
        ):
            expect(abs(float(outputs[key]) - value) < 0.01, f"{key} is the report's: {value:.2f}")
        expect(
            "Traffic not covered" in summary and "-secret" not in summary,
            "the summary is whole and clean",
        )
        measured.append(drift)
    expect(measured[0] == measured[1], "both sources give the same figures")


def check_known_drift(runner):
    print("The demo's drifted traffic, against a Parquet file, with no network")
    for name in ("eval.jsonl", "prod-drifted.jsonl"):
        (runner.workspace / f"demo-{name}").write_text(unlabelled(DEMO / name))
    runner.image.python(TO_PARQUET, runner.workspace)
    inputs = {"eval": "demo-eval.parquet", "prod": "demo-prod-drifted.jsonl", "out": "a/b"}
    code, outputs, _ = runner.step(inputs | {"max-centroid": "0.01"}, network=False)
    expect((code, outputs["status"]) == (1, "fail"), "a breach exits 1")


def check_other_language(runner):
    print("German, with no network")
    things = ["Karte", "Adresse", "Rechnung", "Buchung", "Fahrt", "Nummer", "Zahlung", "Sprache"]
    ways = ["Wie kann ich meine {} ändern?", "Wo finde ich meine {}?", "Warum fehlt meine {}?"]
    texts = [way.format(thing) for thing in things for way in ways]
    (runner.workspace / "de-eval.txt").write_text("\n".join(texts[::2]))
    (runner.workspace / "de-prod.txt").write_text("\n".join(texts * 10))
    inputs = {"eval": "de-eval.txt", "prod": "de-prod.txt", "out": "de", "fail-on": "none"}
    _, outputs, _ = runner.step(inputs, network=False)
    model = runner.report(outputs)["drift"]["model"]
    expect("multilingual" in model, f"the model is {model}")


def check_missing_input(runner):
    print("An unset secret")
    code, _, summary = runner.step({"eval": "eval.jsonl", "prod": "", "out": "missing"})
    expect(code == 2 and "empty" in summary, "it exits 2 with the cause in the summary")


def check_offline_judge(runner):
    print("The local judge, with no network")
    code = "import socket; print(*[name for _, name in socket.if_nameindex()])"
    interfaces = runner.image.python(code, runner.workspace, network=False).split()
    expect(not any(name.startswith(("eth", "en")) for name in interfaces), f"only {interfaces}")
    rows = [
        {
            "id": f"{item}-{euros}",
            "query": f"What does a {item} cost?",
            "contexts": [f"A {item} costs 4 euros."],
            "answer": f"The price of a {item} is {euros} euros.",
        }
        for item, euros in zip(
            ["helmet", "lock", "basket", "bell", "pump", "map", "lamp", "poncho"],
            [4, 4, 4, 4, 4, 4, 9, 9],
            strict=True,
        )
    ]
    (runner.workspace / "answers.jsonl").write_text("\n".join(map(json.dumps, rows)))
    inputs = {"eval": "answers.jsonl", "results": "answers.jsonl", "judge": "local", "out": "judge"}
    code, outputs, _ = runner.step(inputs | {"fail-on": "none"}, network=False)
    expect(code == 0, f"exit code {code} is 0")
    faithfulness = runner.report(outputs)["generation"]["faithfulness"]
    expect(faithfulness == 6 / 8, f"6 of 8 answers are faithful: {faithfulness}")


def check_other_model(runner, is_full):
    print("Another model, from a folder, with no network")
    code = "import importlib.util as u; print(bool(u.find_spec('torch')))"
    expect(runner.image.python(code, runner.workspace) == str(is_full), f"torch: {is_full}")
    if is_full:
        # The container is root, and whoever runs this script must be able to delete the folder.
        code = (
            f"from sentence_transformers import *; SentenceTransformer('{OTHER}').save('model'); "
            "from evaldrift.files import Path, hand_over; "
            "hand_over([Path('model')], Path.cwd(), Path.cwd())"
        )
        runner.image.python(code, runner.workspace)
        owners = {path.stat().st_uid for path in (runner.workspace / "model").rglob("*")}
        expect(owners == {runner.workspace.stat().st_uid}, "its folder is the workspace owner's")
    inputs = {"eval": "demo-eval.jsonl", "prod": "demo-prod-drifted.jsonl", "model": "model"}
    code, outputs, summary = runner.step(inputs | {"fail-on": "none"}, network=False)
    if is_full:
        expect(code == 0 and float(outputs["uncovered-share"]) > 0.1, "it finds the drift")
    else:
        expect(code == 2 and "/evaldrift/full@" in summary, "it exits 2 and names the full image")


def unlabelled(path):
    """Real traffic has no intent labels."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    return "".join(json.dumps({k: v for k, v in r.items() if k != "label"}) + "\n" for r in rows)


def expect(holds, claim):
    if not holds:
        raise SystemExit(f"FAILED: {claim}")
    print(f"  ok: {claim}", flush=True)


def output_of(*command):
    return subprocess.check_output(command, text=True).strip()


@contextmanager
def opened(options, tag):
    if options.engine == "docker":
        yield Image(tag, options.run_flag)
        return
    container = output_of("buildah", "from", "--pull-never", tag)
    try:
        yield Image(tag, options.run_flag, container)
    finally:
        output_of("buildah", "rm", container)


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--engine", choices=["docker", "buildah"], default="docker")
    parser.add_argument("--base", help="base image, in place of the Dockerfile's")
    parser.add_argument("--tag", default="localhost/evaldrift", help="the full one adds /full")
    parser.add_argument(
        "--no-build", action="store_true", help="test the images that have the tags"
    )
    parser.add_argument("--eval", type=Path, default=DEMO / "eval.jsonl")
    parser.add_argument("--prod", type=Path, default=DEMO / "prod-healthy.jsonl")
    parser.add_argument("--run-flag", action="append", default=[], help="for every container")
    parser.add_argument("build_flags", nargs="*")
    return parser.parse_args()


def check_image(options, tag, dockerfile):
    if not options.no_build:
        flags = [f"--build-arg=BASE={options.base}"] if options.base else []
        flags += ["--tag", tag, "--file", ROOT / dockerfile, *options.build_flags]
        subprocess.run([options.engine, "build", *flags, ROOT], check=True)
    with (
        opened(options, tag) as image,
        FakePlatform() as platform,
        TemporaryDirectory() as folder,
    ):
        runner = Runner(image, platform, Path(folder))
        check_drift(runner, options)
        check_known_drift(runner)
        check_other_language(runner)
        check_missing_input(runner)
        check_offline_judge(runner)
        check_other_model(runner, is_full=tag != options.tag)
    print(f"{tag} passed.")


def main():
    options = parse_arguments()
    check_image(options, options.tag, "Dockerfile")
    check_image(options, f"{options.tag}/full", "full.Dockerfile")


if __name__ == "__main__":
    main()
