"""Tell from its words whether a user's turn asks something of its own or is a follow-up.

Only closed classes of words are listed, so any word with a subject, such as "refund", makes a
query. An unlisted language errs towards keeping its turns.
"""

from __future__ import annotations

import re
import unicodedata

from evaldrift.readers.traffic.machine_rows import MACHINE_TEXT
from evaldrift.readers.traffic.row_kinds import (
    FOLLOW_UP,
    PLACEHOLDER,
    POSSIBLE_FOLLOW_UP,
    PROBE,
    QUESTION,
)

_LONGEST_FOLLOW_UP = 70  # characters
_LONGEST_LIST_OF_DETAILS = 200

_FUNCTION_WORDS = """
    a an the i me my we us you your u s m t d re ll ve am is are was were be been do does did don
    doesn didn isn wasn can cant could would will should have has had to of for in on at with about
    as if by from up there here some any all just very much many lot bit little too now then one
    ones dont doesnt didnt im ive let lets get got say said tell give show make put go keep try
    know think need want like way thing things than not and or but so also long often soon take
    ich du sie ist war das es ein der die mir gut für dir ihnen noch und aber
    je tu vous c ce est le la les un de pour et mais en
    el lo eso y por para pero muy é o e il per ma
"""
_SMALL_TALK_WORDS = """
    thanks thank thx thanx thankyou ty tysm cheers appreciate appreciated ok okay okey k kk alright
    right yes yeah yep yup ya no nope nah sure fine good great cool nice perfect awesome excellent
    brilliant wonderful amazing lovely helpful helps helped useful works worked understood
    understand see sense makes sounds clear please pls plz sorry hi hii hello hey morning
    afternoon evening bye goodbye later hmm hm huh oh ah wow lol haha um ugh well wait really
    seriously exactly correct wrong true indeed maybe never mind nevermind nvm nothing anything
    else again more less further why how what whats when where which who come mean meant
    explain elaborate clarify rephrase repeat continue ahead next expand summarize summarise
    simplify shorter longer simpler simply briefly detail details example examples another other
    first second third last both neither either same still already done enough interesting gotcha
    noted instead it its that thats this those these them they
    danke dank vielen schön bitte ja nein warum wieso wie genau sehr super hallo tschüss weiter mehr
    alles klar merci beaucoup oui non pourquoi comment accord bonjour salut parfait encore ça
    gracias muchas sí si vale qué que cómo hola adiós perfecto bien más favor entendido
    obrigado obrigada muito sim não quê porque olá oi grazie mille sì perché ciao va bene
    bedankt dankjewel nee waarom tack takk tak kiitos dziękuję dzięki nie dlaczego
    teşekkürler teşekkür ederim evet hayır tamam neden merhaba terima kasih
    спасибо большое да нет почему хорошо ок привет понятно дякую شكرا نعم لا لماذا مرحبا תודה
    धन्यवाद शुक्रिया हाँ नहीं क्यों 감사합니다 고마워요 고마워 네 아니요 왜 왜요 안녕하세요
    谢谢 謝謝 谢谢你 多谢 好的 好 是的 是 不是 不 对 嗯 为什么 為什麼 你好 继续 明白了 知道了 然后呢
    ありがとう ありがとうございます ありがとうございました はい いいえ なぜ どうして なんで
    こんにちは わかりました なるほど
"""
# On their own these are things that people search for.
_VAGUE_WORDS = "help answer question reply response info information work day problem time"
# These name what an assistant asks a user for, in order to look something up.
_DETAIL_WORDS = """
    name surname postcode postal post zip zipcode code address email mail phone mobile telephone
    number no nr id ref reference birth birthday dob username digits
"""
# One of these may stand before a detail, as in "order number".
_OWNER_WORDS = "order account booking customer ticket invoice policy card tracking full date e"
_OPENINGS_OF_A_REQUEST = """
    how what whats when where which who why can could do does did is are will would should may
    please write tell show give explain help also now
"""

# Words are compared as bytes, because those are quicker to lower and to split.
_SMALL_TALK = frozenset(_SMALL_TALK_WORDS.encode().split())
_WITHOUT_SUBJECT = _SMALL_TALK | frozenset(_FUNCTION_WORDS.encode().split())
_COURTESIES = frozenset(b"thanks thank thx ok okay great no not didn doesn wrong nice".split())
_VAGUE_SUBJECTS = frozenset(_VAGUE_WORDS.encode().split())
_LISTED_WORDS = frozenset(word.decode() for word in _WITHOUT_SUBJECT | _VAGUE_SUBJECTS)
_PRONOUNS = frozenset(b"it its that thats this those these them they ones instead".split())
_CONJUNCTIONS = frozenset(b"and but or also und aber et mais y pero".split())
_PREPOSITIONS = frozenset(b"for in with without on at from after before even only".split())
_DETAILS = frozenset(_DETAIL_WORDS.encode().split())
_AROUND_A_DETAIL = _WITHOUT_SUBJECT | _DETAILS | frozenset(_OWNER_WORDS.encode().split())
_REQUEST = re.compile(
    rf"^\W*({'|'.join(_OPENINGS_OF_A_REQUEST.split())})\b|[?？]"
    r"|\bi('d like| would like| also| need| want| can't| cannot)\b",
    re.IGNORECASE,
)
# A value is an email address, or a word with a digit in it.
_VALUE = re.compile(r"\S*[\d@]\S*")
_NUMBER_OR_ID = re.compile(r"^[\W\d]+$|\d{5}|\w@\w")
_DIGIT_OR_AT_SIGN = re.compile(r"[\d@]")
# A name or a street may be any words, so it is known by its capital letters or its number.
_NAME_OR_ADDRESS = re.compile(
    r"\W*(?i:(\w+\W+)?(my|the) (\w+ )?(name|surname|address)( is|'s|:)) "
    r"(\d.*|([A-Z][\w'.-]*,? ?)+)"
)
_SIGNS_OF_A_FOLLOW_UP = (
    _PRONOUNS | _CONJUNCTIONS | _PREPOSITIONS | _COURTESIES | {b"about", b"if", b"one"}
)
_CARRIES_ON = re.compile(
    rb"((ok|okay|thanks|so) )*(and|but|or|also|und|aber|et|mais|y|pero|(what|how) about) "
)
# "Is it possible to cancel" refers to nothing, and "my card, can I link it" to its own words.
_REFERS_TO_NO_EARLIER_TURN = re.compile(
    rb"\bit (\w+ )?(to|that|if)\b|\b(time|day|date) is it\b|\bit (rain|snow)"
    rb"|\b(my|a|an|the|your) \w+ (\w+ )*(it|that|they|them)\b"
)
# Python's \w leaves out combining marks, without which Indic and Thai words fall apart.
_NOT_A_WORD = re.compile(r"[^\w\u0300-\u036f\u0900-\u0963\u0970-\u0e7f]+")
_LOWER_CASE_WITHOUT_PUNCTUATION = bytes(
    ord(char.lower() if char.isalnum() else " ") for char in map(chr, range(128))
).ljust(256)


def kind_of_turn(text: str) -> int:
    """Return QUESTION, POSSIBLE_FOLLOW_UP or FOLLOW_UP, or else PLACEHOLDER or PROBE."""
    if len(text) > _LONGEST_FOLLOW_UP:
        return QUESTION
    if not text:
        return FOLLOW_UP
    # Every row of a log comes here, so a long sentence that ends on a subject is settled quickly.
    spaces = text.count(" ")
    if spaces > 7 and text.rpartition(" ")[2].rstrip(".?!").lower() not in _LISTED_WORDS:
        if " is " in text and _gives_details(text, _words_of(text)):
            return POSSIBLE_FOLLOW_UP
        return QUESTION
    words = _words_of(text)
    # Most turns are several plain words, which spares them two slow searches.
    is_plain = text.rstrip(".?!").replace(" ", "").isalpha()
    may_be_machine_text = not is_plain or not spaces or b"redacted" in words
    if may_be_machine_text and (match := MACHINE_TEXT.fullmatch(text)):
        return PLACEHOLDER if match["placeholder"] else PROBE
    if _WITHOUT_SUBJECT.issuperset(words):
        if not words or not _SMALL_TALK.isdisjoint(words) or words[0] in _CONJUNCTIONS:
            return FOLLOW_UP
        return QUESTION
    may_give_details = not is_plain or not _DETAILS.isdisjoint(words)
    if may_give_details and _gives_details(text, words):
        return POSSIBLE_FOLLOW_UP
    if _SIGNS_OF_A_FOLLOW_UP.isdisjoint(words):
        return QUESTION
    return _kind_of_turn_with_subject(words)


def may_be_an_answer(text: str) -> bool:
    """Return whether a turn is short, and is worded as neither a question nor a request."""
    if len(text) > _LONGEST_LIST_OF_DETAILS or _REQUEST.search(text):
        return False
    return len(text) <= _LONGEST_FOLLOW_UP or len(_DETAILS.intersection(_words_of(text))) > 1


def _words_of(text: str) -> list[bytes]:
    if text.isascii():
        return text.encode().translate(_LOWER_CASE_WITHOUT_PUNCTUATION).split()
    return _NOT_A_WORD.sub(" ", unicodedata.normalize("NFKC", text).lower()).encode().split()


def _gives_details(text: str, words: list[bytes]) -> bool:
    """Recognise "48213", "my postcode is LS1 4AP" and "my name is Ada Byron"."""
    if not _DETAILS.isdisjoint(words) and _NAME_OR_ADDRESS.fullmatch(text):
        return True
    if not _DIGIT_OR_AT_SIGN.search(text):
        return False
    other_words = _words_of(_VALUE.sub(" ", text))
    if not _AROUND_A_DETAIL.issuperset(other_words) or not may_be_an_answer(text):
        return False
    values = _VALUE.findall(text)
    if len(values) > 1 or not _DETAILS.isdisjoint(other_words):
        return True
    # People search for "n95" and "401k".
    return bool(_NUMBER_OR_ID.search(values[0]))


def _kind_of_turn_with_subject(words: list[bytes]) -> int:
    subjects = [word for word in words if word not in _WITHOUT_SUBJECT]
    if len(subjects) > 2:
        return QUESTION
    line = b" ".join(words)
    is_courtesy = _VAGUE_SUBJECTS.issuperset(subjects) and not _COURTESIES.isdisjoint(words)
    is_fragment = words[0] in _CONJUNCTIONS and not _PREPOSITIONS.isdisjoint(words[1:2])
    if is_courtesy or is_fragment:
        return FOLLOW_UP
    # People open with "What about Omicron?" too.
    if _CARRIES_ON.match(line):
        return POSSIBLE_FOLLOW_UP
    if not _PRONOUNS.isdisjoint(words) and not _REFERS_TO_NO_EARLIER_TURN.search(line):
        # "That" or "those" with a single subject cannot open a conversation.
        if len(subjects) == 1 and (b"that" in words or b"those" in words):
            return FOLLOW_UP
        return POSSIBLE_FOLLOW_UP
    if words[0] in _PREPOSITIONS or words[-1] == b"one" or line.startswith(b"what if "):
        return POSSIBLE_FOLLOW_UP
    return QUESTION
