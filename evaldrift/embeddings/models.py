"""Finding a named model on this machine, and loading its runtime."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evaldrift.errors import InputError

# Every other weight format in a hub repository would be downloaded for nothing.
_UNUSED = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.tflite", "*.md"]


def model_folder(name: str) -> Path:
    """The folder itself, the image's copy, the hub cache's copy, or else a fresh download."""
    baked = os.environ.get("EVALDRIFT_MODELS")
    for folder in [*([Path(baked, name)] if baked else []), Path(name)]:
        if folder.is_dir():
            return folder
    return _in_hub_cache(name) or download(name)


def download(name: str, to: Path | None = None) -> Path:
    from huggingface_hub import snapshot_download, utils

    if not sys.stderr.isatty():
        utils.disable_progress_bars()
    try:
        folder = Path(snapshot_download(name, local_dir=to, ignore_patterns=[*_UNUSED, "*.bin"]))
        if not any(folder.glob("*.safetensors")):
            folder = Path(snapshot_download(name, local_dir=to, ignore_patterns=_UNUSED))
    except Exception as error:  # The hub client raises its HTTP library's errors as well.
        raise InputError(
            f'Model "{name}" is not a folder and could not be downloaded from Hugging Face '
            f"({type(error).__name__}). Check the name and the network, or give a local folder."
        ) from error
    return folder


@contextmanager
def without_collector() -> Iterator[None]:
    """Importing torch makes many lasting objects, and scanning them takes a third of its time."""
    if "sentence_transformers" in sys.modules:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _in_hub_cache(name: str) -> Path | None:
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE, "models--" + name.replace("/", "--"))
    main = repository / "refs" / "main"
    if not main.is_file():
        return None
    folder = repository / "snapshots" / main.read_text().strip()
    has_weights = any(folder.glob("*.safetensors")) or any(folder.glob("*.bin"))
    return folder if has_weights else None
