"""Mask secrets: the keys, tokens and passwords that people paste into a query.

To mask a new kind, add its prefix to `_BY_SHAPE`, or the word that introduces it to `_LABELS`.
Every pattern starts at a fixed word or at the start of a run of characters, which keeps the search
linear.
"""

import re

_MASK = "[secret]"
# Secrets with a known form, such as "sk-ant-...", "ghp_...", "AKIA..." or a PEM private key.
_BY_SHAPE = re.compile(
    r"""
    -----BEGIN\ [A-Z ]{0,20}PRIVATE\ KEY-----[^-]*(?:-----END\ [A-Z ]{0,31}-----)?
    | (?<=://)[^\s/?]+(?=@)   # a URL's user and password
    | (?<![\w-])(?:
        eyJ[\w-]{8,}(?:\.[\w-]+){1,4}   # JWT
        | (?:[spr]k[-_](?:live|test|proj|ant)|xox[a-z]|glpat|github_pat|whsec)[-_][\w-]+
        | (?:sk-|gh[pousr]_|AIza)[\w-]{16,}
        | hf_[A-Za-z\d]{30,}
        | A[KS]IA[A-Z\d]{16}
    )
    """,
    re.VERBOSE | re.ASCII,
)
# Words that introduce a secret, such as "password" and "api_key".
_LABELS = (
    r"(?:token|secret|pass(?:word|wd|phrase)|pwd|credential|signature|session[_-]?id"
    r"|(?:api|access|account|secret|private|licen[cs]e)[ _-]?key)"
)
# A label and its value: "token=abc123", "Authorization: Bearer abc123", "my password is 'hunter2'".
# After a `certain` label, even an ordinary word is taken for a secret.
_BY_LABEL = re.compile(
    rf"""
    (?: (?P<certain>
            {_LABELS}=(?!=) | [?&](?:key|sig|auth)=
            | authorization["']?:\ ?["']?(?:bearer|basic|token)\ +
        )
        | {_LABELS}["']?(?:\ ?[:=]\ *|\ is:?\ +) | bearer\ +
    )
    (?: (?P<quote>["'])(?P<quoted>[^"'\n]{{1,200}})(?=(?P=quote))
        | ["']?(?P<bare>[!#-%(-~]*[!#-%*+\-/-9=@-Z^-z~])   # less the punctuation after it
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# A value that is more likely prose than a secret, such as "expired" or "v2.1".
_PLAIN_WORD = re.compile(r"[A-Za-z'/-]{1,19}|[\w.-]{1,5}")
# Runs that are long enough to be a key. The first allows slashes, as Base64 does. The second finds
# a key between the slashes of a URL or a path.
_LONG_RUNS = (
    re.compile(r"(?<![\w+/.:-])[\w+/-]{32,}={0,2}", re.ASCII),
    re.compile(r"[\w+-]{20,}={0,2}", re.ASCII),
)
# A step from lower case to a capital, or between a letter and a digit: "aB", "a1", "1a".
_CHARACTER_KIND_CHANGE = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
# The words of an identifier such as "getUserById".
_CAMEL_WORD = re.compile(r"[A-Z][a-z]{2,}|^[a-z]{2,8}(?=[A-Z])")


def mask_credentials(text: str) -> str:
    """Replace each secret with `[secret]`. One is known by its form, label or randomness."""
    text = _BY_SHAPE.sub(_MASK, text)
    text = _BY_LABEL.sub(_mask_labelled, text)
    for pattern in _LONG_RUNS:
        text = pattern.sub(_mask_random, text)
    return text


def _mask_labelled(match: re.Match[str]) -> str:
    """Mask the value after a label: in `password=wrong`, but not in "my password is wrong"."""
    value = match["quoted"] or match["bare"]
    if value.startswith("["):  # It is a placeholder, or is already masked.
        return match[0]
    if not match["quoted"]:
        is_prose = not match["certain"] and _PLAIN_WORD.fullmatch(value)
        is_function_call = match.string.startswith("(", match.end())
        if is_prose or is_function_call:
            return match[0]
    return match[0].removesuffix(value) + _MASK


def _mask_random(match: re.Match[str]) -> str:
    """Mask a run that often changes kind of character, unless it is made of camel-case words."""
    run = match[0]
    is_mixed = len(_CHARACTER_KIND_CHANGE.findall(run)) >= len(run) / 5
    is_worded = sum(map(len, _CAMEL_WORD.findall(run))) > len(run) * 2 / 3
    return _MASK if is_mixed and not is_worded else run
