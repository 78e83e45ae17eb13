import random
import string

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


# Keys are put together here, so that no scanner takes this file for a leak.
@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("I sent Bearer {} and got 401", "sk-" + "live-abcdef"),
        ("Bearer {}, why?", "a1b2c3d4"),
        ("curl -H 'Authorization: Basic {}' fails", "dXNlcjpwYXNz"),
        ("open https://app.example/reset?token={}&lang=en", "abc"),
        ("https://maps.example/?q=bonn&key={}", "letmein"),
        ("set OPENAI_API_KEY={} first", "changeme"),
        ('{{"api_key": "{}", "n": 1}}', "open sesame"),
        ("my password is {}.", "hunter2"),
        ("password: {}", "Tr0ub4dor#3"),
        ("postgres://{}@db.example.com/app", "admin:p@ss:word"),
        ("is {} expired", "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"),
        ("({})", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("with {} too", "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCY3X4MPL3k3Y"),
        ("use {}", "ghp_" + "a" * 36),
        ("use {}", "github_pat_" + "11ABC_def"),
        ("slack says {} is revoked", "xoxb-" + "1234567890-1234567890-abcdef"),
        ("我的密钥是{}谢谢", "sk-" + "abcdefghijklmnopqrstuvwx"),
        ("https://files.example/share/{}/view", "9f86d081884c7d659a2feaa0c55ad015"),
        ("{} fails", "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_keys_and_tokens_are_masked(template, secret):
    masked = template.format("[secret]")
    assert mask_personal(template.format(secret)) == masked
    assert mask_personal(masked) == masked


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits, "0123456789abcdef"])
def test_random_strings_are_masked(alphabet):
    rng = random.Random(0)
    masked = [mask_personal("".join(rng.choices(alphabet, k=40))) for _ in range(200)]
    assert masked.count("[secret]") >= 198


@pytest.mark.parametrize(
    "text",
    [
        "my password is wrong, and the token is expired",
        "Password: forgotten. What is a bearer token? Are bearer bonds legal?",
        "sorted(rows, key=len) with sk-learn and max_tokens=100",
        "AbstractSingletonProxyFactoryBean in getElementsByTagNameNS",
        "https://help.example/articles/2024/how-to-reset-your-password-in-3-steps?lang=en",
        "AutoModelForSeq2SeqLM needs token = os.getenv('NAME')",
        "Donaudampfschifffahrtsgesellschaft on x86_64-unknown-linux-gnu",
    ],
)
def test_talk_of_keys_is_left_alone(text):
    assert mask_personal(text) == text


@pytest.mark.parametrize("piece", ["://", "token ", "token: '", "eyJ", "a/", "a-", "bearer  "])
def test_a_long_run_of_near_misses_is_read_once(piece):
    assert mask_personal(piece * 50_000 + " a1@mail.example").endswith(" [email]")
