"""The usual names of fields. Case, spaces and punctuation do not count: see `fold`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """Make "User Input", "userInput" and "user_input" one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def folded(*groups: Iterable[str]) -> frozenset[str]:
    return frozenset(fold(name) for group in groups for name in group)


def steps_in(key: str) -> list[str]:
    """A flattened key's parts: `detail.question`, `detail/question`."""
    return re.split(r"[./]", key)


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _or_in_metadata(text: str) -> tuple[str, ...]:
    places = ("", "metadata.", "additional_metadata.", "vars.", "testCase.metadata.")
    return tuple(place + name for place in places for name in text.split())


# Where the query is. TEXT holds it, CHAT holds turns, INPUT holds either or named arguments.
TEXT = folded(
    _names(
        "prompt query question text user_input user_query user_question user_message user_prompt "
        "query_text question_text search_query utterance input_question input_query"
    )
)
CHAT = folded(_names("messages conversations conversation contents turns"))
INPUT = folded(_names("input inputs vars"))
QUERY = TEXT | CHAT | INPUT
SPAN_CHAT = folded(_names("gen_ai.input.messages gen_ai.prompt llm.input_messages"))
SPAN_INPUT = folded(_names("input.value traceloop.entity.input"))
WRAPPER = folded(_names("body request request_body inputBodyJson attributes payload data kwargs"))

ID = _names("query_id qid question_id id custom_id case_id test_id example_id")
TIME = _names(
    "timestamp ts start_time startTimeUnixNano started_at event_time request_time datetime time "
    "created_at created logged_at date day timestamp_utc time_utc timestamp_ms"
)
LABEL = _or_in_metadata("intent intent_label label")
CLUSTER = _or_in_metadata("cluster")
HIGH_STAKES = _or_in_metadata("high_stakes")
RERANKER = _names(
    "reranker_score rerank_score reranker_scores rerank_scores "
    "metadata.reranker_score attributes.reranker_score"
)

TRACE = _names("trace_id context.trace_id")
PARENT = _names("parent_id parent_span_id parent_run_id parent_observation_id")
SPAN_KIND = _names(
    "attributes.openinference.span.kind attributes.gen_ai.operation.name "
    "tags.openinference.span.kind tags.gen_ai.operation.name "
    "run_type span_kind call_type type"
)

SHEET = "(sheet)"  # where readers note the sheet of a workbook that has several
RANKING = "ranking"  # the name that readers give to the values of a {query id: ...} object
RETRIEVED = _names(
    "retrieved_ids retrieved_doc_ids retrieved_context_ids retrieved retrieved_docs "
    f"retrieved_documents ranked_ids {RANKING}"
)
RELEVANT = _or_in_metadata(
    "relevant_ids relevant_doc_ids reference_context_ids relevant relevant_docs "
    "relevant_documents expected_ids expected_doc_ids gold_ids qrels"
)
SHORT_DOCUMENT = _names("cid did")  # beside other fields, these may be a customer or a device
DOCUMENT = _names("doc_id corpus_id document_id docno pid passage_id chunk_id")
GRADE = _names("relevance grade rel score label")
ANSWER = _names(
    "actual_output generated_answer response.output response answer output completion "
    "outputs.answer outputs.output"
)
EXPECTED = _or_in_metadata(
    "expected_output expected_answer expected ideal ground_truth ground_truths reference "
    "reference_answer gold_answer target answer answers"
)
CONTEXTS = _names("retrieved_contexts retrieval_context contexts context vars.context")
REFERENCE_CONTEXTS = _names("reference_contexts expected_contexts gold_contexts")

COLUMNS = QUERY | folded(ID, TIME, LABEL, CLUSTER, RERANKER, RETRIEVED, RELEVANT, DOCUMENT, GRADE)


def looks_like_name(text: str) -> bool:
    """Whether `text` could be a column's name."""
    return len(text.split()) <= 3 and bool(re.fullmatch(r"[^\W\d][\w .:()/-]{0,39}|@\w+", text))
