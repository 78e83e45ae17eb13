from pathlib import Path

import huggingface_hub

from evaldrift.models import DEFAULT_MODEL
from evaldrift.models.hub import model_folder

BARE = "all-MiniLM-L6-v2"


def test_a_bare_name_is_a_folder_first_and_then_sentence_transformers_own(tmp_path, monkeypatch):
    assert model_folder(BARE) == model_folder(DEFAULT_MODEL)
    monkeypatch.setenv("EVALDRIFT_MODELS", str(tmp_path / "baked"))
    for folder in (tmp_path / "baked" / DEFAULT_MODEL, Path(BARE)):
        folder.mkdir(parents=True)
        assert model_folder(BARE) == folder


def test_an_old_name_without_an_owner_is_still_downloaded(tmp_path, monkeypatch):
    def download(name, **_):
        if "/" in name:
            raise OSError
        return tmp_path

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert model_folder("ctrl") == tmp_path
