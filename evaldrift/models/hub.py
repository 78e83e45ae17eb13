"""Finding a named model on this machine, or fetching it."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from time import sleep

from evaldrift.errors import InputError
from evaldrift.models import DEFAULT_MODEL

# Every other weight format in a hub repository would be downloaded for nothing.
_UNUSED = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.tflite", "*.md"]
_PAUSES = (2, 6, 18)  # seconds between attempts


def model_folder(name: str) -> Path:
    """The folder itself, the hub cache's copy, or else a fresh download."""
    if Path(name).is_dir():
        return Path(name)
    return next(filter(None, map(_in_hub_cache, _hub_names(name))), None) or download(name)


def download(name: str, revision: str | None = None) -> Path:
    errors = []
    for known in _hub_names(name):
        try:
            return _patiently(known, revision)
        except Exception as error:  # The hub client raises its HTTP library's errors as well.
            errors.append(error)
            if _may_pass(error):
                break
    raise InputError(
        f'Model "{name}" is not a folder and could not be downloaded from Hugging Face '
        f"({type(errors[0]).__name__}). Check the name and the network, or give a local folder."
    ) from errors[0]


def is_default(name: str) -> bool:
    return _hub_names(name)[0].lower() == DEFAULT_MODEL.lower() and not Path(name).is_dir()


def _hub_names(name: str) -> list[str]:
    """sentence-transformers takes a bare name for one of its own, but for old ones such as gpt2.

    Both are tried, since reading its list of those would import torch for a cached run.
    """
    return [name] if "/" in name else [f"sentence-transformers/{name}", name]


def _patiently(name: str, revision: str | None) -> Path:
    for pause in _PAUSES:
        try:
            return _fetch(name, revision)
        except Exception as error:
            if not _may_pass(error):
                raise
        sleep(pause)
    return _fetch(name, revision)


def _fetch(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    fetch = partial(snapshot_download, name, revision=revision)
    folder = Path(fetch(ignore_patterns=[*_UNUSED, "*.bin"]))
    return folder if any(folder.glob("*.safetensors")) else Path(fetch(ignore_patterns=_UNUSED))


def _may_pass(error: Exception) -> bool:
    """Waiting cures a busy server or a lost connection, and not a wrong name or offline mode."""
    from huggingface_hub.errors import HFValidationError, OfflineModeIsEnabled

    cause = error.__cause__ or error
    responses = (getattr(each, "response", None) for each in (error, cause))
    status = next((response.status_code for response in responses if response is not None), None)
    if status:
        return status == 429 or status >= 500
    return not isinstance(cause, HFValidationError | OfflineModeIsEnabled)


def _in_hub_cache(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a hub name
        for weights in ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"):
            if isinstance(path := try_to_load_from_cache(name, weights), str):
                return Path(path).parent
    return None
