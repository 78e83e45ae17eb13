"""Gathering the settings from flags, variables and the config file.

A flag, action input or keyword wins over a variable, and a variable wins over the config file.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from evaldrift.app.misplaced_urls import refuse_misplaced_urls
from evaldrift.app.settings import DECLARED, Settings, default_value, parse_settings
from evaldrift.errors import InputError
from evaldrift.wording import listed, quoted

_USUAL_VARIABLES = {"github-token": "GITHUB_TOKEN", "anthropic-api-key": "ANTHROPIC_API_KEY"}
# The config file may not hold these. There, `accept-regression` would accept every regression.
_FOR_ONE_RUN_ONLY = ("command", "config", "accept-regression")
_MISPLACED_CONFIGS = (
    ".evaldrift.yml",
    ".evaldrift.yaml",
    "evaldrift.yml",
    "evaldrift.yaml",
    ".evaldrift/config.toml",
    ".evaldrift/evaldrift.yml",
)
URL_WITH_CREDENTIALS = re.compile(r"://[^/\s]*@|://\S*\?\S*=")


def gather_settings(
    chosen: Mapping[str, str], env: Mapping[str, str], *, only_chosen: Collection[str] = ()
) -> Settings:
    """Return the settings, with any error in `fault`, so that a report can still tell of it.

    The settings named in `only_chosen` are never taken from a variable or the config file.
    """
    return refuse_misplaced_urls(_merge(chosen, env, only_chosen))


def _merge(
    chosen: Mapping[str, str], env: Mapping[str, str], only_chosen: Collection[str]
) -> Settings:
    def allowed(texts: Mapping[str, str]) -> dict[str, str]:
        return {name: text for name, text in texts.items() if name not in only_chosen}

    given = allowed(from_variables(env)) | dict(chosen)
    settings = parse_settings(given)
    try:
        found = _files_under_other_names(given)
        settings = parse_settings(found | given)
        path = Path(settings.config)
        if settings.config.lower() == "none" or ("config" not in given and not path.exists()):
            return settings
        in_file, places = _from_file(path)
    except InputError as error:
        return replace(settings, fault=str(error))
    places = {name: place for name, place in places.items() if name not in given}
    return parse_settings(found | allowed(in_file) | given, places)


def _files_under_other_names(given: Collection[str]) -> dict[str, str]:
    """Find settings files under other spellings, such as `config.yaml` or `Waivers.yml`.

    If such a file were ignored, its limits would not apply and a bad release could pass.
    """
    found = {}
    for name in ("config", "waivers", "scope"):
        usual = Path(default_value(name))
        if name in given:
            continue
        spellings = [
            path
            for path in sorted(usual.parent.glob("*"))
            if path.name.lower() in (f"{name}.yml", f"{name}.yaml", f"{name}.json")
        ]
        if len(spellings) > 1:
            raise InputError(f"There are {listed(map(str, spellings))}. Keep one of them.")
        if spellings and spellings[0] != usual:
            found[name] = str(spellings[0])
        if name == "config" and not spellings:
            _refuse_misplaced_config(usual)
    return found


def _refuse_misplaced_config(usual: Path) -> None:
    for path in _MISPLACED_CONFIGS:
        if Path(path).is_file():
            raise InputError(
                f"`{path}` is not read. Write the settings as YAML in `{usual}`, or give "
                "that file or `none` as `config`."
            )


def setting_name(key: str) -> str:
    """Return the setting that a key means: `min-score` for `min_score` or `Min Score`."""
    name = re.sub(r"[\s_]+", "-", key.strip().lstrip("-").lower())
    if name not in DECLARED:
        close = get_close_matches(name, DECLARED, 1)
        hint = f"Did you mean `{close[0]}`?" if close else "See --help."
        raise InputError(f"{quoted(key, 40)} is not a setting. {hint}")
    return name


def setting_text(value: Any) -> str:
    """Return a Python or YAML value as the text that a user would type after a flag."""
    if isinstance(value, Mapping):
        return "".join(f"{key}: {setting_text(item)}\n" for key, item in value.items())
    if isinstance(value, list | tuple | set):
        return ", ".join(setting_text(item).strip() for item in value)
    return "" if value is None else str(value)


def without_blanks(texts: Mapping[str, str]) -> dict[str, str]:
    """Treat empty as not given, since that is a workflow's only way to skip one on some events."""
    return {
        name: text for name, text in texts.items() if text.strip() or DECLARED[name].may_be_empty
    }


def from_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Read settings from variables: EVALDRIFT_AUTH_HEADER sets `auth-header`, and so on."""
    own = {name: "EVALDRIFT_" + name.upper().replace("-", "_") for name in DECLARED}
    pairs = [*_USUAL_VARIABLES.items(), *own.items()]
    return without_blanks({name: env[variable] for name, variable in pairs if variable in env})


def _from_file(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Return each setting's text, and where in the file it is written."""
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
        texts[name] = text
        places[name] = place
    return texts, places


def checked_entry(key: str, text: str) -> tuple[str, str]:
    """Return the setting's name and text, or raise if a committed file must not hold them."""
    name = key if key in _FOR_ONE_RUN_ONLY else setting_name(key)
    if name in _FOR_ONE_RUN_ONLY:
        raise InputError(f"`{name}` belongs to one run. Give it as an input or a flag.")
    if DECLARED[name].secret or (name != "strip-pattern" and URL_WITH_CREDENTIALS.search(text)):
        raise InputError(
            f"`{name}` holds a secret, and this file is committed. Remove it, replace the secret, "
            "and give it as an input or a variable."
        )
    if "${{" in text:
        raise InputError(f"GitHub fills in expressions only in a workflow. Set `{name}` there.")
    return name, text
