"""Whether a user's turn asks something of its own, going by its words.

Only closed classes of words are listed, so any word with a subject, such as "refund", makes a
query. An unlisted language errs towards keeping its turns.
"""

from __future__ import annotations

import re
import unicodedata

# LEANS is a follow-up only after another question. EMPTY is one anywhere.
ASKS, LEANS, EMPTY = range(3)
_LONGEST = 70  # characters; a longer turn is taken to ask something

_GLUE = """
    a an the i me my we us you your u s m t d re ll ve am is are was were be been do does did don
    doesn didn isn wasn can cant could would will should have has had to of for in on at with about
    as if by from up there here some any all just very much many lot bit little too now then one
    ones dont doesnt didnt im ive let lets get got say said tell give show make put go keep try
    know think need want like way thing things than not and or but so also long often soon
    ich du sie ist war das es ein der die mir gut für dir ihnen noch und aber
    je tu vous c ce est le la les un de pour et mais en
    el lo eso y por para pero muy é o e il per ma
"""
_TALK = """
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
_SUBJECTS = "help answer question reply response info information work day problem time"

_TALKING = frozenset(_TALK.encode().split())
_PLAIN = _TALKING | frozenset(_GLUE.encode().split())
_COURTESIES = frozenset(b"thanks thank thx ok okay great no not didn doesn wrong nice".split())
_VAGUE = frozenset(_SUBJECTS.encode().split())
_ENDINGS = frozenset(word.decode() for word in _PLAIN | _VAGUE)
_POINTERS = frozenset(b"it its that thats this those these them they ones instead".split())
_JOINERS = frozenset(b"and but or also und aber et mais y pero".split())
_PREPOSITIONS = frozenset(b"for in with without on at from after before even only".split())
_SIGNS = _POINTERS | _JOINERS | _PREPOSITIONS | _COURTESIES | {b"about", b"if", b"one"}
_CARRIES_ON = re.compile(
    rb"((ok|okay|thanks|so) )*(and|but|or|also|und|aber|et|mais|y|pero|(what|how) about) "
)
# "Is it possible to cancel" points at nothing, and "my card, can I link it" at its own words.
_POINTS_NOWHERE = re.compile(
    rb"\bit (\w+ )?(to|that|if)\b|\b(time|day|date) is it\b|\bit (rain|snow)"
    rb"|\b(my|a|an|the|your) \w+ (\w+ )*(it|that|they|them)\b"
)
# Python's \w leaves out combining marks, without which Indic and Thai words fall apart.
_NOT_A_WORD = re.compile(r"[^\w\u0300-\u036f\u0900-\u0963\u0970-\u0e7f]+")
_ASCII = bytes(ord(c.lower()) if c.isalnum() else 32 for c in map(chr, range(128))) + bytes(128)


def standing(text: str) -> int:
    if len(text) > _LONGEST:
        return ASKS
    # Every row of a log comes here. A sentence that ends on a word of its own needs no closer look.
    if text.count(" ") > 7 and text[text.rfind(" ") + 1 :].rstrip(".?!").lower() not in _ENDINGS:
        return ASKS
    words = (text.encode().translate(_ASCII) if text.isascii() else _letters(text)).split()
    if _PLAIN.issuperset(words):
        return ASKS if words and _TALKING.isdisjoint(words) and words[0] not in _JOINERS else EMPTY
    if _SIGNS.isdisjoint(words):
        return LEANS if len(words) == 1 and words[0].isdigit() else ASKS
    own = [word for word in words if word not in _PLAIN]
    if len(own) > 2:
        return ASKS
    line = b" ".join(words)
    if _CARRIES_ON.match(line) or (_VAGUE.issuperset(own) and not _COURTESIES.isdisjoint(words)):
        return EMPTY
    if not _POINTERS.isdisjoint(words) and not _POINTS_NOWHERE.search(line):
        # "That" or "those" with a single word of its own cannot open a conversation.
        return EMPTY if len(own) == 1 and {b"that", b"those"} & set(words) else LEANS
    leans = words[0] in _PREPOSITIONS or words[-1] == b"one" or line.startswith(b"what if ")
    return LEANS if leans else ASKS


def _letters(text: str) -> bytes:
    return _NOT_A_WORD.sub(" ", unicodedata.normalize("NFKC", text).lower()).encode()
