"""Finding a named model on this machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from evaldrift.errors import InputError

# Every other weight format in a hub repository would be downloaded for nothing.
_UNUSED = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.tflite", "*.md"]


def model_folder(name: str) -> Path:
    """The folder itself, the image's copy, the hub cache's copy, or else a fresh download."""
    baked, names = os.environ.get("EVALDRIFT_MODELS"), _hub_names(name)
    copies = {known: [Path(baked, known)] if baked else [] for known in names}
    for folder in [*copies[name], Path(name), *copies[names[0]]]:
        if folder.is_dir():
            return folder
    return next(filter(None, map(_in_hub_cache, names)), None) or download(name)


def download(name: str, to: Path | None = None) -> Path:
    from huggingface_hub import snapshot_download

    errors = []
    for known in _hub_names(name):
        fetch = partial(snapshot_download, known, local_dir=to)
        try:
            folder = Path(fetch(ignore_patterns=[*_UNUSED, "*.bin"]))
            if not any(folder.glob("*.safetensors")):
                folder = Path(fetch(ignore_patterns=_UNUSED))
            return folder
        except Exception as error:  # The hub client raises its HTTP library's errors as well.
            errors.append(error)
    raise InputError(
        f'Model "{name}" is not a folder and could not be downloaded from Hugging Face '
        f"({type(errors[0]).__name__}). Check the name and the network, or give a local folder."
    ) from errors[0]


@contextmanager
def quietly() -> Iterator[None]:
    """Load a model without its progress bar, and leave that setting as the host had it."""
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()


def _hub_names(name: str) -> list[str]:
    """sentence-transformers takes a bare name for one of its own, but for old ones such as gpt2.

    Both are tried, since reading its list of those would import torch for a cached run.
    """
    return [name] if "/" in name else [f"sentence-transformers/{name}", name]


def _in_hub_cache(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a hub name
        for weights in ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"):
            if isinstance(path := try_to_load_from_cache(name, weights), str):
                return Path(path).parent
    return None
