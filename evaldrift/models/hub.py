"""Find a named model on this machine, or download it from the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from time import sleep
from typing import Any

from evaldrift.errors import InputError

# Every other weight format in a hub repository would be downloaded for nothing.
_UNUSED_FILES = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.tflite", "*.md"]
_PAUSES = (2, 6, 18)  # seconds between attempts
_TOO_MANY_REQUESTS = 429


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
            with _without_the_clients_waits():
                return _fetch_with_retries(hub_name, revision)
        except Exception as error:  # The hub client raises its HTTP library's errors as well.
            errors.append(error)
            if _is_temporary(error):
                break
    if _status_of(errors[-1]) == _TOO_MANY_REQUESTS:
        raise InputError(
            f'Hugging Face keeps refusing to send "{name}" (HTTP 429, too many requests), as it '
            "may to a shared runner's address. Set HF_TOKEN, try again later, or use a released "
            "image, which holds the default models."
        ) from errors[-1]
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


@contextmanager
def _without_the_clients_waits() -> Iterator[None]:
    """After a 429, the hub's client would wait for minutes, five times over, for each file."""
    from huggingface_hub import get_session

    def refuse(response: Any) -> None:
        if response.status_code == _TOO_MANY_REQUESTS:
            response.raise_for_status()

    hooks = get_session().event_hooks["response"]
    hooks.append(refuse)
    try:
        yield
    finally:
        hooks.remove(refuse)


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

    if status := _status_of(error):
        return status == _TOO_MANY_REQUESTS or status >= 500
    return not isinstance(error.__cause__ or error, HFValidationError | OfflineModeIsEnabled)


def _status_of(error: Exception) -> int | None:
    for failure in (error, error.__cause__):
        response = getattr(failure, "response", None)
        if response is not None and response.status_code:
            return int(response.status_code)
    return None


def _in_hub_cache(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a hub name
        for weights in ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"):
            path = try_to_load_from_cache(name, weights)
            if isinstance(path, str):
                return Path(path).parent
    return None
