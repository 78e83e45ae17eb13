"""A container's limits, and being killed."""

import os
import resource
import signal
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

from evaldrift import cores
from evaldrift.files import write_atomically
from tests.running import write_rows

EVALDRIFT = [sys.executable, "-m", "evaldrift", "run", "--model=none"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
    ],
)
def test_threads_follow_the_cpu_quota(files, expected, tmp_path, monkeypatch):
    Path("cpu").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "environ", {})
    cores.limit_library_threads()
    assert cores.usable_cores() == expected
    assert os.environ.get("OPENBLAS_NUM_THREADS", "64") == str(expected)


def test_numpy_is_not_loaded_before_its_threads_are_limited():
    code = "import sys; from evaldrift.app import action, cli; assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_cancelled_run_leaves_no_download_behind(number, tmp_path):
    is_sending, has_ended = Event(), Event()

    class SlowLog(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"query": "where is my order?"}\n')
            is_sending.set()
            has_ended.wait(60)

    Path("temp").mkdir()
    write_rows("eval.jsonl", ["where is my bike?"])
    with HTTPServer(("127.0.0.1", 0), SlowLog) as server:
        Thread(target=server.handle_request).start()
        flags = ["--eval=eval.jsonl", f"--prod=http://127.0.0.1:{server.server_port}/log.jsonl"]
        env = os.environ | {"TMPDIR": str(tmp_path / "temp")}
        with subprocess.Popen(
            [*EVALDRIFT, *flags],
            env=env,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            assert is_sending.wait(60) and any(Path("temp").iterdir())
            process.send_signal(number)
            assert process.wait(60) == 128 + number and b"Traceback" not in process.stderr.read()
        has_ended.set()
    assert not any(Path("temp").iterdir())


def test_the_next_write_removes_what_a_run_killed_outright_left():
    old, recent = Path(".a.json.1.evaldrift-partial"), Path(".a.json.2.evaldrift-partial")
    for path in (old, recent):
        path.write_text("{")
    os.utime(old, (0, 0))
    write_atomically(Path("a.json"), b"{}")
    assert sorted(Path().iterdir()) == [recent, Path("a.json")]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to RLIMIT_DATA")
def test_running_out_of_memory_names_the_cause():
    row = '{"query": "where is order %d?", "relevant_ids": ["a", "b", "c", "d"]}\n'
    Path("eval.jsonl").write_text("".join(row % number for number in range(600_000)))
    write_rows("prod.jsonl", ["where is my bike?"])
    done = subprocess.run(
        [*EVALDRIFT, "--eval=eval.jsonl", "--prod=prod.jsonl"],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (300 * 2**20,) * 2),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "ran out of memory" in done.stdout + done.stderr
