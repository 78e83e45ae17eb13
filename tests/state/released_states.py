"""Make a state fixture by running a released commit on invented data.

python tests/state/released_states.py CHECKOUT FIXTURE
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

TOPICS = ("refund my card payment", "reset my login password", "track my parcel delivery")
NEW_TOPIC = "charge the electric scooter battery"
OPENINGS = ("how do I", "can I", "please", "help me", "I want to", "where do I")
ENDINGS = ("today", "online", "by phone", "in the app", "from abroad", "at night", "again", "now")


def queries(topics, endings):
    return [f"{a} {topic} {b}" for topic in topics for a in OPENINGS for b in endings]


def results(score):
    texts = queries(TOPICS, ENDINGS[:2])
    return [{"id": f"q{n}", "query": text, "score": score} for n, text in enumerate(texts)]


class Slack(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()


def make(checkout, fixture, folder):
    """Run a push, a release and a slightly worse push. Drift fails, which opens an alert."""
    slack = HTTPServer(("127.0.0.1", 0), Slack)
    threading.Thread(target=slack.serve_forever, daemon=True).start()
    traffic = queries([*TOPICS, NEW_TOPIC], ENDINGS[2:]) + queries([NEW_TOPIC], ENDINGS)
    prod = [
        {"query": traffic[n % len(traffic)], "reranker_score": 0.7 + n % 5 / 50}
        for n in range(1000)
    ]
    runs = [
        (0.9, ["--fail-on=regression"]),
        (0.9, ["--fail-on=regression", "--baseline-from=release"]),
        (0.895, []),
    ]
    for number, (score, flags) in enumerate(runs, 1):
        evals = [{"id": row["id"], "query": row["query"]} for row in results(score)]
        for name, rows in (("eval", evals), ("prod", prod), ("results", results(score))):
            (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
            flags.append(f"--{name}={name}.jsonl")
        flags += ["--state=state", "--name=default", "--clusters=3", "--cache=none"]
        flags.append(f"--slack-webhook=http://127.0.0.1:{slack.server_port}/hook")
        env = os.environ | {"PYTHONPATH": str(checkout), "GITHUB_SHA": str(number) * 40}
        command = [sys.executable, "-m", "evaldrift", "run", *flags]
        subprocess.run(command, cwd=folder, env=env, check=False)
    shutil.copy(folder / "state/state.json", fixture)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]).resolve(), sys.argv[2], Path(scratch))
