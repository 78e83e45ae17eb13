import re
from html import unescape

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evaldrift.renderers.annotations import annotation
from evaldrift.renderers.escaping import html_text, log_text, markdown_text, slack_text
from evaldrift.wording import figure, quoted

PIECES = ["@team", "#1", "##[error]", "::", "<b>", "&amp;", "|", "`", "\\", "*", "_", "~", "[a](b)"]
PIECES += [
    "\n",
    "\r",
    " ",
    "word",
    "%0A",
    "www.a.io",
    "https://a",
    "\x1b[2J",
    "\u2028",
    "$",
    ":",
    "#",
]
HOSTILE = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)


@given(HOSTILE, HOSTILE)
def test_a_markdown_cell_holds_only_text_and_code(prose, name):
    cell = markdown_text(f"A {prose} and {quoted(name)}", in_table=True)
    html = MarkdownIt().enable(["table", "strikethrough"]).render(f"|a|b|\n|-|-|\n| {cell} | end |")
    [shown] = re.findall(r"<td>(.*)</td>\n<td>end</td>", html)
    assert not re.search(r"<|(?<!\w)@|#1|www\.|://|\$", re.sub("<code>.*?</code>", "", shown))


@given(HOSTILE)
def test_a_log_line_holds_no_command(text):
    line = log_text(text)
    assert "::" not in line and "##[" not in line and len(f"a{line}b".splitlines()) == 1


@given(HOSTILE, HOSTILE)
def test_an_annotation_is_one_command(title, message):
    line = annotation("error", title, message)
    assert re.fullmatch(r"::error title=[^:,]*::.*", line) and not re.search("%0A|##\\[", line)


@given(HOSTILE)
def test_html_and_slack_hold_no_markup(text):
    assert "<" not in re.sub("</?code>", "", html_text(text)) + slack_text(text)


def test_ordinary_words_are_left_readable():
    sentence = "nDCG@10 is 0.78 (27–39%), ≥ 0.70 for answer_relevance."
    assert markdown_text(sentence) == unescape(html_text(sentence)) == sentence


def test_a_figure_shows_enough_decimals_to_differ_from_its_limit():
    assert [figure(x, 0.7) for x in (0.65, 0.698, 0.6999, 0.7)] == [
        "0.65",
        "0.698",
        "0.6999",
        "0.70",
    ]
