import numpy as np
import pytest
from scipy import stats

from aftermap.benchmarks.intervals import Interval, difference_interval, mean_interval
from aftermap.core.errors import InputError

VALUES = np.random.default_rng(1).random(60).tolist()


def test_agrees_with_scipy_and_is_seeded():
    expected = stats.bootstrap([VALUES], np.mean, method="percentile", rng=3).confidence_interval
    found = mean_interval(VALUES)
    assert (found.estimate, found.low, found.high) == pytest.approx((np.mean(VALUES), *expected), abs=0.004)
    assert found == mean_interval(VALUES) != mean_interval(VALUES, seed=1)


def test_copies_within_a_group_add_no_certainty():
    alone, copied = mean_interval(VALUES), mean_interval(VALUES * 4, groups=[*range(60)] * 4)
    assert (copied.low, copied.high) == pytest.approx((alone.low, alone.high))


def test_strata_weigh_the_same_and_keep_their_size():
    assert mean_interval([1] * 8 + [0] * 2, strata="aaaaaaaabb") == Interval(0.5, 0.5, 0.5)


def test_pairing_removes_what_runs_share():
    found = difference_interval([value + 0.01 for value in VALUES], VALUES)
    assert (found.low, found.high) == pytest.approx((0.01, 0.01))


def test_one_group_has_no_interval():
    assert mean_interval([0, 1], groups="aa") == Interval(0.5, None, None)
    assert mean_interval([0, 1, 1], strata="aab") == Interval(0.75, 0.5, 1)


def test_unusable_values_are_refused():
    for values, options in [([], {}), ([float("nan")], {}), ([1], {"groups": "ab"}), ([1], {"level": 95})]:
        with pytest.raises(InputError):
            mean_interval(values, **options)
    with pytest.raises(InputError, match="same questions"):
        difference_interval([1], [])
