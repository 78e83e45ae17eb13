import pytest

from benchmarks.gate import alarm_share, blocked_share
from evaldrift.reranker import Level


def test_the_noise_aware_rule_passes_noise_and_catches_a_drop():
    sizes = [12] * 5
    assert blocked_share(sizes, 0, 200) <= 0.05
    assert blocked_share(sizes, 0.15, 100) >= 0.9
    assert blocked_share(sizes, 0, 50, noise_aware=False) > 0.5


@pytest.mark.parametrize("launch", [None, Level(0.7)])
def test_the_reranker_watch_catches_a_drop_and_is_quiet_on_steady_traffic(launch):
    assert alarm_share([0.7, 0.7, 0.62], 0.2, launch, 400) >= 0.95
    assert alarm_share([0.7, 0.7, 0.7], 0.2, launch, 400) <= 0.01
    assert alarm_share([0.7, 0.7, 0.7], 4.0, launch, 400) <= 0.01
    assert alarm_share([0.7, 0.7, -0.3], 4.0, launch, 400) >= 0.95
