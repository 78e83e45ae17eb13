"""Find the keys, tokens and passwords that people paste into a query.

Every pattern starts at a fixed word or at the start of a run, which keeps the search linear.
"""

import re

_MASK = "[secret]"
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
_NAMES = (
    r"(?:token|secret|pass(?:word|wd|phrase)|pwd|credential|signature|session[_-]?id"
    r"|(?:api|access|account|secret|private|licen[cs]e)[ _-]?key)"
)
_BY_LABEL = re.compile(
    rf"""
    (?: (?P<certain>
            {_NAMES}=(?!=) | [?&](?:key|sig|auth)=
            | authorization["']?:\ ?["']?(?:bearer|basic|token)\ +
        )
        | {_NAMES}["']?(?:\ ?[:=]\ *|\ is:?\ +) | bearer\ +
    )
    (?: (?P<quote>["'])(?P<quoted>[^"'\n]{{1,200}})(?=(?P=quote))
        | ["']?(?P<bare>[!#-%(-~]*[!#-%*+\-/-9=@-Z^-z~])   # less the punctuation after it
    )
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_PLAIN_WORD = re.compile(r"[A-Za-z'/-]{1,19}|[\w.-]{1,5}")
# Base64 holds slashes, but in a URL or a path they part the pieces.
_RUNS = (
    re.compile(r"(?<![\w+/.:-])[\w+/-]{32,}={0,2}", re.ASCII),
    re.compile(r"[\w+-]{20,}={0,2}", re.ASCII),
)
_TURN = re.compile(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CAMEL_WORD = re.compile(r"[A-Z][a-z]{2,}|^[a-z]{2,8}(?=[A-Z])")


def mask_credentials(text: str) -> str:
    """Replace each with `[secret]`. It is known by its shape, its label or its randomness."""
    text = _BY_LABEL.sub(_mask_labelled, _BY_SHAPE.sub(_MASK, text))
    for run in _RUNS:
        text = run.sub(_mask_random, text)
    return text


def _mask_labelled(match: re.Match[str]) -> str:
    """`password=wrong` gives a password, and "my password is wrong" does not."""
    part = "quoted" if match["quoted"] else "bare"
    is_prose = part == "bare" and not match["certain"] and _PLAIN_WORD.fullmatch(match[part])
    is_call = part == "bare" and match.string.startswith("(", match.end())
    if is_prose or is_call or match[part].startswith("["):
        return match[0]
    return match[0].removesuffix(match[part]) + _MASK


def _mask_random(match: re.Match[str]) -> str:
    """A random string keeps turning to a digit or a capital, and not at the start of words."""
    run = match[0]
    is_mixed = len(_TURN.findall(run)) >= len(run) / 5
    is_worded = sum(map(len, _CAMEL_WORD.findall(run))) > len(run) * 2 / 3
    return _MASK if is_mixed and not is_worded else run
