"""From a few labels to a grade for every building.

A Gaussian process scores each step of the scale: at least minor, at least major, destroyed. A logistic curve, fitted to
the scores that the labelled buildings get when each is left out, turns scores into chances; the curve's own uncertainty
gives the range of the totals. Grades are codes from 0 to 3, and -1 is no label.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from aftermap.core.arrays import Floats, Ints
from aftermap.core.errors import NotApplicableError
from aftermap.perception.grading.likeness import Likeness

STEPS = np.arange(1, 4)
SEVERE = 2
LEAST_LABELS, _LEAST_OF_ONE_GRADE = 8, 20
# Each kind of likeness gets one of these weights, and the labels say which mixtures to believe.
_WEIGHTS, _NOISES = (0.25, 1.0), (0.1, 0.3)
_MOST_FOR_MIXING = 150
_AT_ONCE = 2048
# The curve is expit(level + slope * (score - 1/2)). A slope of 6 is about what a score that is a chance would have.
_LEVELS, _SLOPES = np.meshgrid(np.linspace(-6, 6, 49), np.geomspace(1.5, 30, 21))
_PRIOR = -0.5 * (_LEVELS / 1.5) ** 2 - 0.5 * (np.log(_SLOPES / 7) / 0.5) ** 2
_DRAWS = 400
# Many small chances add up to a building, but are no reason to mark any one; and the reverse.
_CUTS = (0.2, 0.8)
RANGE_LEVEL = 0.9
# Neighbouring grades are confused more than the curves allow: on xBD their middle 90 % held four totals in five.
_WIDER_TAIL = 0.01
# In log odds: labelled buildings are not a random sample, and no curve fits exactly.
_UNFORESEEN = 0.3


@dataclass(frozen=True, eq=False)
class Model:
    """`scores` is (building, step); a labelled building's come from a fit without it. `curves` is (step, draw, 2)."""

    labels: Ints
    scores: Floats
    curves: Floats


@dataclass(frozen=True, eq=False)
class Grading:
    # The label where there is one.
    grades: Ints
    # The estimated chance that the grade is right; 1 for a label.
    confidence: Floats
    # What the model would have said of each building, had it no label.
    held_out: Ints
    # (building, step): the chance of at least that grade.
    chances: Floats
    # (draw, grade): plausible totals.
    totals: Floats
    # How many labels have each grade.
    labelled: Ints

    def range_of(self, *grades: int) -> tuple[int, int]:
        """For the number of buildings with any of these grades. It always holds the number graded so."""
        tail = (1 - RANGE_LEVEL) / 2 if set(grades) == set(range(SEVERE, 4)) else _WIDER_TAIL
        low, high = np.quantile(self.totals[:, list(grades)].sum(axis=1), [tail, 1 - tail])
        count = int(np.isin(self.grades, grades).sum())
        if (labelled := int(self.labelled[list(grades)].sum())) < 2:
            # A grade that hardly any label has may be all but absent, whatever the curves say.
            low = labelled
        if not labelled:
            # Nor is it ruled out: a share this large could escape so many labels.
            seen = int(self.labelled.sum())
            high = max(high, (len(self.grades) - seen) * (1 - tail ** (1 / seen)))
        return min(int(np.floor(low)), count), max(int(np.ceil(high)), count)


def fit(likeness: Likeness, labels: Ints) -> Model:
    known = np.flatnonzero(labels >= 0)
    if len(known) < min(LEAST_LABELS, len(labels)):
        raise NotApplicableError(f"Grading needs at least {LEAST_LABELS} labels, and has {len(known)}.")
    if len(set(labels[known])) < 2 and len(known) < min(_LEAST_OF_ONE_GRADE, len(labels)):
        raise NotApplicableError(f"All {len(known)} labels have one grade, so there is nothing to tell apart.")
    targets = (labels[known, None] >= STEPS).astype(float)
    usual = targets.mean(axis=0)
    kernels = likeness.kernels(known, known)
    weights, noise = _mixture(kernels, targets - usual)
    inverse = np.linalg.inv(_covariance(kernels, weights, noise))
    pull = inverse @ (targets - 0.5)
    chunks = np.array_split(np.arange(len(labels)), -(-len(labels) // _AT_ONCE))
    scores = 0.5 + np.concatenate([(np.tensordot(weights, likeness.kernels(x, known), 1) + 1) @ pull for x in chunks])
    # Leaving one out has a closed form (Rasmussen and Williams 2006, section 5.4.2).
    scores[known] = targets - pull / np.diag(inverse)[:, None]
    curves = np.stack([_curves(scores[known, step], targets[:, step]) for step in range(len(STEPS))])
    return Model(labels, scores, curves)


def grade(model: Model) -> Grading:
    """As many buildings get each grade as are expected to have it, so that counting the map is not biased against
    rare grades, as taking each building's likeliest grade would be. Only grades among the labels are given."""
    labels, rng = model.labels, np.random.default_rng(0)
    free = labels < 0
    chances, totals = np.zeros(model.scores.shape), np.zeros((_DRAWS, 4))
    for draw in range(_DRAWS):
        level, slope = model.curves[:, draw].T
        drawn = _ordered(special.expit(level + slope * (model.scores - 0.5)))
        chances += drawn / _DRAWS
        totals[draw] = np.bincount((rng.random((free.sum(), 1)) < drawn[free]).sum(axis=1), minlength=4)
    labelled = np.bincount(labels[~free], minlength=4)
    given, pool = np.unique(labels[~free]), free if free.any() else ~free
    held_out = np.full(len(labels), given[0])
    for code in given[1:]:
        chance = chances[:, code - 1]
        expected = round(chance[pool].sum())
        cut = np.sort(chance[pool])[-expected] if expected else np.inf
        held_out[chance >= np.clip(cut, *_CUTS)] = code
    each = -np.diff(chances, axis=1, prepend=1, append=0)
    confidence = np.where(free, each[np.arange(len(labels)), held_out], 1.0)
    return Grading(np.where(free, held_out, labels), confidence, held_out, chances, totals + labelled, labelled)


def _ordered(chances: Floats) -> Floats:
    """No step is likelier than the one below. The severe step matters most, so the others give way to it."""
    minor, severe, destroyed = chances.T
    return np.column_stack([np.maximum(minor, severe), severe, np.minimum(destroyed, severe)])


def _covariance(kernels: Floats, weights: Floats, noise: float) -> Floats:
    return np.tensordot(weights, kernels, 1) + 1 + noise * np.eye(kernels.shape[1])


def _mixture(kernels: Floats, targets: Floats) -> tuple[Floats, float]:
    """The weights and the noise, averaged by how well each choice explains the labels."""
    some = slice(None, None, -(-len(targets) // _MOST_FOR_MIXING))
    kernels, targets = kernels[:, some, some], targets[some]
    choices = np.array(list(product(*[_WEIGHTS] * len(kernels), _NOISES)))
    choices[:, :-1] /= choices[:, :-1].sum(axis=1, keepdims=True)
    evidence = []
    for choice in choices:
        covariance = _covariance(kernels, choice[:-1], choice[-1])
        misfit = (targets * np.linalg.solve(covariance, targets)).sum() + 1e-9
        evidence.append(-0.5 * (len(targets) * np.log(misfit) + np.linalg.slogdet(covariance)[1]))
    mean = special.softmax(evidence) @ choices
    return mean[:-1], float(mean[-1])


def _curves(scores: Floats, reached: Floats) -> Floats:
    odds = _LEVELS[..., None] + _SLOPES[..., None] * (scores - 0.5)
    belief = special.softmax(_PRIOR + special.log_expit(odds * (2 * reached - 1)).sum(axis=2)).ravel()
    rng = np.random.default_rng(0)
    drawn = rng.choice(belief.size, _DRAWS, p=belief)
    return np.column_stack([_LEVELS.ravel()[drawn] + rng.normal(0, _UNFORESEEN, _DRAWS), _SLOPES.ravel()[drawn]])
