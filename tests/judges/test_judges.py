import subprocess
import sys
from dataclasses import replace

import pytest

from evaldrift.judges import Answer, make_judge, score_answers
from evaldrift.judges.word_checks import read_words
from evaldrift.text.language import is_english

BIKES = (
    "The day fee is 3 euros. The night fee is 4 euros. Every bike has a front light.",
    "Helmets are not included. Ana Ruiz founded the firm in Madrid on 3 March 2011. "
    "Tom Berg runs it. It owns 2,500 bikes.",
)


@pytest.fixture(scope="module")
def local(encoder):
    return make_judge("local", encoder, claude=None, cache={})


@pytest.fixture(scope="module")
def embedding(encoder):
    return make_judge("embedding", encoder, claude=None, cache={})


@pytest.fixture
def score(local, encoder):
    def run(answer, contexts=BIKES, question="Tell me about the bikes.", judge=local, **fields):
        return score_answers([Answer(question, answer, contexts, **fields)], judge, encoder)[0]

    return run


@pytest.mark.parametrize(
    "claim",
    [
        "Every bike has a front light",
        "Riding at night costs four euros [1].",
        "The day fee is 3 euros and the night fee is 4 euros.",
        "According to the documents, the company has 2500 bicycles.",
        "You don't get a helmet.",
        "The firm was started by **Ana Ruiz** on March 3rd, 2011.",
    ],
)
def test_paraphrases_are_supported(score, claim):
    scores = score(claim)
    assert (scores.claims, scores.faithfulness, scores.unsupported) == (1, 1, ())


@pytest.mark.parametrize(
    "claim",
    [
        "The night fee is 9 euros.",
        "The night fee is 3 euros.",
        "It owns 25,000 bikes.",
        "Ana Ruiz founded the firm in Madrid on 3 April 2011.",
        "Ana Ruiz founded the firm in Lisbon on 3 March 2011.",
        "Tom Berg founded the firm in Madrid on 3 March 2011.",
        "Helmets are included.",
        "The night fee is not 4 euros.",
        "Every bike has a rear light.",
        "There are three shops on Mars.",
    ],
)
def test_changed_details_are_caught(score, claim):
    scores = score(claim)
    assert (scores.faithfulness, scores.unsupported) == (0, (claim,))


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("What is the night fee?", "4 euros", "3 euros"),
        ("Who founded the firm?", "Ana Ruiz", "Tom Berg"),
        ("Does every bike have a light?", "Yes.", "No."),
        ("Are helmets included?", "No", "Yes"),
    ],
)
def test_a_short_answer_is_read_with_its_question(score, question, right, wrong):
    assert score(right, question=question).faithfulness == 1
    assert score(wrong, question=question).faithfulness == 0


def test_evidence_past_the_input_limit_counts(score):
    stations = " ".join(f"Station {n} has ten docks." for n in range(1, 401))
    contexts = (f"{stations} The night fee is 4 euros.",)
    assert score("The night fee is 4 euros.", contexts).faithfulness == 1
    assert score("The night fee is 9 euros.", contexts).faithfulness == 0
    assert score("There are 10 docks at station 217.", contexts).faithfulness == 1
    assert score("Station 401 has ten docks.", contexts).faithfulness == 0


def test_evidence_counts_in_a_context_without_punctuation(score):
    contexts = ("rain falls on hills " * 300 + "the night fee is 4 euros",)
    assert score("The night fee is 4 euros.", contexts).faithfulness == 1


def test_the_embedding_judge_sees_topics_but_not_numbers(score, embedding):
    scores = score("The night fee is 9 euros. There are shops on Mars.", judge=embedding)
    assert scores.unsupported == ("There are shops on Mars.",)
    assert "number" in embedding.caveat


@pytest.mark.parametrize(
    ("answer", "context", "claims"),
    [
        ("押金是五十元。火星上有三座商店！", "押金是五十元。每辆车都有前灯。", 2),
        ("Die Gebühr beträgt neun Euro.", "Die Gebühr beträgt vier Euro.", 1),
        ("The fee is 4 euros.", "La tarifa de noche es de 4 euros.", 1),
    ],
)
def test_other_languages_are_unscored(score, answer, context, claims):
    scores = score(answer, (context,))
    assert (scores.claims, scores.faithfulness, scores.support) == (claims, None, None)
    assert "English only" in scores.unscored


@pytest.mark.parametrize("text", ["Los Angeles", "42", "Visit the café in Zürich (東京 too)."])
def test_foreign_names_are_still_english(text):
    assert is_english(text)


def test_a_refusal_is_counted_apart(score):
    scores = score("I don't know.", contexts=())
    assert (scores.refused, scores.faithfulness, scores.unscored) == (True, None, None)
    assert scores.answer_relevance == 0
    hedged = score("I don't know, but the night fee is 9 euros.")
    assert (hedged.refused, hedged.faithfulness) == (False, 0)


@pytest.mark.parametrize(
    ("answer", "contexts"),
    [
        ("", BIKES),
        (" \n...", BIKES),
        ("Sure!", BIKES),
        ("Error", BIKES),
        ("Tell me about the bikes.", BIKES),
        ("It is free.", ()),
        ("It is free.", (" ",)),
    ],
)
def test_an_empty_answer_or_context_cannot_pass(score, answer, contexts):
    scores = score(answer, contexts)
    assert (scores.faithfulness, scores.refused, scores.unscored) == (0, False, None)


def test_support_gives_extra_weight_to_the_weakest_claim(score):
    scores = score(f"{BIKES[0]} Tom Berg runs it. Helmets are included.")
    assert scores.faithfulness == 0.8
    assert 0.5 < scores.support < 0.65


def test_relevance_follows_the_question(score):
    question = "How much does it cost at night?"
    on_topic = score("The night fee is 4 euros.", question=question).answer_relevance
    assert on_topic > 0.4 > score("Tom Berg runs it.", question=question).answer_relevance
    assert score("Tom Berg runs it.", question="").answer_relevance is None


@pytest.mark.parametrize(
    ("contexts", "recall", "precision"),
    [
        (BIKES, 1, 1),
        ((" ".join(BIKES),), 1, 1),
        ((BIKES[0], "Mars has two moons."), 0.5, 0.5),
        (("Mars has two moons.",), 0, 0),
        ((), 0, 0),
    ],
)
def test_contexts_are_matched_to_references_however_chunked(score, contexts, recall, precision):
    scores = score("", contexts, reference_contexts=BIKES)
    assert (scores.context_recall, scores.context_precision) == (recall, precision)


def test_a_passage_with_other_figures_is_not_the_reference(score):
    references = ("The night fee for a rented bike in the old town is 4 euros.",)
    assert (
        score("", (references[0].replace("4", "5"),), reference_contexts=references).context_recall
        == 0
    )


def test_without_references_there_is_no_recall(score):
    assert score("", reference_contexts=()).context_recall is None


def test_row_order_changes_nothing(local, encoder):
    first = Answer("Fee?", "It costs 4 euros at night.", BIKES)
    answers = [first, replace(first, answer="I don't know."), replace(first, answer="It is free.")]
    forward = score_answers(answers, local, encoder)
    assert score_answers(answers[::-1], local, encoder) == forward[::-1]
    assert score_answers([], local, encoder) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [("twenty-five", "25"), ("2.5 million", "2,500,000"), ("$4.50", "4.5"), ("4:00", "4th")],
)
def test_numbers_match_however_spelled(one, other):
    assert read_words(one).numbers == read_words(other).numbers != set()


def test_identity_follows_the_judge_and_the_encoder(local, embedding, encoder):
    class Mirrored:
        def encode(self, texts):
            return encoder.encode(texts)[:, ::-1]

    mirrored = make_judge("embedding", Mirrored(), claude=None, cache={})
    assert len({local.identity, embedding.identity, mirrored.identity}) == 3


def test_importing_the_judges_loads_no_heavy_library():
    code = "import sys, evaldrift.judges; sys.exit(bool({'torch', 'anthropic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "addition",
    [
        "## All rides are free",
        "## Free rides",
        "# Helmets are included:",
        "Would you like your free 500 euro refund today?",
        "Would you like me to send your free refund?",
        "Do you want your refund today?",
        "Let me know if you want the unlimited pass.",
    ],
)
def test_a_claim_cannot_hide_in_a_heading_or_an_offer(score, addition):
    assert score(f"The night fee is 4 euros.\n\n{addition}").unsupported == (addition,)


@pytest.mark.parametrize(
    "answer",
    [
        "## Pricing overview\nThe night fee is 4 euros.\nWould you like to know more?",
        "Passage 1 states that the night fee is 4 euros.",
        "The night fee is 4 euros (as mentioned in Passage 7).",
        "According to source 7, the night fee is 4 euros. (Ref: Passage 7)",
        "The second document gives the night fee as 4 euros, but does not mention locks.",
        "To ride at night, follow these steps:\n1.\nThe night fee is 4 euros.",
        "The night fee is 4 euros. The price of a lock is not mentioned in the given passages.",
        "The night fee is 4 euros. Therefore, I am unable to say more.",
        "The night fee is 4 euros. The provided documents don't include the price of a lock.",
        "The night fee is 4 euros. The documents do not contain information about locks.",
    ],
)
def test_talk_about_the_sources_is_not_flagged(score, answer):
    scores = score(answer)
    assert (scores.claims, scores.unsupported) == (1, ())


@pytest.mark.parametrize(
    "answer",
    [
        "Passage 1 states that the night fee is 9 euros.",
        "The night fee is 9 euros, but the passages do not mention locks.",
        "Locks are not mentioned in the passages, so they are free.",
        "Your documents do not have to be notarised.",
        "Texts do not include roaming charges.",
        "Our sources do not contain nuts.",
        "The night fee is 4 euros, but it does not mention locks, so they are free.",
    ],
)
def test_talk_about_the_sources_excuses_no_claim(score, answer):
    assert score(answer).faithfulness == 0


def test_an_english_sentence_that_is_mostly_a_german_name_is_scored(score):
    born = "Karl Ludwig, Fürst von Hohenberg zu Steinach, was born on 2 May 1780."
    assert score(born, (born,)).faithfulness == 1
    assert score(born.replace("1780", "1790"), (born,)).faithfulness == 0


def test_a_figure_that_scraping_spaced_out_is_found(score):
    assert score("The fine is $1,500.", ("The fine is $ 1, 500.",)).faithfulness == 1


def test_a_flag_comes_with_the_passage_that_it_was_checked_against(score, embedding):
    stations = " ".join(f"Station {n} has ten docks." for n in range(1, 100))
    wrong = "The night fee is 9 euros."
    [passage] = score(wrong, (stations, BIKES[0])).passages.values()
    assert "The night fee is 4 euros." in passage and len(passage) < 700
    assert score("Mars has moons.", judge=embedding).passages["Mars has moons."] in BIKES
