"""Cut from an answer what asserts nothing: reasoning, lists of sources, and citations."""

import re

from evaldrift.judges.citations import without_cited_works

_TAG = r"(?:think(?:ing)?|thoughts?|reason(?:ing)?|scratchpad|reflection)"
# "<think>", "[THINK]", "◁think▷", "<|begin_of_thought|>", and the channels of OpenAI's open models.
_REASONING_MARK = re.compile(
    rf"(?P<opens><{_TAG}>|\[{_TAG}\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis)"
    rf"|</{_TAG}>|\[/{_TAG}\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)
_OTHER_MARK = re.compile(r"</?(?:final_)?answer>|<\|\w{1,30}\|>(?:assistant)?", re.IGNORECASE)
# An agent's transcript: "Thought: … Final Answer: …".
_THOUGHT = re.compile(r"\W{0,9}(?:thought|thinking|reasoning)\W{0,2}:", re.IGNORECASE)
_FINAL_ANSWER = re.compile(r"(?:^[#* ]{0,9}|final )answer\*{0,2}:\*{0,2}", re.IGNORECASE | re.M)

_SOURCES = (
    r"(?:sources?|references?|citations?|bibliography|works cited|further reading|see also)"
    r"(?: used| cited| consulted|\(s\))?"
)
_SOURCES_HEADING = re.compile(rf"\W{{0,9}}{_SOURCES}\W{{0,9}}", re.IGNORECASE)
# "Sources: the guide, page 4", as a line of its own or after the line's last sentence.
_SOURCES_IN_LINE = re.compile(rf"(?:^\W{{0,9}}|(?<=[.!?] )\W{{0,3}}){_SOURCES}[*_]{{0,2}}:", re.I)
_LIST_ITEM = re.compile(r"[-*+•] |\[\^?\w{1,9}\]|\(?\d{1,3}[.)] |https?://")
_FOOTNOTE = re.compile(r"\[\^?\d{1,3}\]:? ")
# A verb shows a statement, which must not escape the judge by standing among the sources.
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|can|will|must|costs?|takes?)\b")
_TITLE_OR_LINK = re.compile(r"""\[[^\[\]]{1,200}\]\(|["“][^"“”]{1,200}["”]|https?://\S+""")


def answer_proper(answer: str) -> str:
    return without_cited_works(_without_sources(_without_reasoning(answer))).strip()


def _without_reasoning(answer: str) -> str:
    """Reasoning that was cut off runs to the end. Some servers leave out its opening mark."""
    kept: list[str] = []
    start: int | None = 0  # where the present run of ordinary text began
    for mark in _REASONING_MARK.finditer(answer):
        if not mark["opens"]:
            start = mark.end()
        elif start is not None:
            kept.append(answer[start : mark.start()])
            start = None
    if start is not None:
        kept.append(answer[start:])
    text = _OTHER_MARK.sub("", "\n".join(kept))
    if _THOUGHT.match(text):
        return _FINAL_ANSWER.split(text)[-1]
    return text


def _without_sources(answer: str) -> str:
    kept: list[str] = []
    in_sources = False
    previous = ""
    for line in answer.splitlines():
        text = line.strip()
        # Under the heading, the list goes on until a paragraph that is not one of its items.
        is_listed = in_sources and bool(previous or not text or _LIST_ITEM.match(text))
        is_footnote = bool(kept and _FOOTNOTE.match(text))
        lead_in = _SOURCES_IN_LINE.search(line)
        previous = text
        if _SOURCES_HEADING.fullmatch(text):
            in_sources = True
        elif (is_listed or is_footnote) and not _is_statement(text):
            continue
        elif lead_in and not _is_statement(line[lead_in.end() :]):
            kept.append(line[: lead_in.start()])
        else:
            in_sources = False
            kept.append(line)
    return "\n".join(kept)


def _is_statement(text: str) -> bool:
    return bool(_VERB.search(_TITLE_OR_LINK.sub("", text)))
