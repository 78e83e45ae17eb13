"""The default models, which run on ONNX Runtime so that torch is never imported."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from filelock import FileLock

from evaldrift.cores import usable_cores
from evaldrift.errors import InputError
from evaldrift.models import DEFAULT_MODEL, MULTILINGUAL_MODEL
from evaldrift.models.hub import download, is_name_of
from evaldrift.models.inference import Batch

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
_DISABLED_OPTIMIZERS = ["SkipLayerNormFusion"]  # The fused kernel is slower than its parts.
_CONVERSION_VERSION = 1  # Raise it when conversion.py changes what it writes.


@dataclass(frozen=True)
class DefaultNetwork:
    name: str
    revision: str

    @property
    def version(self) -> str:
        return f"{self.name.partition('/')[2]}-{self.revision[:12]}-{_CONVERSION_VERSION}"

    def tokenise(self, inputs: list[Any]) -> list[list[int]]:
        tokenizer, _ = _loaded(self)
        return [encoding.ids for encoding in tokenizer.encode_batch_fast(inputs)]

    def run(self, batches: list[Batch]) -> Iterator[np.ndarray]:
        """A batch for each core is faster than all cores on one batch."""
        _, session = _loaded(self)

        def run_one(batch: Batch) -> np.ndarray:
            return session.run(None, {"ids": batch.tokens})[0]

        with ThreadPoolExecutor(usable_cores()) as cores:
            yield from cores.map(run_one, batches)


EMBEDDING = DefaultNetwork(DEFAULT_MODEL, "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
MULTILINGUAL = DefaultNetwork(MULTILINGUAL_MODEL, "e8f8c211226b894fcb81acc59f3b34ba3efd5f42")
ENTAILMENT = DefaultNetwork(
    "cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24"
)


def default_embedding(name: str) -> DefaultNetwork | None:
    """Return the default embedding model that `name` stands for, if it stands for one."""
    for network in (EMBEDDING, MULTILINGUAL):
        if is_name_of(network.name, name):
            return network
    return None


def converted(network: DefaultNetwork) -> Path:
    """Return the folder of the model's ONNX copy. The first use on a machine makes it."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    home = Path(os.environ.get("EVALDRIFT_MODELS") or Path(HF_ASSETS_CACHE, "evaldrift"))
    folder = home / network.version
    if not folder.is_dir():
        try:
            home.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.is_dir():  # Another run may have held the lock to make it.
                    _convert(network, folder)
        except OSError as error:
            raise InputError(
                f"`{network.name}` could not be saved in {home} ({error.strerror}). "
                "Set EVALDRIFT_MODELS to a folder with room that you can write to."
            ) from error
    return folder


def _convert(network: DefaultNetwork, folder: Path) -> None:
    print(f"Preparing {network.name}. This is done once, in about a minute.", file=sys.stderr)
    source = download(network.name, network.revision)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        made = Path(scratch, "model")
        made.mkdir()
        # A process of its own keeps torch, its memory and its warnings out of this one.
        script = Path(__file__).with_name("conversion.py")
        job = "entail" if network is ENTAILMENT else "embed"
        command = [script, job, source, made / GRAPH, made / TOKENIZER]
        done = subprocess.run([sys.executable, "-P", *map(str, command)], capture_output=True)
        if done.returncode:
            last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(
                f"`{network.name}` could not be converted ({last or 'killed'}). It needs 3 GB of "
                "memory and all of evaldrift's dependencies: free some, or install it again."
            )
        made.rename(folder)


@cache
def _loaded(network: DefaultNetwork) -> tuple[Any, Any]:
    """Return the model's tokenizer and its ONNX Runtime session."""
    # Its official builds report to Microsoft unless this is set before the import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    folder = converted(network)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # Only errors are logged.
    try:
        session = onnxruntime.InferenceSession(
            folder / GRAPH,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=_DISABLED_OPTIMIZERS,
        )
        return Tokenizer.from_file(str(folder / TOKENIZER)), session
    except Exception as error:  # Neither library has a narrower base class.
        raise InputError(
            f"The copy of `{network.name}` in {folder} is damaged. Delete that folder, and it "
            "will be made again."
        ) from error
