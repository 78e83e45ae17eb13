import pytest

from evaldrift.text.masking import mask_personal


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("write to a.b+tag@mail.example.org.", "write to [email]."),
        ("it's o'neil@example.com or <jürgen@bücher.example>", "it's [email] or <[email]>"),
        ("我的邮箱是user@example.com谢谢", "我的邮箱是[email]谢谢"),
        ("call +44 20 7946 0958 today", "call [phone] today"),
        ("call (202) 555-0143, or 202.555.0143", "call [phone], or [phone]"),
        ("my number (2025550143) or 555-0143", "my number ([phone]) or [phone]"),
        ("电话13800138000", "电话[phone]"),
        ("tel2025550143", "tel[phone]"),
        ("card 4111 1111 1111 1111 was declined", "card [card] was declined"),
        ("3782-822463-10005 and 4111111111111112", "[card] and [card]"),
    ],
)
def test_contact_and_payment_details_are_masked(text, masked):
    assert mask_personal(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "order 1234567 came on 2024-03-01 10:30",
        "from 01/02/2024 - 15/02/2024, in 2023-2024",
        "I paid 12345.67 of 1 000 000",
        "error 404 in version 3.11.7, ask @support",
        "upgrade to react@18.2.0",
    ],
)
def test_other_numbers_are_kept(text):
    assert mask_personal(text) == text


def test_a_very_long_token_is_left_alone():
    text = "a." * 200_000 + "a'" * 200_000
    assert mask_personal(text) == text
