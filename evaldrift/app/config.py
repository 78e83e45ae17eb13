"""Where settings come from: a flag, input or keyword, then a variable, then the config file."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from evaldrift.app.screening import screened
from evaldrift.app.settings import DECLARED, Settings, parse_settings
from evaldrift.errors import InputError
from evaldrift.wording import quoted

_USUAL_VARIABLES = {"github-token": "GITHUB_TOKEN", "anthropic-api-key": "ANTHROPIC_API_KEY"}
# In the file, `accept-regression` would wave every later regression through.
_OF_ONE_RUN = ("command", "config", "accept-regression")
URL_WITH_CREDENTIALS = re.compile(r"://[^/\s]*@|://\S*\?\S*=")


def gather_settings(
    chosen: Mapping[str, str], env: Mapping[str, str], *, only_chosen: Collection[str] = ()
) -> Settings:
    """Settings that parse are kept even if others do not, so that the fault can be published."""
    return screened(_layered(chosen, env, only_chosen))


def _layered(
    chosen: Mapping[str, str], env: Mapping[str, str], only_chosen: Collection[str]
) -> Settings:
    def inherited(found: Mapping[str, str]) -> dict[str, str]:
        return {name: text for name, text in found.items() if name not in only_chosen}

    given = inherited(from_variables(env)) | dict(chosen)
    settings = parse_settings(given)
    path = Path(settings.config)
    if settings.config.lower() == "none" or not ("config" in given or path.exists()):
        return settings
    try:
        filed, places = _from_file(path)
    except InputError as error:
        return replace(settings, fault=str(error))
    places = {name: place for name, place in places.items() if name not in given}
    return parse_settings(inherited(filed) | given, places)


def setting_name(key: str) -> str:
    """The setting that `min_score` or `Min Score` means."""
    name = re.sub(r"[\s_]+", "-", key.strip().lstrip("-").lower())
    if name not in DECLARED:
        close = [f" Did you mean `{match}`?" for match in get_close_matches(name, DECLARED, 1)]
        raise InputError(f"{quoted(key, 40)} is not a setting.{''.join(close) or ' See --help.'}")
    return name


def setting_text(value: Any) -> str:
    """A list or a mapping, as it would be typed."""
    if isinstance(value, Mapping):
        return "".join(f"{key}: {setting_text(item)}\n" for key, item in value.items())
    if isinstance(value, list | tuple | set):
        return ", ".join(setting_text(item).strip() for item in value)
    return "" if value is None else str(value)


def without_blanks(texts: Mapping[str, str]) -> dict[str, str]:
    """A workflow cannot leave an input or a variable out on some events, only leave it empty."""
    return {
        name: text for name, text in texts.items() if text.strip() or DECLARED[name].may_be_empty
    }


def from_variables(env: Mapping[str, str]) -> dict[str, str]:
    """EVALDRIFT_X_Y sets x-y, which keeps a secret off the command line."""
    own = {name: "EVALDRIFT_" + name.upper().replace("-", "_") for name in DECLARED}
    pairs = [*_USUAL_VARIABLES.items(), *own.items()]
    return without_blanks({name: env[variable] for name, variable in pairs if variable in env})


def _from_file(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    from evaldrift.readers.formats.yaml_files import read_entries

    texts: dict[str, str] = {}
    places: dict[str, str] = {}
    for place, key, value in read_entries(path, "config"):
        try:
            name, text = checked_entry(key, setting_text(value))
            if name in places:
                raise InputError(f"`{name}` is also set at {places[name]}. Keep one of them.")
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        texts[name], places[name] = text, place
    return texts, places


def checked_entry(key: str, text: str) -> tuple[str, str]:
    """A setting's name and text, if the file may hold them."""
    name = key if key in _OF_ONE_RUN else setting_name(key)
    if name in _OF_ONE_RUN:
        raise InputError(f"`{name}` belongs to one run. Give it as an input or a flag.")
    if DECLARED[name].secret or (name != "strip-pattern" and URL_WITH_CREDENTIALS.search(text)):
        raise InputError(
            f"`{name}` holds a secret, and this file is committed. Remove it, replace the secret, "
            "and give it as an input or a variable."
        )
    if "${{" in text:
        raise InputError(f"GitHub fills in expressions only in a workflow. Set `{name}` there.")
    return name, text
