from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evaldrift.drift.memory import most_means
from evaldrift.drift.query_means import find_groups
from evaldrift.drift.remembering import Remembering, queries_in
from evaldrift.drift.sides import Side
from tests.synthetic import queries, rng


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), max_size=60))
def test_every_group_has_ten_wordings_from_five_users_and_no_query_is_in_two(rows):
    wordings, users = [row[0] for row in rows], [row[1] for row in rows]
    groups = find_groups(queries(range(6), 10, 0)[: len(rows)], wordings, users)
    for group in groups:
        assert len({wordings[row] for row in group}) == len(group) == 10
        assert len({users[row] for row in group}) >= 5
    assert max(Counter(row for group in groups for row in group).values(), default=1) == 1


def test_a_group_holds_alike_queries():
    groups = find_groups(queries(range(3), 10, 0), range(30), [None] * 30)
    assert sorted(sorted(set(group // 10)) for group in groups) == [[0], [1], [2]]


def test_a_kept_mean_is_made_from_masked_text(encoder):
    subjects = ["bike", "lock", "dock", "pass", "card", "seat", "watch", "chain", "brake", "bell"]

    def mean_with(address):
        texts = [f"write to {address} about my {subject}" for subject in subjects]
        side = Side(range(10), 10, texts, vectors=encoder.encode(texts))
        remembering = Remembering(side.vectors, texts, encoder)
        [group] = remembering.groups_of(queries_in(side, np.arange(10), rng()), np.zeros(384))
        return group.mean

    assert np.allclose(mean_with("ada@example.com"), mean_with("grace@navy.example"), atol=1e-6)


def test_the_means_of_any_model_fit_in_the_state():
    assert all(most_means(width) * (width * 4 / 3 + 100) < 400_000 for width in (96, 384, 4096))
