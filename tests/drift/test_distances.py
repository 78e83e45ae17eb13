import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine
from scipy.stats import wasserstein_distance

from evaldrift.drift.checks import DriftOptions, check_distances
from evaldrift.drift.distances import centroid_distance, length_distance, mix_distance
from evaldrift.text.words import STOPWORDS, jaccard, measure_words, word_count, words_of

COUNTS = st.lists(st.integers(1, 300), min_size=1, max_size=40)


def rng(seed=0):
    return np.random.default_rng(seed)


@given(st.text("aBcD' -_1\n", max_size=60), st.booleans())
def test_english_words_follow_the_classic_rule(text, among_other_scripts):
    text += " With THEIR thing"
    expected = {word for word in re.findall("[a-z']+", text.lower()) if len(word) >= 4} - STOPWORDS
    assert words_of(text + " €" * among_other_scripts) == expected


def test_other_scripts_have_words_too():
    assert words_of("Größe où счёт 押金是 환불") == {
        "größe",
        "счёт",
        "押金",
        "金是",
        "환불",
    }
    assert (word_count("押金是五十元 ok"), word_count("où est la gare ?")) == (4, 5)


def test_jaccard_is_zero_when_a_side_has_no_words():
    assert jaccard(set(), set()) == jaccard({"word"}, set()) == 0


def test_the_reading_without_drift_ignores_which_side_a_query_is_on():
    found = measure_words(["refund order"] * 50, ["export order"] * 50, rng())
    assert (found.jaccard, found.without_drift) == (pytest.approx(1 / 3), 1)


@given(COUNTS, COUNTS)
def test_length_distance_is_wasserstein_s(evals, prod):
    assert length_distance(evals, prod, rng()).statistic == pytest.approx(
        wasserstein_distance(evals, prod)
    )


def test_centroid_distance_is_the_cosine_distance_of_the_means():
    evals, prod = rng().normal(0.3, 1, (2, 20, 8))
    found = centroid_distance(evals, prod, rng())
    assert found.statistic == pytest.approx(cosine(evals.mean(0), prod.mean(0)))


def test_a_centroid_distance_fails_only_beyond_noise():
    evals, prod = rng().normal(0.15, 1, (2, 30, 384))
    checks = [
        check_distances({"centroid": centroid_distance(evals, x, rng())}, DriftOptions())[0]
        for x in (prod, -prod)
    ]
    assert [(check.value > 0.3, check.status) for check in checks] == [
        (True, "warn"),
        (True, "fail"),
    ]


def test_mix_distance_is_total_variation():
    found = mix_distance(["a"] * 60 + ["b"] * 40, ["a"] * 30 + ["c"] * 70, rng())
    assert (found.statistic, found.pvalue < 0.01) == (pytest.approx(0.7), True)


def test_noise_alone_is_rarely_significant():
    def pvalue(seed):
        lengths = rng(seed).lognormal(4, 1.5, 60).astype(int).tolist()
        return length_distance(lengths[:30], lengths[30:], rng(seed)).pvalue

    assert sum(pvalue(seed) < 0.01 for seed in range(150)) <= 4
