"""Telling whether a setting's value is a path, a URL or an artifact.

A URL may hold a password or a signature, so no message may quote one. The looser tests here
recognise a URL even if it is mistyped or of a kind that cannot be fetched.
"""

import re
from pathlib import Path

ARTIFACT_PREFIX = "artifact:"

# This matches a query string, or `user:password@host`.
_CREDENTIALS = r"\?[\w.%-]+=|(?:^|/)[^\s/:@]+:[^\s/@]+@[\w-]+\."
# One slash after a known scheme is enough, because `Path` folds two slashes into one.
_SCHEME = r"\b(?:https?|s3a?|gs|ftp|abfss?):/+[\w\[]|://[\w\[]"
_HOST = re.compile(r"/{0,2}((?:[\w-]+\.)+[a-z]{2,}|\d+(?:\.\d+){3}|localhost)(?::\d+)?/", re.I)


def is_url(text: str) -> bool:
    return text.lower().startswith(("https://", "http://"))


def is_artifact(text: str) -> bool:
    return text.startswith(ARTIFACT_PREFIX)


def is_remote(text: str) -> bool:
    """Return whether the text names something to download, and not a local path."""
    return is_url(text) or is_artifact(text)


def has_credentials(text: str) -> bool:
    return re.search(_CREDENTIALS, text) is not None


def contains_url(text: str) -> bool:
    """Return whether the text holds a URL of any scheme, or the credentials of one."""
    return has_credentials(text) or re.search(_SCHEME, text, re.IGNORECASE) is not None


def may_be_url(text: str) -> bool:
    """Return whether what should be an existing path may be a URL, perhaps without its scheme.

    `example.com/log.csv` counts as a URL unless a folder is called `example.com`.
    """
    if contains_url(text):
        return True
    host = _HOST.match(text)
    return host is not None and not Path(host[0]).exists()


def hide_urls(message: str) -> str:
    """Replace each URL in the message with the words "(a URL)"."""

    def hide(word: re.Match[str]) -> str:
        return "(a URL)" if contains_url(word[0]) else word[0]

    return re.sub(r"""[^\s`"]+""", hide, message)
