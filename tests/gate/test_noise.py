import numpy as np
import pytest

from benchmarks.gate import alarm_share
from benchmarks.noise import cluster_drop, flaky_judge, slide
from evaldrift.reranker import Level


def test_a_flaky_judge_rarely_blocks_an_unchanged_system_however_long_the_state_runs():
    assert np.mean([flaky_judge(seed, 30) for seed in range(15)]) <= 0.05


def test_a_slide_and_a_drop_in_one_cluster_are_caught():
    assert all(map(slide, range(20)))
    assert np.mean([cluster_drop(seed, 0.15) for seed in range(60)]) >= 0.95
    assert np.mean([cluster_drop(seed, 0) for seed in range(200)]) <= 0.06


@pytest.mark.parametrize("launch", [None, Level(0.7)])
def test_the_reranker_watch_catches_a_drop_and_is_quiet_on_steady_traffic(launch):
    assert alarm_share([0.7, 0.7, 0.62], 0.2, launch, 400) >= 0.95
    assert alarm_share([0.7, 0.7, 0.7], 0.2, launch, 400) <= 0.01
    assert alarm_share([0.7, 0.7, 0.7], 4.0, launch, 400) <= 0.01
    assert alarm_share([0.7, 0.7, -0.3], 4.0, launch, 400) >= 0.95
