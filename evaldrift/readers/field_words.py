"""Words that fields are named with. None of them says anything about a person."""

_WORDS = """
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
provider public q qs quality queries query question rank ranking rated rating raw reason recall
received record recorded reference region release relevance relevant reply req request rerank
reranker res resource resp response result retrieval retrieved rewritten role root route row run
said sample say scope score search searched sec second sender sent sentence service session setting
severity sheet similarity size source span speaker split staging start started state status step
stream string subject success summary system tag target task team temperature tenant term test text
thread threshold thumb ticket time timestamp title to token tool top topic total toxicity trace
traceloop transcript treatment truth ts turn txt type uid unix unnamed updated uri url usage user
utc utterance uuid val value var variable variant version visitor vote when workspace year
"""
FIELD_WORDS = frozenset(_WORDS.split())
