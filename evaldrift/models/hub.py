"""Find a named model on this machine, or download it from the Hugging Face hub."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from time import sleep

from evaldrift.errors import InputError

# Every other weight format in a hub repository would be downloaded for nothing.
_UNUSED_FILES = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.tflite", "*.md"]
_PAUSES = (2, 6, 18)  # seconds between attempts


def model_folder(name: str) -> Path:
    """The folder itself, the hub cache's copy, or else a fresh download."""
    if Path(name).is_dir():
        return Path(name)
    for hub_name in _hub_names(name):
        cached = _in_hub_cache(hub_name)
        if cached:
            return cached
    return download(name)


def download(name: str, revision: str | None = None) -> Path:
    errors = []
    for hub_name in _hub_names(name):
        try:
            return _fetch_with_retries(hub_name, revision)
        except Exception as error:  # The hub client raises its HTTP library's errors as well.
            errors.append(error)
            if _is_temporary(error):
                break
    raise InputError(
        f'Model "{name}" is not a folder and could not be downloaded from Hugging Face '
        f"({type(errors[0]).__name__}). Check the name and the network, or give a local folder."
    ) from errors[0]


def is_name_of(hub_name: str, name: str) -> bool:
    return _hub_names(name)[0].lower() == hub_name.lower() and not Path(name).is_dir()


def _hub_names(name: str) -> list[str]:
    """Return the hub repositories that a name may stand for, likeliest first.

    sentence-transformers reads a name without an owner as one of its own models, except for old
    ones such as gpt2. Both are tried, since its list of those cannot be read without importing
    torch.
    """
    return [name] if "/" in name else [f"sentence-transformers/{name}", name]


def _fetch_with_retries(name: str, revision: str | None) -> Path:
    for pause in _PAUSES:
        try:
            return _fetch(name, revision)
        except Exception as error:
            if not _is_temporary(error):
                raise
        sleep(pause)
    return _fetch(name, revision)


def _fetch(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    fetch = partial(snapshot_download, name, revision=revision)
    folder = Path(fetch(ignore_patterns=[*_UNUSED_FILES, "*.bin"]))
    if any(folder.glob("*.safetensors")):
        return folder
    # An older model has its weights only in a .bin file.
    return Path(fetch(ignore_patterns=_UNUSED_FILES))


def _is_temporary(error: Exception) -> bool:
    """Waiting cures a busy server or a lost connection, and not a wrong name or offline mode."""
    from huggingface_hub.errors import HFValidationError, OfflineModeIsEnabled

    cause = error.__cause__ or error
    for failure in (error, cause):
        response = getattr(failure, "response", None)
        if response is not None and response.status_code:
            return response.status_code == 429 or response.status_code >= 500
    return not isinstance(cause, HFValidationError | OfflineModeIsEnabled)


def _in_hub_cache(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a hub name
        for weights in ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"):
            path = try_to_load_from_cache(name, weights)
            if isinstance(path, str):
                return Path(path).parent
    return None
