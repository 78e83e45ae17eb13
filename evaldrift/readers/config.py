"""Small YAML files of settings: waivers and intent classes."""

from pathlib import Path
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers.yaml_files import load_yaml
from evaldrift.records import SourceFile


def read_config(path: Path, setting: str) -> Any:
    """Values stay strings, as they were typed."""
    if not path.is_file():
        raise InputError(f"`{setting}`: there is no file `{path}`. Check the path.")
    documents, _ = load_yaml(SourceFile(path, str(path)))
    if len(documents) > 1:
        raise InputError(f"{path}: it holds several YAML documents. Remove the `---` between them.")
    return documents[0] if documents else None
