from evaldrift.text.prepare import prepare

QUESTIONS = [
    f"how do I {verb} my {noun}?"
    for verb in ("find", "renew", "cancel", "share")
    for noun in ("pass", "card", "plan", "helmet", "lock")
]
RULES = " ".join(f"Rule {a}{b} says to be kind to riders." for a in "abcdefgh" for b in "ijklmnop")


def test_ordinary_text_is_unchanged():
    texts = [*QUESTIONS, "  odd   spacing\n", "今天会下雨吗？", ""]
    assert prepare(texts, texts[:2]) == [texts, texts[:2]]


def test_queries_that_differ_in_a_number_or_id_become_equal():
    numbers = ["7", "10,000.50", "2024-03-01", "A1B2C3", "550e8400-e29b-41d4-a716-446655440000"]
    assert set(prepare([f"where is order {n}?" for n in numbers])[0]) == {"where is order 1?"}


def test_a_template_on_one_side_is_removed():
    wrapped = [f"You are the bike shop's assistant. Answer briefly. User: {q}" for q in QUESTIONS]
    assert prepare(QUESTIONS, wrapped) == [QUESTIONS, QUESTIONS]


def test_a_long_prefix_in_a_few_queries_is_removed():
    questions = ["Where is my bike?", "Can I pay in cash?", "Is there a night fee?"]
    (texts,) = prepare([*QUESTIONS, *(f"{RULES}\n\n{q}" for q in questions)])
    assert texts[-3:] == questions


def test_text_around_the_question_is_removed_on_both_ends():
    questions = ["Where is my bike?", "Can I pay in cash?", "Is there a night fee today"]
    assert prepare([f"{RULES} {q} {RULES.upper()}" for q in questions]) == [questions]


def test_a_prompt_past_the_models_limit_starts_with_its_question():
    ((text,),) = prepare([f"{RULES} Where is my bike?"])
    assert text.startswith("Where is my bike?")
    assert len(text.split()) < 100


def test_a_prefix_without_spaces_is_removed():
    prefix = "你是一家自行车租赁公司的客服助手，请用简短而礼貌的语言回答下面的问题："
    questions = ["押金是多少", "车坏了怎么办", "可以夜间还车吗"]
    assert prepare([prefix + question for question in questions]) == [questions]


def test_a_query_that_is_all_template_is_kept():
    (texts,) = prepare([RULES, *(f"{RULES} {word}" for word in ("why", "when", "where"))])
    assert texts[0]
    assert len(set(texts)) == 4


def test_a_prefix_without_a_full_stop_leaves_the_questions_whole():
    questions = [f"{start} {q}" for start in ("so", "and", "but") for q in QUESTIONS]
    assert prepare([f"{RULES.replace('.', '')} {q}" for q in questions]) == [questions]


def test_a_sentence_that_only_one_topic_shares_is_kept():
    topics = ("get a refund for", "export the history of", "change the address on")
    texts = [f"I would like to {topic} my last order. {q}" for topic in topics for q in QUESTIONS]
    assert prepare(texts) == [texts]
