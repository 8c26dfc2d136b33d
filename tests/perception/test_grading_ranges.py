import numpy as np
from scipy import stats

from aftermap.perception.grading.model import Grading


def test_a_grade_with_no_label_is_not_ruled_out():
    grades, labelled = np.zeros(1040, dtype=int), np.array([40, 0, 0, 0])
    grading = Grading(grades, grades, grades, grades, np.array([[1040.0, 0, 0, 0]]), labelled)
    missed_share = stats.binomtest(0, 40, alternative="less").proportion_ci(0.99).high
    assert grading.range_of(3) == (0, np.ceil(1000 * missed_share))
