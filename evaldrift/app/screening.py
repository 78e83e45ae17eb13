"""Settings that would leak a secret are faults, like those that do not parse."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from evaldrift.app.settings import DECLARED, Settings, parse_settings
from evaldrift.sources.addresses import contains_url, has_credentials, may_be_address

# A URL can be what these are about.
_FREE_TEXT = ("where", "strip-pattern", "variant", "matrix", "accept-regression")
# Files that are read from this machine only.
LOCAL_FILES = ("config", "waivers", "intents", "scope")


def screened(settings: Settings) -> Settings:
    """A refused value gives way to its default, so that nothing further on can echo it."""
    for name in DECLARED:
        if _is_stray_url(name, settings.value(name)):
            fix = "Download the file in an earlier step, and give its path."
            if name not in LOCAL_FILES:
                fix = "Check what it is set to: only inputs such as `prod` are fetched."
            default = {name.replace("-", "_"): parse_settings({}).value(name)}
            fault = f"`{name}` does not take a URL. {fix}"
            settings = replace(settings, given=settings.given - {name}, fault=fault, **default)
    return settings


def _is_stray_url(name: str, value: Any) -> bool:
    declared, text = DECLARED[name], str(value)
    if declared.is_source or declared.secret or name in _FREE_TEXT:
        return False
    if name in ("metric", "lower-is-better"):  # Their punctuation has become underscores.
        return any(item.startswith(("http_", "https_")) for item in value or ())
    if not isinstance(value, str | Path) or (name == "intents" and ": " in text):
        return False
    if name == "name":
        return has_credentials(text)
    return may_be_address(text) if name in LOCAL_FILES else contains_url(text)
