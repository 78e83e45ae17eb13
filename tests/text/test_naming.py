import random

import pytest

from evaldrift.text.naming import name_groups

THINGS = [
    "invoices",
    "orders",
    "contacts",
    "reports",
    "payments",
    "history",
    "notes",
    "tickets",
    "receipts",
    "tasks",
]
ASKS = ["how do I export my {} to csv", "export {} as csv please", "can I download {} in a csv"]
EXPORT = [ask.format(thing) for ask in ASKS for thing in THINGS]
BACKGROUND = [f"{verb} my {thing}" for verb in ("delete", "print", "share") for thing in THINGS]
COMPLAINTS = [
    "the refund never arrived",
    "waiting weeks on a refund",
    "refund status unclear",
    "nobody answers about this refund",
    "chasing a missing refund",
    "refund overdue since spring",
    "bank shows no refund",
    "promised refund is late",
    "escalate the refund today",
    "refund went to a closed account",
    "wrong refund amount",
    "second refund request",
]


def made_up_words(count):
    rng = random.Random(0)
    return ["".join(rng.choices("bdgklmnrtaeiou", k=9)) for _ in range(count)]


def private_name(texts):
    return name_groups([texts], [*BACKGROUND, *texts], private=True)[0]


def test_a_topic_is_named_by_the_words_that_set_it_apart():
    assert private_name(EXPORT) == "csv, export"


def test_one_wording_with_many_order_numbers_is_many_customers():
    texts = [f"how do i export my order {number}" for number in range(1000, 1040)]
    assert private_name(texts).startswith("export")


@pytest.mark.parametrize(
    ("detail", "secrets"),
    [
        ("Zorvath Quillfeather", ["zorvath", "quillfeather"]),
        ("zorvath quillfeather", ["zorvath", "quillfeather"]),
        ("zorvath", ["zorvath"]),
        ("john smith", ["john", "smith"]),
        ("rose", ["rose"]),
        ("for Sparrow", ["sparrow"]),
        ("my name is velvet thunder", ["velvet", "thunder"]),
        ("on my zorvath quillfeather account", ["zorvath", "quillfeather"]),
        ("velvet.thunder@lantern.example", ["velvet", "thunder", "lantern"]),
        ("account ACCT-99817265", ["acct", "99817265"]),
        ("at 14 lantern orchard road", ["lantern", "orchard"]),
        ("https://lantern.example/velvet", ["lantern", "velvet"]),
    ],
)
def test_a_detail_in_every_reworded_query_is_not_published(detail, secrets):
    for texts in ([f"{c} {detail}" for c in COMPLAINTS], [f"hi {detail} {c}" for c in COMPLAINTS]):
        name = private_name(texts)
        assert not [secret for secret in secrets if secret in name]


def test_many_customers_details_leave_the_topic_its_name():
    texts = [f"{c}, write to user{i}@lantern.example" for i, c in enumerate(COMPLAINTS)]
    assert "refund" in private_name(texts)


@pytest.mark.parametrize(
    "texts",
    [
        ["cancel my insulin prescription"] * 50,
        [f"cancel my insulin prescription, attempt {n}" for n in range(50)],
        [
            f"cancel my insulin prescription {w}"
            for w in ["now", "today", "fast", "asap", "!!", "soon", "ok"]
        ],
        [f"{complaint} for insulin, account 4471902" for complaint in COMPLAINTS],
        [f"insulin pump exploded: {complaint}" for complaint in COMPLAINTS],
    ],
)
def test_one_customers_retries_are_not_many_queries(texts):
    assert private_name(texts) == "unnamed topic 1"


def test_the_teams_own_queries_need_no_crowd():
    assert name_groups([["reset password"]], BACKGROUND, private=False) == ["password, reset"]


def test_names_differ_even_when_groups_do_not():
    names = name_groups([["refund"], ["refund"], ["?"], []], [], private=False)
    assert names == ["refund", "refund (2)", "unnamed topic 3", "unnamed topic 4"]


def test_row_order_changes_no_name():
    shuffled = random.Random(0).sample(EXPORT, len(EXPORT))
    assert private_name(shuffled) == private_name(EXPORT)


def test_a_word_outside_the_english_list_needs_a_crowd():
    texts = [f"Wie wird das Wetter in {city}" for city in made_up_words(20)]
    assert private_name(texts) == "wetter"
    assert private_name(texts[:19]) == "unnamed topic 1"
    assert "zorvath" not in private_name([f"{text}, fragt Zorvath" for text in texts])


def test_chinese_without_spaces_is_named():
    cities = [a + b for a in "东南西北中" for b in "京海州山"]
    assert private_name([f"{city}的天气" for city in cities]) == "天气"
