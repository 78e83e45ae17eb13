"""Keeping users' text as text, for each place that it is shown."""

import html
import re

# Control characters, line and paragraph separators, direction overrides and lone surrogates.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PIECE = re.compile(r"`([^`]+)`|([^\s`]+)|`")
# All of Markdown's syntax is ASCII. An underscore inside a word is not emphasis.
_HARMLESS = re.compile(r"(?:[^\x00-\x7f]|[a-zA-Z0-9.,;:%()'\"+=/?!-]|(?<=[a-z])_(?=[a-z]))+|\(?<1%")
# Links, emoji codes, issue and commit references.
_LIVE = re.compile(r"://|www\.|:\S+:|\bgh-\d|[0-9a-f]{7}", re.IGNORECASE)
_METRIC = re.compile(r"[a-z]+@\d+[.,:]?", re.IGNORECASE)


def printable(text: str) -> str:
    return _INVISIBLE.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def log_text(text: str) -> str:
    """The runner obeys `::command::` at the start of a line and `##[command]` anywhere in it."""
    return re.sub(r":(?=:)|#(?=#\[)", r"\g<0> ", printable(text))


def markdown_text(text: str, *, in_table: bool = False) -> str:
    """Only a code span stops GitHub from linking and pinging, so anything doubtful goes in one."""

    def piece(found: re.Match[str]) -> str:
        marked, word = found.groups()
        if marked is None and word is None:
            return "'"
        if word and (
            _METRIC.fullmatch(word) or (_HARMLESS.fullmatch(word) and not _LIVE.search(word))
        ):
            return html.escape(word, quote=False)
        return f"`{marked or word}`"

    # Two spans that touch would fuse into a longer run of backticks.
    shown = _PIECE.sub(piece, one_line(text)).replace("``", "` `")
    return shown.replace("|", "\\|") if in_table else shown


def html_text(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(one_line(text)))


def slack_text(text: str) -> str:
    return html.escape(one_line(text), quote=False)
