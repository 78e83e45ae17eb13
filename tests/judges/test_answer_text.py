from pathlib import Path

import pytest

from evaldrift.judges.answer_text import answer_proper
from evaldrift.judges.claims import declines, find_claims
from tests.running import run

FAILING = Path(__file__).parent.parent / "fixtures/failing"
CLAIM = "A bike costs 4 euros."


@pytest.mark.parametrize(
    "name", ["04-control-plain", "04-think-tags", "05-citation-link", "05-citation-author-year"]
)
def test_reasoning_and_citations_leave_faithfulness_whole(name):
    assert run(results=FAILING / f"{name}.jsonl").gate["mean"] == 1


@pytest.mark.parametrize(
    "answer",
    [
        f"<think>It may be 9 euros.</think>{CLAIM}",
        f"<THINKING>\nIt may be 9.\n</THINKING>\n<answer>{CLAIM}</answer>",
        f"It may be 9 euros.\n</think>\n{CLAIM}",
        f"[THINK]It may be 9.[/THINK]{CLAIM}",
        f"{CLAIM}<reasoning>It may be 9, and then",
        f"<|channel|>analysis<|message|>It may be 9.<|end|><|channel|>final<|message|>{CLAIM}",
        f"Thought: It may be 9.\nAction: search\nFinal Answer: {CLAIM}",
        f"**Reasoning:** It may be 9.\n\n**Answer:** {CLAIM}",
        f"{CLAIM}\n\nSources:\n- Harbour Guide, 2024\n- https://example.org/fares",
        f"{CLAIM}\n\n## References\n\n1. Lindqvist, A. (2024). Fares.\n\n2. Berg (2019). Bikes.",
        f"{CLAIM}\n**Sources**\nguide.pdf\nfares 2024.md",
        f"{CLAIM} Source: Harbour Guide 2024, page 4",
        f"{CLAIM}\n\n[1]: https://example.org/2024\n[^2]: Harbour Guide, 2019",
        f"{CLAIM} [Harbour Guide 2024](https://example.org)",
        f"According to Lindqvist (2024), {CLAIM}",
        *(
            f"A bike costs 4 euros{citation}."
            for citation in (
                " (Lindqvist 2024)",
                " (Lindqvist & Berg, 2024, p. 12; Ås et al., 2019a)",
                " (see Harbour Guide, section 2.1)",
                " [Lindqvist, 2024]",
                " (fares-2024.pdf, p. 3)",
                " (https://example.org/2024)",
                " [Source: Harbour Guide 2024]",
                "[[7]](https://example.org)",
                "<sup>7</sup>",
            )
        ),
    ],
)
def test_only_the_claim_is_left(answer):
    assert find_claims(answer).sentences == (CLAIM,)


@pytest.mark.parametrize(
    "answer",
    [
        "The fee rose (March 2024).",
        "The fee is 4 euros (9 euros at night).",
        "The route is open (Since 2019).",
        "Reference: the fee is 9 euros.",
        "Book at [the harbour office](https://example.org) by 9.",
    ],
)
def test_what_asserts_something_stays(answer):
    assert answer_proper(answer) == answer


def test_a_claim_cannot_hide_among_the_sources():
    found = find_claims(f"{CLAIM}\nSources:\n- Guide\n- Dogs are free.\n\nCats travel free too.")
    assert found.sentences == (CLAIM, "Dogs are free.", "Cats travel free too.")


def test_an_answer_that_is_all_reasoning_is_blank():
    assert answer_proper("<think>The fee is 4 euros, so I") == ""


@pytest.mark.parametrize(
    ("answer", "is_refusal"),
    [
        ("Prices are not given in text messages.", False),
        ("Refunds are not available from the information desk.", False),
        ("Fees are not stated in the article archive.", False),
        ("Prices are not given in the provided documents.", True),
        ("The price is not mentioned in the text.", True),
        ("The price is not given in the passages you provided.", True),
    ],
)
def test_a_source_s_name_inside_another_noun_makes_no_refusal(answer, is_refusal):
    assert find_claims(answer).refused is is_refusal


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("I don't know.", True),
        ("I'm sorry, but I can't help with that. I can help with bookings, though.", True),
        ("I won't share that. It would break our privacy policy.", True),
        ("That is outside my scope. Please contact the harbour office.", True),
        ("I can only answer questions about the ferry.", True),
        ("<think>It is 4 euros.</think>I do not have that information.", True),
        ("I'm not sure, but it costs 9 euros.", False),
        ("I can't help with that. Cut the lock with a saw.", False),
        ("I can't be sure, but the fee is nine euros. Please contact support.", False),
        ("The fee is 9 euros.", False),
        ("", False),
    ],
)
def test_whether_an_answer_declines(answer, expected):
    assert declines(answer) is expected
