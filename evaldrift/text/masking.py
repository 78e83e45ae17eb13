"""Mask e-mail addresses, phone numbers and card numbers in a query before it is shown.

Keys, tokens and passwords are found by `credentials.py`.
"""

import re

from evaldrift.text.credentials import mask_credentials

# Chinese and Japanese put no space around an address, so their letters are not part of one.
_LETTER = r"[^\W\u3040-\u30ff\u4e00-\u9fff]"
_MAILBOX_CHARACTER = rf"(?:{_LETTER}|[.+%-])"
# An address such as "o'neil+shop@mail.example.com".
# The look-behind starts a match only at the start of a run, which keeps the search linear.
_EMAIL = re.compile(
    rf"(?<!{_MAILBOX_CHARACTER})(?:{_MAILBOX_CHARACTER}+')?{_MAILBOX_CHARACTER}+"
    rf"@(?:(?:{_LETTER}|-)+\.)+(?!\d){_LETTER}{{2,}}"
)
# Seven digits or more, perhaps in groups: "+44 (20) 7946-0958", "4111 1111 1111 1111".
_LONG_NUMBER = re.compile(r"(?<!\d)\+?\(?\d(?:[ \u00a0\u2010-\u2013()./-]{0,3}\d){6,}")
# "2024-03-31" or "31/3/2024".
_DATE = r"(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d)"
_HARMLESS_NUMBER = re.compile(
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
    text = mask_credentials(text)
    text = _EMAIL.sub("[email]", text)
    return _LONG_NUMBER.sub(_mask_number, text)


def _mask_number(match: re.Match[str]) -> str:
    number = match[0]
    if _HARMLESS_NUMBER.fullmatch(number):
        return number
    is_card = sum(map(str.isdigit, number)) >= _LEAST_CARD_DIGITS and not number.startswith("+")
    mask = "[card]" if is_card else "[phone]"
    if number.startswith("(") and ")" not in number:
        return "(" + mask  # The bracket belongs to the sentence, and not to an area code.
    return mask
