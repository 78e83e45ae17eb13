"""The noise rules: how sure the gate must be before it acts on a noisy score.

Under `drop-rule: fixed`, any score past its limit fails. Under `noise-aware` it fails only if a
one-sided test also says that noise is an unlikely cause, and otherwise it warns. Retrieval
metrics are fixed by default, and judged and ready scores are noise-aware. A test's "level" is the
chance of a false alarm that it may take.

    What is tested      Test                          For true/false   Level
    ------------------  ----------------------------  ---------------  -----------------------
    The aggregate fell  Paired t                      Exact sign test  1 in 32
    A cluster fell      Moderated t (Smyth, 2004)     The same, or a   1% over all clusters
                                                      count of flips
    A cluster's floor   One-sample t                  Binomial mid-p   5% over all clusters
    The anchor rises    As for a fall                 Exact sign test  0.1%, and as much again
                                                                       over all clusters

The aggregate's floor has no test: it always fails. The levels of the first two rows are divided
equally among the noisy metrics, so gating more does not raise more false alarms. The anchor's test
takes the whole level, or a fall that is split over runs would pass where the same fall at once is
blocked. A baseline that differs from the anchor gets a quarter as much again.

Metrics that are gated beside the main ones by default, such as correctness, share a quarter as
much again, so that they take no power from the others.

A ranking is the same on every run, and almost any change moves it a little. So it is tested for a
fall of more than `max-drop`, where a noisy score is tested for any fall.

A few alike queries that break hardly move a cluster's mean. So a fall is beyond noise too if the
cluster has part of a slice (`slices.py`) that lost over half of its score.

One query that falls far widens a t test's interval, and could so excuse many small falls. A sign
test at a tenth of the level is therefore enough too.

A cluster of five says little about its own noise, so the moderated test borrows up to eight
degrees of freedom from the variance within all clusters. It departs from Smyth in fixing that
weight, where he estimates it. For true/false scores it borrows the rate at which scores flip in the
same way, since no sign test on eight queries can reach a cluster's level.

`compare` uses the aggregate's tests. With traffic weights, it takes its
degrees of freedom from Kish's effective sample size.

`statistics.py` does the arithmetic, and `rules.py` turns it into checks. benchmarks/gate.md has the
measured rates of false alarms.
"""

from collections.abc import Collection

from evaldrift.gate.score_meaning import ScoreMeaning

# The aggregate has the most power and gets the most: 1 in 32 is five true/false tests all breaking.
_AGGREGATE_DROP = 1 / 32
_CLUSTER_DROPS = 0.01
_CLUSTER_FLOORS = 0.05

BASELINE_BESIDE_ANCHOR = 1 / 4  # of the level
# An anchor that rose by luck would block every later run, so it takes strong evidence to move it.
LUCKY_RISE = 0.001
# Under the fixed rule nothing is tested, and the report shows an ordinary 95% interval.
DISPLAY_ONLY = 0.025
# The chance that a slice is shown where queries fell at random.
SLICE_SHOWN = 0.05
# The chance that a slice makes a fall count as beyond noise. Rankings have no reruns that differ.
BROKEN_SLICE = 0.005
BROKEN_SLICE_WITHOUT_NOISE = 0.025
_ADDED_METRICS = 1 / 4  # of the level, on top of it
# The chance that `compare` names a system that is no better than another.
WRONG_WINNER = 0.025
# The chance that a diagnosis blames a layer that is just at its limit.
WRONG_BLAME = 0.05


def aggregate_drop_level(share: float) -> float:
    return _AGGREGATE_DROP * share


def cluster_drop_level(clusters: int, share: float) -> float:
    return _CLUSTER_DROPS / max(clusters, 1) * share


def share_of_level(meaning: ScoreMeaning, gated: Collection[ScoreMeaning]) -> float:
    """Return the part of a level that one metric's test may take."""
    main = sum(each.noise_aware and not each.is_added for each in gated)
    added = sum(each.noise_aware and each.is_added for each in gated)
    if not meaning.is_added:
        return 1 / max(main, 1)
    return (_ADDED_METRICS if main else 1) / max(added, 1)


def cluster_floor_level(clusters: int) -> float:
    return _CLUSTER_FLOORS / clusters
