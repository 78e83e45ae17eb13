"""Whether a text is English, the one language that the local judge's model was trained on."""

import re

# Common words of one side that are not also words of the other.
_ENGLISH = frozenset(
    """the of and that this these those it its is are were be been has have had does did can could
    would should with from for at by you your they their there what which when how not or but if
    my we our she his""".split()  # noqa: SIM905
)
_OTHER = frozenset(
    """der das den dem ein eine einen einem einer ist sind und nicht kein keine für von zu auf im
    ich sie wir wird werden kann mein meine wie es bei um nach oder auch beträgt kostet gibt mir
    le les une est sont et du des au aux pas pour avec dans sur vous nous je ce cette qui que à
    el una un de la en está están por para con del se su sus tiene puede y cuesta
    il lo gli di che è sono della delle alle nel mi una ci questo mio ha
    os uma não são com em da dos na é você pode tem
    het een van niet zijn voor op ik heeft och är att inte för på det og ikke er til av
    jest nie się że jsou ja ei että ve bir bu için ile mı değil var
    yang dan ini itu untuk tidak adalah dengan dari và là của không có și este""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"


def is_english(text: str) -> bool:
    """Only evidence of another language counts against it: a bare name or number is English."""
    words = _WORD.findall(text)
    letters = "".join(words)
    if sum(letter > _LAST_LATIN for letter in letters) > 0.3 * len(letters):
        return False
    english = sum(word.lower() in _ENGLISH for word in words)
    # Capitalised words are left out, so that "Los Angeles" and "Zürich" say nothing.
    other = sum(word in _OTHER or not word.isascii() for word in words if word.islower())
    return other <= max(1, 2 * english, 0.1 * len(words))
