import subprocess
import sys

import numpy as np
import pytest

from evaldrift.errors import InputError
from evaldrift.models import DEFAULT_MODEL, defaults
from evaldrift.models.cache import DiskCache
from evaldrift.models.defaults import EMBEDDING, ENTAILMENT, DefaultNetwork, converted
from evaldrift.models.encoder import ModelEncoder
from evaldrift.models.hub import download
from evaldrift.models.inference import CachedNetwork
from tests.running import DEMO, run

TEXTS = ["Short", " padded Text \n", "押金是五十元", "a long prompt " * 300, "Short", "", "[SEP] É"]
PAIRS = [
    ("The night fee is 4 euros.", "It costs four euros at night."),
    ("The night fee is 4 euros.", "The night fee is 9 euros."),
    ("Zürich  has ５ stations ©", "There are bikes on Mars."),
    ("Station one has ten docks. " * 120, "There are docks."),
]


@pytest.fixture(scope="module")
def weights():
    return str(download(EMBEDDING.name, EMBEDDING.revision))


def test_vectors_equal_the_library_s_own_on_either_runtime(encoder, weights):
    from sentence_transformers import SentenceTransformer

    expected = SentenceTransformer(weights).encode(TEXTS)
    assert np.allclose(encoder.encode(TEXTS), expected, atol=1e-5)
    assert np.allclose(ModelEncoder(weights).encode(TEXTS), expected, atol=1e-5)


def test_entailment_equals_the_library_s_own():
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(str(download(ENTAILMENT.name, ENTAILMENT.revision)))
    columns = [model.config.label2id[name] for name in ("entailment", "contradiction")]
    expected = model.predict(PAIRS, apply_softmax=True)[:, columns]
    assert np.allclose(CachedNetwork(ENTAILMENT).outputs(PAIRS), expected, atol=2e-3)


def test_a_judged_pair_is_read_from_the_cache(tmp_path, monkeypatch):
    first = CachedNetwork(ENTAILMENT, DiskCache(tmp_path / "c")).outputs(PAIRS[:2])
    monkeypatch.setattr(defaults, "_loaded", None)
    assert (CachedNetwork(ENTAILMENT, DiskCache(tmp_path / "c")).outputs(PAIRS[:2]) == first).all()


def test_a_run_with_both_models_imports_no_torch_and_sends_no_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    rows = [{"query": "Fee?", "answer": "It is four euros.", "contexts": ["The fee is 4 euros."]}]
    code = (
        f"import evaldrift, os, sys; report = evaldrift.run(results={rows}, cache='none');"
        "print(report.generation.faithfulness, os.environ['ORT_DISABLE_TELEMETRY'],"
        "{'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1.0 1 set()\n"


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "all-MiniLM-L6-v2", "intfloat/e5-small-v2"])
def test_without_torch_another_model_is_sent_to_the_full_image(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    found = run(eval=DEMO / "eval.jsonl", prod=DEMO / "prod-healthy.jsonl", model=model)
    is_other = "e5" in model
    assert (found.code, "/evaldrift/full@" in found.summary) == (2 * is_other, is_other)


def test_a_failed_conversion_leaves_nothing_to_be_taken_for_a_model(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("EVALDRIFT_MODELS", str(tmp_path / "models"))
    monkeypatch.setattr(defaults, "download", lambda *_: tmp_path / "no weights")
    with pytest.raises(InputError, match="could not be converted"):
        converted(EMBEDDING)
    assert not [path for path in (tmp_path / "models").iterdir() if path.is_dir()]
    assert "Preparing sentence-transformers/all-MiniLM-L6-v2" in capsys.readouterr().err


def test_a_damaged_or_unwritable_copy_names_the_fix(tmp_path, monkeypatch):
    network = DefaultNetwork("a/b", "c")
    monkeypatch.setenv("EVALDRIFT_MODELS", str(tmp_path))
    (tmp_path / network.version).mkdir()
    with pytest.raises(InputError, match="Delete that folder"):
        network.tokenise(["a"])
    (tmp_path / "file").touch()
    monkeypatch.setenv("EVALDRIFT_MODELS", str(tmp_path / "file" / "models"))
    with pytest.raises(InputError, match="Set EVALDRIFT_MODELS"):
        converted(network)
