"""The usual names of fields, by the role that a field plays and the tool that writes it.

Each role lists its names in order of preference: the first that a row has is the one that is read.
A name with dots is a path into nested objects. Case, spaces and punctuation do not count, so the
roles that are only used to test a key are sets of names that have been through `fold`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

Names = tuple[str, ...]

COMMON = "many tools, and files that teams write themselves"


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """Make "User Input", "userInput" and "user_input" one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def folded(*groups: Iterable[str]) -> frozenset[str]:
    return frozenset(fold(name) for group in groups for name in group)


def key_parts(key: str) -> list[str]:
    """Split a flattened key such as `detail.question` or `detail/question`."""
    return re.split(r"[./]", key)


def looks_like_name(text: str) -> bool:
    """Return whether `text` could be a column's name."""
    return len(text.split()) <= 3 and bool(re.fullmatch(r"[^\W\d][\w .:()/-]{0,39}|@\w+", text))


def _role(*rows: tuple[str, str]) -> Names:
    """Join a role's rows. Each has a producer, for the reader, and the names that it writes."""
    return tuple(name for _producer, names in rows for name in names.split())


def _also_in_metadata(names: Names) -> Names:
    """Add the places where test cases keep extra fields. Any name at the top level comes first."""
    parents = ("", "metadata.", "additional_metadata.", "vars.", "testCase.metadata.")
    return tuple(parent + name for parent in parents for name in names)


def _also_in_spans(names: Names) -> Names:
    """Add the places where exporters put a span's attributes."""
    return tuple(parent + name for name in names for parent in ("", "attributes.", "metadata."))


# The query.

# These hold the text itself.
TEXT = folded(
    _role(
        (COMMON, "prompt query question text"),
        ("Ragas", "user_input"),
        (COMMON, "user_query user_question user_message user_prompt query_text question_text"),
        (COMMON, "search_query utterance input_question input_query"),
    )
)
# These hold a list of chat turns.
CHAT_TURNS = _role(
    ("OpenAI, Anthropic", "messages"),
    ("ShareGPT", "conversations"),
    (COMMON, "conversation"),
    ("Gemini", "contents"),
    (COMMON, "turns"),
    ("Claude", "chat_messages"),
)
CHAT = folded(CHAT_TURNS)
# These hold text, turns or named arguments.
INPUT = folded(_role((COMMON, "input"), ("LangSmith", "inputs"), ("promptfoo", "vars")))
QUERY = TEXT | CHAT | INPUT
SPAN_CHAT = folded(
    _role(
        ("OpenTelemetry", "gen_ai.input.messages gen_ai.prompt"),
        ("OpenInference", "llm.input_messages"),
    )
)
SPAN_INPUT = folded(
    _role(("OpenInference", "input.value"), ("Traceloop", "traceloop.entity.input"))
)
# These hold a whole request, inside which the query has one of the names above.
WRAPPER = folded(
    _role(
        (COMMON, "body request request_body payload data kwargs"),
        ("Bedrock", "inputBodyJson"),
        ("LiteLLM", "proxy_server_request"),
        ("OpenTelemetry", "attributes"),
    )
)
# These are the query only in a row that has no other.
RARE_QUERY = _role(
    ("LangSmith", "input_prompt"),
    ("watsonx Assistant", "utterance_text"),
    ("Dialogflow", "result.resolved_query query_result.query_text"),
    ("Bedrock", "conversationTurns[-1].prompt.content"),
)
# Beside a "subject", these are the text of a support ticket or an email.
TICKET_TEXT = _role(("Freshdesk", "description_text"), ("Zendesk", "description"), (COMMON, "body"))
# Anything may have a "text", so a nested one counts as the query only under one of these.
PARENT_OF_TEXT = folded(_role((COMMON, "message event detail user customer"))) | QUERY

# One turn of a chat. The roles themselves are in chat_roles.py.

TURN_ROLE = _role(
    ("OpenAI, Anthropic, Gemini", "role"),
    ("ShareGPT", "from"),
    ("OpenInference", "message.role"),
    ("LangChain", "kwargs.type id[-1]"),
    (COMMON, "speaker sender sender_type author.role author_role type author"),
)
# Some apps say who speaks with a flag. This maps its folded name to the role when it is true.
SPEAKER_FLAG = {
    **dict.fromkeys(folded(["is_created_by_user", "is_user", "is_from_user"]), "user"),
    **dict.fromkeys(folded(["is_user_message", "sent_by_user"]), "user"),
    **dict.fromkeys(folded(["is_assistant", "is_from_bot", "is_bot_message"]), "assistant"),
}
# On a whole row, these may tell a person from a crawler instead.
SPEAKER_FLAG_IN_TURN = SPEAKER_FLAG | {"ishuman": "user", "isbot": "assistant", "isai": "assistant"}
TURN_ID = _role((COMMON, "message_id id uuid"))
TURN_CONTENT = _role(
    ("OpenAI, Anthropic", "content"),
    ("ShareGPT", "value"),
    ("Gemini", "parts"),
    (COMMON, "text"),
    ("OpenInference", "message.content"),
    ("LangChain", "kwargs.content data.content"),
)

# What is known about a query.

ID = _role(
    (COMMON, "query_id qid question_id id"),
    ("OpenAI and Anthropic batches", "custom_id"),
    (COMMON, "case_id test_id example_id"),
)
LABEL = _also_in_metadata(_role((COMMON, "intent intent_label label")))
CLUSTER = _also_in_metadata(_role(("evaldrift", "cluster")))
# The team's own groups, which serve as clusters where there are none and they are large enough.
CATEGORY = _also_in_metadata(_role((COMMON, "category group topic segment slice suite")))
HIGH_STAKES = _also_in_metadata(_role(("evaldrift", "high_stakes")))
# A reference answer, in an eval set or in results.
REFERENCE = _also_in_metadata(
    _role(
        ("DeepEval", "expected_output"),
        (COMMON, "expected_answer expected_answers expected_response expected"),
        ("OpenAI Evals", "ideal"),
        ("Ragas", "ground_truth ground_truths reference"),
        (COMMON, "reference_answer reference_answers references ground_truth_answer ideal_answer"),
        (COMMON, "gold_answer gold_answers golden_answer golden_answers"),
        ("LangSmith", "reference_output reference_outputs"),
        ("Inspect", "target"),
    )
) + _role(("Bedrock", "conversationTurns[-1].referenceResponses[*].content"))
# In results, these hold the system's own answer or a verdict on it.
REFERENCE_IN_EVAL_SET = REFERENCE + _also_in_metadata(
    _role((COMMON, "correct_answer answer answers"), ("LangSmith", "outputs output_answer"))
)
TEXT_IN_REFERENCE = _role((COMMON, "answer text output response content value"))
EXPECTS_REFUSAL = _also_in_metadata(
    _role(
        (COMMON, "should_refuse must_refuse expect_refusal expects_refusal expected_refusal"),
        (COMMON, "refusal_expected should_decline should_abstain unanswerable is_unanswerable"),
        ("SQuAD", "is_impossible"),
    )
)
ANSWERABLE = _also_in_metadata(_role((COMMON, "answerable is_answerable should_answer")))
EXPECTED_BEHAVIOUR = _also_in_metadata(
    _role((COMMON, "expected_behavior expected_behaviour expected_action answerability"))
)
# A list of example phrases, and the intent that they are listed under.
INTENT_NAME = _role(("Rasa", "intent"), (COMMON, "name tag label"))
INTENT_PHRASES = _role(
    ("Rasa", "examples"),
    (COMMON, "utterances"),
    ("Amazon Lex", "sample_utterances"),
    (COMMON, "patterns"),
    ("Dialogflow", "training_phrases"),
)

# Documents, rankings and relevance judgements.

RANKING = "ranking"  # The readers give this name to the values of a {query id: ...} object.
RETRIEVED = _role(
    (COMMON, "retrieved_ids retrieved_doc_ids"),
    ("Ragas", "retrieved_context_ids"),
    (COMMON, "retrieved retrieved_docs retrieved_documents ranked_ids"),
    ("evaldrift", RANKING),
)
RELEVANT = _also_in_metadata(
    _role(
        (COMMON, "relevant_ids relevant_doc_ids"),
        ("Ragas", "reference_context_ids"),
        (COMMON, "relevant relevant_docs relevant_documents"),
        (COMMON, "expected_ids expected_doc_ids gold_ids qrels"),
    )
)
DOCUMENT = _role(
    (COMMON, "doc_id"),
    ("BEIR", "corpus_id"),
    (COMMON, "document_id"),
    ("TREC", "docno"),
    ("MS MARCO", "pid"),
    (COMMON, "passage_id chunk_id"),
)
# Beside other fields, these may name a customer or a device instead.
SHORT_DOCUMENT = _role((COMMON, "cid did"))
# The id of a document that is an object in a list.
LISTED_DOCUMENT = DOCUMENT + _role((COMMON, "id metadata.doc_id metadata.id"))
DOCUMENT_SCORE = _role((COMMON, "score similarity"))
DOCUMENT_RANK = _role((COMMON, "rank"))
LISTED_RANK = DOCUMENT_RANK + _role((COMMON, "position"))
GRADE = _role((COMMON, "relevance grade rel"), ("BEIR", "score"), (COMMON, "label"))
JUDGED_QUERY = ID + _role(("TREC", "topic"), (COMMON, "query"))

# Answers and their contexts.

ANSWER = _role(
    ("DeepEval", "actual_output"),
    (COMMON, "generated_answer"),
    ("promptfoo", "response.output"),
    ("Ragas", "response answer"),
    (COMMON, "output completion"),
    ("LangSmith", "outputs.answer outputs.output"),
    ("MLflow", "outputs"),
    ("Bedrock", "conversationTurns[-1].output.text"),
)
# These hold one passage, where the other names for contexts hold a list.
SINGLE_CONTEXT = _role((COMMON, "context"), ("promptfoo", "vars.context"))
CONTEXTS = (
    _role(("Ragas", "retrieved_contexts"), ("DeepEval", "retrieval_context"), ("Ragas", "contexts"))
    + SINGLE_CONTEXT
    + _role(("Bedrock", "conversationTurns[-1].output.retrievedPassages.retrievalResults"))
)
REFERENCE_CONTEXTS = _role(
    ("Ragas", "reference_contexts"), (COMMON, "expected_contexts gold_contexts")
)
PASSAGE_TEXT = _role(
    (COMMON, "text"),
    ("LangChain", "page_content"),
    ("Bedrock", "content.text"),
    (COMMON, "content passage chunk"),
    ("Pyserini", "contents"),
)

# Calls of tools.

EXPECTED_TOOLS = _also_in_metadata(
    _role(
        ("DeepEval", "expected_tools"),
        ("Ragas", "reference_tool_calls"),
        ("OpenAI", "expected_tool_calls item.expected_tool_calls"),
        (COMMON, "expected_tool"),
    )
)
CALLED_TOOLS = _role(
    ("DeepEval", "tools_called"),
    ("OpenAI", "tool_calls output_tools sample.output_tools"),
    (COMMON, "called_tools actual_tools actual_tool_calls tools_used"),
)
# These hold turns or a reply, in which calls may be.
TRANSCRIPT = _role(
    ("Ragas", "user_input"),
    ("OpenAI", "messages choices output response.choices response.output"),
    (COMMON, "response"),
    ("Anthropic", "content"),
)
TOOL_CALLS_IN_TURN = _role(("OpenAI, Ragas", "tool_calls message.tool_calls"))
TOOL_NAME = _role(("DeepEval, Ragas", "name"), ("OpenAI", "function.name"), (COMMON, "tool"))
TOOL_ARGUMENTS = _role(
    ("DeepEval", "input_parameters"),
    ("Ragas", "args"),
    ("OpenAI", "function.arguments arguments"),
    ("Anthropic", "input"),
    (COMMON, "parameters"),
)

# Scores and variants in results.

SCORE_GROUP = folded(
    _role(
        (COMMON, "scores metrics"),
        ("promptfoo", "namedScores"),
        ("DeepEval", "metricsData"),
        ("LangSmith", "feedback"),
    )
)
SCORE_NAME = _role((COMMON, "name"), ("LangSmith", "key"), (COMMON, "metric"))
SCORE_VALUE = _role((COMMON, "score value"))
# Each of these may name the run that a row is of.
RUN_ID = _role(
    (COMMON, "run_id eval_run_id experiment_id experiment experiment_name eval_id"),
    (COMMON, "commit commit_sha git_sha git_commit sha build build_id version"),
)
SHEET = "(sheet)"  # The readers note the sheet of a workbook under this name, if it has several.
# Each of these adds one part to the name of a row's variant.
VARIANT_PARTS = (
    _role(("evaldrift", SHEET)),
    _role((COMMON, "variant run run_name system_name")),
    _role(("promptfoo", "provider.label provider.id provider"), (COMMON, "model")),
    _role(("promptfoo", "promptIdx"), (COMMON, "prompt_id prompt_version")),
    _role(("Inspect", "eval.task")),
    _role(("Inspect", "eval.model")),
    # A folder of Inspect logs holds earlier runs too, which are not further epochs of this one.
    _role(("Inspect", "eval.created")),
)

# Fields that show what kind of input a file is.

ONLY_IN_RESULTS = _role(
    ("promptfoo", "testIdx"), ("DeepEval", "metricsData"), ("Inspect", "eval.task")
)
ONLY_IN_TESTS = _role(("promptfoo", "vars"), ("LangSmith", "dataset_id"))
USUAL_IN_EVAL_SETS = RELEVANT + CLUSTER + REFERENCE_CONTEXTS + ("expected_output",)

# Production logs: when a row happened.

TIME = _role(
    (COMMON, "timestamp ts start_time"),
    ("OpenTelemetry", "startTimeUnixNano"),
    (COMMON, "started_at event_time request_time datetime time created_at created logged_at"),
    (COMMON, "date day timestamp_utc time_utc timestamp_ms"),
)
# A folded name that matches this is tried after those. A pattern for any "…_at" would take in
# `expires_at` and `signup_date`.
OTHER_TIME = re.compile(
    r"(insert(ed|ion)?|ingest(ed|ion)?|received?|record(ed)?|sent|asked|submit(ted)?|occurred"
    r"|creat(ed?|ion)|log(ged)?|request(ed)?|start(ed)?|event|query|search(ed)?|message|posted"
    r"|captured|collected|observed|saved|added|processed|completed|finished|end(ed)?|row|utc|unix"
    r"|(?P<edit>updated|modified))?(at|on|date|datetime|time|timestamp|ts|dt|epoch)(utc|iso|ms)?"
)
RARE_TIME = _role(
    ("Python's logging", "asctime"),
    ("OpenTelemetry", "timeUnixNano"),
    ("Azure Monitor", "TimeGenerated"),
    (COMMON, "when t epoch_seconds"),
    ("MongoDB", "timestamp.$date created_at.$date"),
    ("Firestore", "timestamp.seconds timestamp._seconds"),
)
NESTED_TIME = _role(
    (COMMON, "metadata.timestamp metadata.created_at meta.timestamp meta.created_at")
)

# Production logs: traces.

TRACE = _role((COMMON, "trace_id"), ("Phoenix", "context.trace_id"))
# A retry repeats one of these along with its query.
REQUEST = _role((COMMON, "idempotency_key request_id req_id x_request_id message_id"))
# The id by which a team can find a row of its log again.
SOURCE_ID = TRACE + _role((COMMON, "request_id message_id run_id id"))
SPAN = _role(
    ("OpenTelemetry", "span_id"),
    ("Phoenix", "context.span_id"),
    ("LangSmith", "run_id"),
    ("Langfuse", "observation_id"),
    (COMMON, "id"),
)
PARENT = _role(
    ("Phoenix", "parent_id"),
    ("OpenTelemetry", "parent_span_id"),
    ("LangSmith", "parent_run_id"),
    ("Langfuse", "parent_observation_id"),
)
SPAN_KIND = _role(
    ("OpenInference", "attributes.openinference.span.kind"),
    ("OpenTelemetry", "attributes.gen_ai.operation.name"),
    ("Jaeger", "tags.openinference.span.kind tags.gen_ai.operation.name"),
    ("LangSmith", "run_type"),
    ("Phoenix", "span_kind"),
    ("LiteLLM", "call_type"),
    ("Langfuse", "type"),
)
MODEL_KIND = re.compile(r"llm|generat|chat|completion", re.I)
TOOL_OR_EMBEDDING_KIND = re.compile(r"embed|tool", re.I)
# A trace that is one row lists its spans under one of these.
NESTED_SPANS = _role(("Langfuse", "observations"), ("LangSmith", "child_runs"), (COMMON, "spans"))
# These may show that a row is an embedding call or a health check.
OPERATION = _role((COMMON, "name model model_id operation url path route endpoint"))

# Production logs: who sent a row. Each name here is one key, which may have dots of its own.

USER = _role(
    # A gateway's "user" is the owner of the API key, and its "end_user" is a person.
    ("LiteLLM", "end_user end_user_id user_api_key_end_user_id"),
    (COMMON, "user_id customer_id visitor_id member_id"),
    ("PostHog, Mixpanel", "distinct_id"),
    ("Google Analytics", "user_pseudo_id"),
    (COMMON, "user_hash user_uuid uid user username user_email customer"),
    ("Segment", "anonymous_id"),
    ("Rasa", "sender_id"),
    ("Zendesk", "requester_id"),
    ("Langfuse", "langfuse.user.id"),
    ("Traceloop", "traceloop.association.properties.user_id"),
)
CONVERSATION = _role(
    (COMMON, "conversation_id"),
    ("OpenTelemetry", "gen_ai.conversation.id"),
    (COMMON, "thread_id chat_id conv_id convo_id dialog_id dialogue_id"),
    (COMMON, "session_id session conversation thread"),
    ("Langfuse", "langfuse.session.id"),
    ("Traceloop", "traceloop.association.properties.session_id"),
)
SPEAKER = _role((COMMON, "role speaker sender author from sender_type author_role"))
EVENT = _role((COMMON, "event event_type event_name log_type record_type type"))
# A user, a conversation or a rating is also looked for inside these objects.
METADATA = _role((COMMON, "metadata meta attributes extra properties context request body"))

# Production logs: ratings.

# This matches a folded name. A bare "score" or "helpfulness" is left out, because it is as likely
# to be a reranker's or a judge's.
RATING = re.compile(
    r"(end)?(user|customer)score"
    r"|((end)?user|customer|human|explicit|answer|response|message|positive|negative|is|was|has)*"
    r"(feedback|rating|thumbs?(up)?(down)?|(up|down)?voted?|stars?|csat|nps|satisfaction"
    r"|(not|un|dis)?(helpful|satisfied|liked?)|reaction)"
    r"(score|value|rating|type|label|thumbs?|stars|vote|positive|negative|yn|yesno)?"
)
# These hold a list or an object of named scores, of which some may be a user's.
LOGGED_SCORE_GROUP = folded(
    _role(
        ("Langfuse", "scores"),
        ("LangSmith", "feedback_stats feedbacks"),
        ("Phoenix", "annotations"),
        ("Open WebUI", "annotation"),
        ("OpenTelemetry", "events"),
    )
)
LOGGED_SCORE_NAME = _role(
    ("Phoenix", "annotation_name"),
    ("OpenTelemetry", "gen_ai.evaluation.name"),
    ("LangSmith", "key"),
    ("Langfuse", "name"),
)
LOGGED_SCORE_VALUE = _role(
    ("Phoenix", "result.score"),
    ("OpenTelemetry", "gen_ai.evaluation.score.value"),
    ("LangSmith", "score avg"),
    (COMMON, "rating"),
    ("Langfuse", "value"),
    ("Phoenix", "result.label"),
    ("OpenTelemetry", "gen_ai.evaluation.score.label"),
    (COMMON, "result label type"),
)
# A whole row is taken for a score only if it has a score's name and one of these.
SCORE_ROW_SIGN = _role(
    ("Phoenix", "result.score result.label annotator_kind"),
    ("OpenTelemetry", "gen_ai.evaluation.score.value"),
    ("LangSmith", "score"),
    ("Langfuse", "value"),
)
# A rating on a row of its own names its query by RATED_ID, which that row has under RATABLE_ID.
_SHARED_ID = _role((COMMON, "trace_id run_id span_id request_id message_id response_id query_id"))
RATED_ID = _SHARED_ID + _role(("Langfuse", "observation_id subject.trace_id subject.id"))
RATABLE_ID = _SHARED_ID + _role(("Phoenix", "context.span_id context.trace_id"), (COMMON, "id"))
VOTER = USER + _role(("Langfuse", "author_user_id"), (COMMON, "author voter voter_id"))
# This holds an object, in which the rated turns are under one of CHAT_TURNS.
CHAT_WRAPPER = folded(_role(("Open WebUI", "chat")))

# Production logs: answers, documents and reranker scores.

LOGGED_ANSWER = (
    ANSWER
    + _role(
        (COMMON, "reply bot_response assistant_response model_response llm_response assistant"),
        (COMMON, "response_text answer_text output_text"),
        ("OpenAI", "choices"),
    )
    + _also_in_spans(
        _role(
            ("OpenInference", "output.value"),
            ("OpenTelemetry", "gen_ai.output.messages"),
            ("OpenInference", "llm.output_messages"),
            ("OpenTelemetry", "gen_ai.completion gen_ai.completion.0.content"),
            ("OpenInference", "llm.output_messages.0.message.content"),
            ("Traceloop", "traceloop.entity.output"),
        )
    )
)
# Where the text is, if the answer is an object.
TEXT_IN_ANSWER = _role(
    (COMMON, "answer output result response completion text content output_text outputs"),
    ("OpenAI", "choices.0"),
    ("LangChain", "generations.0"),
    ("Gemini", "candidates.0"),
    (COMMON, "message messages kwargs parts body"),
    ("Bedrock", "outputBodyJson"),
)
LOGGED_DOCUMENTS = (
    CONTEXTS
    + RETRIEVED
    + _also_in_spans(
        _role(
            (COMMON, "documents docs sources source_documents passages chunks retrieved_chunks"),
            ("OpenInference", "retrieval.documents"),
            ("OpenTelemetry", "gen_ai.retrieval.documents"),
            (COMMON, "doc_ids document_ids"),
        )
    )
    + _role(
        (COMMON, "metadata.contexts metadata.retrieved_ids"),
        ("LangSmith", "outputs.documents outputs.source_documents"),
        ("LangSmith", "outputs.contexts outputs.context"),
        ("Langfuse", "output.documents output.source_documents output.contexts output.context"),
    )
)
# Of those, these usually list ids rather than passages.
LOGGED_ID_LISTS = folded(RETRIEVED, _role((COMMON, "doc_ids document_ids sources")))
RETRIEVER_OUTPUT = _role(
    ("Langfuse", "output"),
    ("LangSmith", "outputs.output"),
    ("OpenInference", "attributes.output.value"),
)
LOGGED_DOCUMENT_TEXT = _role(
    ("LangChain", "page_content"),
    ("Bedrock", "content.text"),
    (COMMON, "content text"),
    ("OpenInference", "document.content"),
    (COMMON, "passage chunk snippet"),
)
LOGGED_DOCUMENT_ID = (
    _role((COMMON, "id"), ("OpenInference", "document.id"))
    + DOCUMENT
    + _role((COMMON, "metadata.id metadata.doc_id"))
)
RERANKER = _role(
    (COMMON, "reranker_score rerank_score reranker_scores rerank_scores"),
    (COMMON, "metadata.reranker_score attributes.reranker_score"),
)
# A file of nothing but reranker scores may use vaguer names. A bare number is a row's "text".
RERANKER_IN_OWN_FILE = RERANKER + _role(
    (COMMON, "score"), ("Cohere", "relevance_score"), ("evaldrift", "text")
)

# A row of a table that has one of these is likely to be its header.
COLUMNS = QUERY | folded(
    RARE_QUERY, ID, TIME, LABEL, CLUSTER, RERANKER, RETRIEVED, RELEVANT, DOCUMENT, GRADE
)

# The words that fields are named with. None says anything about a person, so a name that is made
# of them may be published.
_FIELD_WORDS = """
account accuracy action actual address agent ai answer app application arg argument ask asked
assistant at attr attribute author baseline bias body bookmarked bot browser by call caller
candidate case category channel chat child choice chunk citation city class clean cleaned client
cluster code coherence col column comment completed completion config content context control conv
conversation corpus correctness cost count country created ctx current customer data dataset date
datetime day desc description detail dev device dialog dialogue doc document domain duration elapsed
email end ended endpoint enquiry entity entry env environment epoch error event exact example
exception expected experiment extra fail feedback field final finished first flag fluency form
format from function gen genai generated generation get gold golden grade ground groundedness group
guid hallucination has header helpfulness history hit host hour http human id ideal idx in include
index info ingested input inquiry inserted instruction intent ip is item job json key keyword kind
kwarg label lang langfuse langsmith language last latency latest length level limit line link llm
locale log logged match max mean message meta metadata method metric mime min mlflow model month ms
msg name nano new next non normalized note num number observation observed occurred of ok old op
openai openinference operation option order org organization orig origin original os output page
param parameter parent part pass passage path payload phone phrase platform post precision predicted
prediction present previous price prod product production project prompt properties property
provider proxy public q qs quality queries query question rank ranking rated rating raw reason
recall received record recorded reference region release relevance relevant reply req request rerank
reranker res resolved resource resp response result retrieval retrieved rewritten role root route
row run said sample say scope score search searched sec second sender sent sentence server service
session setting severity sheet similarity size source span speaker split staging start started state
status step stream string subject success summary system tag target task team temperature tenant
term test text thread threshold thumb ticket time timestamp title to token tool top topic total
toxicity trace traceloop transcript treatment truth ts turn txt type uid unix unnamed updated uri
url usage user utc utterance uuid val value var variable variant version visitor vote when workspace
year
"""
FIELD_WORDS = frozenset(_FIELD_WORDS.split())
