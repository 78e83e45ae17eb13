"""The words of a query that could name a topic, in any script."""

import re

# Python's \w leaves out combining marks, without which Indic and Thai words fall apart.
WORD = re.compile(
    r"[\u4e00-\u9fff]+|[\u30a1-\u30fc]+|"
    r"(?:[^\W\d_\u3040-\u30ff\u4e00-\u9fff]|[\u0300-\u036f\u0900-\u0963\u0970-\u0e7f])+"
)
_FILLER_WORDS = """
    about after again all also and any anyone are aren been before being but can cannot could
    couldn did didn does doesn doing don for from get gets getting give going got had has hasn have
    haven having hello help her here hey him his how into isn its just know let like make many may
    more much need needs not now off okay one our out please pls really she should some still tell
    than thank thanks that the their them then there these they this those too use using very want
    wanted was wasn way were what whats when where which while who why will with won would you your
    aber auf bitte das dem den der des die ein eine einem einen für ich ist kann mein meine meinem
    meinen meiner mich mir mit nicht sie und von war wie wird zum zur
    avec comment dans est les mes mon pas pour que quel quelle qui sur une vous
    como cómo con cuál del las los mis para por puedo qué una
    alla che come della gli mia mio non per posso qual sono
    meu minha não uma
"""
FILLER = frozenset(_FILLER_WORDS.split())


def terms(text: str) -> set[str]:
    """Lower-case words without the filler. Chinese has no spaces, so it gives character pairs."""
    found: set[str] = set()
    for word in WORD.findall(text.replace("İ", "i").lower()):
        if is_han(word):
            runs = re.split("[的了吗我]", word)  # particles and "I", which are part of no word
            found.update(run[i : i + 2] for run in runs for i in range(len(run) - 1))
        elif len(word) >= (2 if "\uac00" <= word[0] <= "\ud7a3" else 3):  # Korean words are short
            found.add(word)
    return found - FILLER


def is_han(word: str) -> bool:
    return "\u4e00" <= word[0] <= "\u9fff"
