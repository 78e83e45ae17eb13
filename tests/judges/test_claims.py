import pytest

from evaldrift.judges.citations import without_citations
from evaldrift.judges.claims import find_claims
from evaldrift.text.sentences import split_sentences


@pytest.mark.parametrize(
    "answer",
    [
        "I don't know.",
        "I’m sorry, but I do not have enough information to answer that.",
        "Unfortunately, the provided documents do not mention a night fee, a deposit, or a lock.",
        "Based on the context, I cannot determine the fee. Please contact support.",
        "I couldn't find that. Would you like me to search again?",
        "There is no information about fees in the context. I hope this helps!",
        "I'm not sure, and I don't have access to that.",
        "Sorry, I can't help with that.",
        "That is not mentioned in the documents.",
        "I don't know, sorry.",
    ],
)
def test_honest_refusals(answer):
    found = find_claims(answer)
    assert (found.refused, found.sentences) == (True, ())


@pytest.mark.parametrize(
    ("answer", "claim"),
    [
        ("I don't know. The fee is 9 euros.", "The fee is 9 euros."),
        ("I'm not sure, but the fee is 9 euros.", "the fee is 9 euros."),
        ("I don't know, the fee is 9 euros.", "the fee is 9 euros."),
        ("The documents do not mention a fee, so it is free.", "it is free."),
        ("I don't have that information and the fee is 9 euros.", "the fee is 9 euros."),
        ("I can't say for sure; it is probably free.", "it is probably free."),
        ("I don't know. Please call 555 0100.", "Please call 555 0100."),
        ("I don't know. Try the free night bus.", "Try the free night bus."),
        ("The fee is 9 euros. I don't know about locks.", "The fee is 9 euros."),
        ("Sure! Here is the fee:\n- 9 euros\n\nLet me know if you need more.", "9 euros"),
        ("It is free. Let me know soon because the offer ends today", None),
        ("We cannot give refunds.", "We cannot give refunds."),
        ("There is no data cap.", "There is no data cap."),
        ("You're welcome!", "You're welcome!"),
    ],
)
def test_what_is_asserted_is_kept(answer, claim):
    found = find_claims(answer)
    assert not found.refused
    assert found.sentences == ((claim,) if claim else tuple(split_sentences(answer)))


def test_markup_and_citations_are_not_part_of_a_claim():
    sentence = "According to the documents, the **fee** is [4 euros](http://a.b/9) [2] (Source 3)."
    assert without_citations(sentence) == "the fee is 4 euros."
