import json
import random

import pytest

from evaldrift.text.topic_names import name_topics
from tests.text.test_naming import BACKGROUND, COMPLAINTS, made_up_words

TWELVE_USERS = list(range(12))


def names(*groups, users=None, public=()):
    """`users` are those of the groups' rows. The background's are unknown."""
    texts = [text for group in groups for text in group]
    rows = iter(range(len(texts)))
    numbered = [[next(rows) for _ in group] for group in groups]
    return name_topics(numbered, texts + BACKGROUND, users and users + [None] * 30, public)


def worded(phrase, count):
    """Queries that share nothing but the phrase."""
    words = iter(made_up_words(3 * count))
    return [f"{next(words)} {phrase} {next(words)} {next(words)}" for _ in range(count)]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("export receipts as CSV", "export receipts as csv"),
        ("Visual Studio", "visual studio"),
        ("Scala", "scala"),
        ("Spring", "spring"),
        ("top up", "top up"),
        ("信用卡", "信用卡"),
        ("환불", "환불"),
    ],
)
def test_what_a_crowd_says_names_the_topic(typed, name):
    assert names(worded(typed, 20)) == [name]


def test_an_ordinary_phrase_needs_five_wordings():
    assert names(worded("late fee", 5)) == ["late fee"]
    assert names(worded("late fee", 4)) == [None]


def test_a_state_is_no_one_s_name_but_a_street_is_an_address():
    asks = ["{}", "in {}", "{} cases", "cases in {}", "{} update"]
    assert names([ask.format("california") for ask in asks]) == ["california"]
    assert names(worded("at 14 california road", 12)) == [None]


@pytest.mark.parametrize("users", [None, [7] * 12, [1, 2, 3, 4] * 3, [7, None] * 6])
@pytest.mark.parametrize(
    "person",
    [
        "김민준",
        "the Okafor flight",
        "my okafor booking",
        "OKAFOR",
        "priya raman",
        "tan",
        "john smith",
        "for Sparrow",
        "王小明",
        "タナカ",
        "Иванов",
        "محمد",
        "प्रिया",
        "สมชาย",
        "O'Brien-Nakamura",
    ],
)
def test_a_name_in_twelve_wordings_is_not_published(person, users):
    harmless = {None, "refund", "flight", "booking", "flight, refund", "refund, flight"}
    harmless |= {"booking, refund", "refund, booking"}
    for form in ("{1} {0}", "{0}: {1}"):
        assert names([form.format(person, c) for c in COMPLAINTS], users=users)[0] in harmless


def test_with_ids_a_word_needs_five_users_however_it_is_worded():
    assert names(["Scala"] * 5, users=[1, 2, 3, 4, 5]) == ["scala"]
    assert names(worded("late fee", 40), users=[1, 2, 3, 4] * 10) == [None]


def test_many_users_do_not_make_an_address_or_a_key_a_name():
    for detail in ("velvet@lantern.example", "14 lantern road", "ACCT-99817", "sk-live-lantern"):
        assert names([detail] * 12, users=TWELVE_USERS) == [None]


def test_a_full_name_is_withheld_however_often_it_is_said():
    assert names(worded("Zorvath Quillfeather", 60)) == [None]


def test_two_common_names_do_not_add_up_to_one_person():
    topics = worded("john", 20), worded("smith", 20), worded("john smith", 12)
    assert names(*topics)[2] in (None, "john", "smith")


def test_the_eval_set_s_words_need_no_crowd():
    texts = ["Zephyr broke", "Zephyr is slow", "reinstall Zephyr"]
    assert names(texts) == [None]
    assert names(texts, public=["what is zephyr?"]) == ["zephyr"]


def test_a_long_query_is_never_quoted():
    query = "cancel the annual pass before the renewal date next month"
    (name,) = names([query] * 12, users=TWELVE_USERS)
    assert name == "cancel the annual pass"
    assert names(["ฉันต้องการยกเลิกบัตรรายปีก่อนวันต่ออายุ"] * 12, users=TWELVE_USERS) == [None]


def test_topics_on_one_subject_share_a_name():
    seats = worded("child seat", 16)
    assert names(seats[:10], seats[10:]) == ["child seat", "child seat"]


def test_a_topic_whose_subject_is_withheld_does_not_take_another_s_name():
    assert names(COMPLAINTS, worded("Okafor Adeyemi refund", 8)) == ["refund", None]


def test_nothing_to_name():
    assert name_topics([], []) == []
    assert name_topics([[], [0, 1]], ["?", ""]) == [None, None]


def test_real_topics_get_distinct_names_in_any_row_order(data):
    lines = (data / "banking77" / "queries.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in random.Random(0).sample(lines, 6000)]
    labels = sorted({row["label"] for row in rows})

    def by_label(rows, labels):
        groups = [[i for i, row in enumerate(rows) if row["label"] == label] for label in labels]
        return dict(zip(labels, name_topics(groups, [row["text"] for row in rows]), strict=True))

    found = by_label(rows, labels)
    assert found == by_label(rows[::-1], labels[::-1])
    assert found["change_pin"] == "change, pin"
    assert len(set(found.values()) - {None}) >= 65  # of 77, some of which differ by a nuance
