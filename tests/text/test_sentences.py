import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaldrift.judges.attribution import plain
from evaldrift.judges.claims import find_claims
from evaldrift.text.sentences import LONGEST, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Ames paid $3.50 at 9 a.m. on Jan. 5.", "It was late."],
        ["Use a lock, e.g. a chain, i.e. Model B.", "See Fig. 2 or No. 7."],
        ["J. K. Rowling and J. A. Smith met the U.S. Navy.", "They left the U.S.", "It rained."],
        ["Bring locks, lights, etc. and a map.", "Ask Acme Inc.", "They open at 9."],
        ["Smith et al. (2020) found it.", "Version 2.1.3 is at example.com/a.b.", "Try it!"],
        ["The fee is 4 euros.[1]", "Locks are free [2, 3].", "Lights too. [doc 4]", "Ride on."],
        ['He said "Stop."', 'She asked "why?" and left.', "Wait... what is it?"],
        ["The answer is no.", "Bikes cost 4.", "5 docks are free."],
        ["it opened in 1990.", "it closed in 2001."],
        ["Every bike has a front light"],
    ],
)
def test_prose(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["押金是五十元。", "火星上有三座商店！"],
        ["料金は3.5ユーロです。", "「本当？」", "はい。"],
        ["押金是五十元。[1]", "有灯吗?", "有。"],
    ],
)
def test_scripts_without_spaces(sentences):
    assert split_sentences("".join(sentences)) == sentences


def test_lists_split_by_item_and_wrapped_lines_do_not():
    text = "Steps:\r\n1. Open the\r\n   app\r\n2) scan it\n- ride\n* Park. Lock up\n\n---\n[1]"
    expected = ["Steps:", "Open the app", "scan it", "ride", "Park.", "Lock up"]
    assert split_sentences(text) == expected


def test_a_list_on_one_line_gives_no_sentence_of_a_number_alone():
    assert split_sentences("1. Open it. 2. Scan it. 3. Ride.") == ["Open it.", "Scan it.", "Ride."]


@pytest.mark.parametrize("unit", ["x", "a ", ".", ". ", "a.", "[1]", "(", "I don't know, ", "a\n"])
def test_long_repetitive_text_is_cut_to_size(unit):
    assert all(len(claim) <= LONGEST for claim in find_claims(unit * 20_000).sentences)


@given(st.text(alphabet="Tt .!?。\n中\"'", max_size=200))
def test_no_letter_is_lost(text):
    kept = "".join(split_sentences(text))
    assert (kept.count("T"), kept.count("中")) == (text.count("T"), text.count("中"))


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
    assert plain(sentence) == "the fee is 4 euros."
