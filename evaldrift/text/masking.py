"""Hide contact details, card numbers and keys in a production query before it is shown."""

import re

from evaldrift.text.credentials import mask_credentials

# Chinese and Japanese put no space around an address, so their letters are not part of one.
_LETTER = r"[^\W\u3040-\u30ff\u4e00-\u9fff]"
_LOCAL = rf"(?:{_LETTER}|[.+%-])"
# The look-behind starts a match only at the start of a run, which keeps the search linear.
_EMAIL = re.compile(
    rf"(?<!{_LOCAL})(?:{_LOCAL}+')?{_LOCAL}+@(?:(?:{_LETTER}|-)+\.)+(?!\d){_LETTER}{{2,}}"
)
_DIGITS = re.compile(r"(?<!\d)\+?\(?\d(?:[ \u00a0\u2010-\u2013()./-]{0,3}\d){6,}")
_DATE = r"(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d)"
_HARMLESS = re.compile(
    rf"""\(?(?:
        {_DATE}(?:\ \d\d?|\ ?-\ ?{_DATE})?   # a date, with the hour or an end date
        | (?:19|20)\d\d\ ?[-–/]\ ?(?:19|20)\d\d   # years
        | \d+\.\d\d | \d\.\d+   # a price or a decimal
        | \d{{1,3}}(?:[.\ ]000)+   # a round amount
        | \d{{7,8}}   # an order number: a phone number this short is written in groups
    )""",
    re.VERBOSE,
)
_LEAST_CARD_DIGITS = 13


def mask_personal(text: str) -> str:
    """Replace e-mail addresses, phone and card numbers, and keys with `[email]` and the like.

    A long number of any other kind is masked too: a mistyped card number is still private.
    """
    return _DIGITS.sub(_mask_number, _EMAIL.sub("[email]", mask_credentials(text)))


def _mask_number(match: re.Match[str]) -> str:
    number = match[0]
    if _HARMLESS.fullmatch(number):
        return number
    is_card = sum(map(str.isdigit, number)) >= _LEAST_CARD_DIGITS and not number.startswith("+")
    bracket = "(" if number.startswith("(") and ")" not in number else ""
    return bracket + ("[card]" if is_card else "[phone]")
