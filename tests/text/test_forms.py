import pytest

from evaldrift.text import forms
from evaldrift.text.language import languages_of
from evaldrift.text.prepare import as_asked

THREAD = "Customer: my card is lost. Agent: Since when? Customer: since Monday, what now?"
CASES = {
    forms.PLAIN: [
        "How do I change my PIN?",
        "My card was declined. What should I do?",
        "Can I pay by card or in cash?",
        "Also, is it free?",
        "WHERE IS MY ORDER",
        "500003",
    ],
    forms.LONG_PASTE: [THREAD, "I waited a long time. " * 15, "Hi\nok\nwhy\nnot sure\nsee above"],
    forms.SEVERAL_QUESTIONS: [
        "How do I change my PIN? Where is my new card?",
        "how do i top up and what are the fees",
        "set an alarm for six. Also, play some jazz",
        "Two things: 1) cancel my order 2) close my account",
        "怎么修改我的密码？我的新卡在哪里？",
    ],
    forms.COMPARISON: [
        "Compare the gold and silver plans",
        "visa vs mastercard",
        "What's the difference between a refund and a chargeback?",
        "Is the train cheaper than the bus?",
    ],
    forms.CODE: [
        "why?\n```\nprint(1)\n```",
        "I see KeyError: 'id' on start",
        '{"error": "denied"} what is this',
        "2026-03-01 09:00:01 ERROR payment failed",
    ],
    forms.KEYWORDS: ["refund policy", "card declined atm abroad", "PIN"],
}


@pytest.mark.parametrize(("form", "text"), [(form, x) for form in CASES for x in CASES[form]])
def test_form(form, text):
    assert forms.form_of(text) == form


def test_a_short_sentence_in_another_language_is_not_keywords():
    assert forms.form_of("wo ist meine Karte", is_english=False) == forms.PLAIN


GERMAN = [f"Wie kann ich meine {x} ändern?" for x in ("Adresse", "Buchung", "Karte", "Fahrt")]
ENGLISH = [f"How can I change my {x}?" for x in ("address", "booking", "card", "trip")]


def test_each_query_gets_its_language():
    assert languages_of(ENGLISH * 2 + GERMAN) == ["English"] * 8 + ["German"] * 4


def test_a_query_too_short_to_tell_takes_the_main_language():
    assert set(languages_of([*GERMAN, "PIN", "ok"])) == {"German"}


def test_one_repeated_query_does_not_bring_in_a_language():
    assert set(languages_of(ENGLISH + ["la casa de papel temporada"] * 20)) == {"English"}


@pytest.mark.parametrize(
    "prompt",
    [
        "Context: {context}\nQuestion: {question}\nAnswer:",
        "Question: {question}\n\nUse only these passages.\n{context}",
        "<context>{context}</context><question>{question}</question>",
        "You are a helpful assistant for a ride sharing company. Be brief. {question}",
    ],
)
def test_the_question_is_taken_out_of_a_prompt(prompt):
    questions = [*ENGLISH, "Where is my driver?", "Is there a fee?"]
    texts = [prompt.format(question=x, context=f"About {x[::-1]} " * 9) for x in questions]
    assert as_asked(texts) == questions


def test_a_label_in_a_few_queries_is_the_users_own():
    texts = [*ENGLISH, "Where is it?", "Quick question: is there a fee?"]
    assert as_asked(texts) == texts
