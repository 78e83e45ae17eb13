import json
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import httpx2
import huggingface_hub
import pytest

from evaldrift.errors import InputError
from evaldrift.models import DEFAULT_MODEL, hub
from evaldrift.models.hub import model_folder

BARE = "all-MiniLM-L6-v2"


def test_a_bare_name_is_a_folder_first_and_then_sentence_transformers_own():
    assert model_folder(BARE) == model_folder(DEFAULT_MODEL)
    Path(BARE).mkdir()
    assert model_folder(BARE) == Path(BARE)


@pytest.mark.parametrize(
    ("statuses", "pauses"), [([503, 429, 404], [2, 6]), ([404], []), ([500] * 9, [2, 6, 18])]
)
def test_a_download_waits_for_a_busy_hub_but_not_for_a_wrong_name(statuses, pauses, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(statuses[len(slept)])

    slept = []
    monkeypatch.setattr(hub, "sleep", slept.append)
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        local = partial(huggingface_hub.snapshot_download, endpoint=endpoint, cache_dir="hub")
        monkeypatch.setattr(huggingface_hub, "snapshot_download", local)
        with pytest.raises(InputError, match="could not be downloaded"):
            hub.download("someone/model")
        server.shutdown()
    assert slept == pauses


def test_an_old_name_without_an_owner_is_still_downloaded(tmp_path, monkeypatch):
    def download(name, **_):
        if "/" in name:
            missing = httpx2.Response(404, request=httpx2.Request("GET", "http://127.0.0.1"))
            missing.raise_for_status()
        return tmp_path

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert model_folder("ctrl") == tmp_path


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_lasting_429_is_named_and_its_long_wait_is_not_obeyed(is_listed, monkeypatch):
    revision = "a" * 40

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            is_refused = not (is_listed and self.path.startswith("/api/"))
            file = {"type": "file", "path": "model.safetensors", "oid": revision, "size": 1}
            files = [{"rfilename": file["path"]}]
            info = {"id": "someone/model", "sha": revision, "siblings": files}
            self.send_response(429 if is_refused else 200)
            self.send_header("Retry-After", "300")
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(json.dumps([file] if "/tree/" in self.path else info).encode())

        do_HEAD = do_GET

    slept = []
    monkeypatch.setattr(hub, "sleep", slept.append)
    monkeypatch.setattr(time, "sleep", slept.append)
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        local = partial(huggingface_hub.snapshot_download, endpoint=endpoint, cache_dir="hub")
        monkeypatch.setattr(huggingface_hub, "snapshot_download", local)
        with pytest.raises(InputError, match="HTTP 429.*HF_TOKEN"):
            hub.download("someone/model", revision)
        server.shutdown()
    assert sum(slept) == 26
