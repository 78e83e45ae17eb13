import pytest
from hypothesis import given
from hypothesis import strategies as st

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
