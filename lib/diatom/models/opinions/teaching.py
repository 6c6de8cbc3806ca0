"""Correcting a tagger with labelled sentences, and scoring it on them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from diatom.corpus.arrays import macro_f1
from diatom.models.opinions.features import Features
from diatom.models.opinions.training import log_ratio
from diatom.models.opinions.weights import NEVER, Weights, chances, decide

FOLDS = 5
_OPINIONS = ("Positive", "Negative")
#: For each question, the labels that answer yes and those that answer no.
_ANSWERS = (
    (("Plot",), (*_OPINIONS, "None")),
    (_OPINIONS, ("None",)),
    (("Positive",), ("Negative",)),
)
# The prior's width for the factor on the old weights and for the encoder's; it is 1 for the rest.
_RESCALE, _DENSE = 0.2, 2.0
_ENOUGH = 3000  # sentences


@dataclass(frozen=True, eq=False)
class Labelled:
    """Sentences as features and as the encoder's vectors (no columns without one), with the odds
    that the untaught tagger gives them, and their labels."""

    found: Features
    vectors: np.ndarray
    odds: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class Correction:
    """The taught odds are the untaught ones times `kept`, plus those of `weights`."""

    weights: Weights
    kept: list[float]

    def odds(self, untaught: np.ndarray, found: Features, vectors: np.ndarray) -> np.ndarray:
        return untaught * self.kept + self.weights.odds(found, vectors)


def teach(given: Labelled, rows: np.ndarray) -> Correction:
    """What the sentences at `rows` correct.

    Each question gets a logistic regression that is pulled towards changing nothing, so a few
    labels do no harm. A question stays as it was unless the labels give both of its answers.
    """
    found, vectors, kept, bias = given.found, given.vectors, np.ones(3), np.zeros(3)
    table, dense = np.zeros((len(found.keys), 3), np.float32), np.zeros((vectors.shape[1], 3))
    for question, (yes, no) in enumerate(_ANSWERS):
        asked = rows[np.isin(given.labels[rows], yes + no)]
        truth = np.isin(given.labels[asked], yes)
        if truth.any() and given.odds[:, question].max() < NEVER / 2:  # it could not be learnt
            kept[question], bias[question] = 0, -NEVER * truth.all()
        if truth.all() or not truth.any():
            continue
        damped, old = found.damped[asked], kept[question] * given.odds[asked, question]
        counted, held_out = _counted(found.matrix[asked], damped, truth)
        few = np.column_stack(
            [_RESCALE * old, np.ones(len(old)), held_out, _DENSE * vectors[asked]]
        )
        fit = _regress(sparse.hstack([sparse.csr_array(few), damped], format="csr"), truth, old)
        kept[question] *= 1 + _RESCALE * fit[0]
        bias[question] = fit[1]
        dense[:, question] = _DENSE * fit[3 : few.shape[1]]
        table[:, question] = fit[2] * counted + fit[few.shape[1] :]
    return Correction(Weights(found.keys, table, np.zeros(3), dense, bias), kept.tolist())


def cross_validate(given: Labelled, groups: np.ndarray) -> dict[str, float]:
    """Scores on sentences held out from teaching, and the same untaught, as untaught_NAME.

    Sentences with the same number in `groups` are held out together.
    """
    fold = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    odds = np.zeros_like(given.odds)
    for held in range(FOLDS):
        correction = teach(given, np.flatnonzero(fold != held))
        odds[fold == held] = correction.odds(given.odds, given.found, given.vectors)[fold == held]
    after, before = (tag_scores(given.labels, decide(chances(o))[0]) for o in (odds, given.odds))
    return after | {f"untaught_{name}": score for name, score in before.items()}


def tag_scores(truth: np.ndarray, tags: np.ndarray) -> dict[str, float]:
    """Macro F1 over the labels in `truth`, accuracy, and accuracy at opinion or not."""
    return {
        "macro_f1": macro_f1(truth, tags),
        "accuracy": float(np.mean(truth == tags)),
        "opinion_accuracy": float(np.mean(np.isin(truth, _OPINIONS) == np.isin(tags, _OPINIONS))),
    }


def _counted(
    matrix: sparse.csr_array, damped: sparse.csr_array, truth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Naive Bayes weights, and each sentence's score by the weights that the others give."""
    counts = matrix.T @ np.column_stack([truth, ~truth]).astype(float)

    def without(own: tuple[int, int]) -> np.ndarray:
        return log_ratio((counts - own).clip(min=0), counts.sum(axis=0), 0.2)

    # Counts from few sentences are mostly noise, and so is any weight that is fitted for them.
    trust = len(truth) / (len(truth) + _ENOUGH)
    held_out = np.where(truth, damped @ without((1, 0)), damped @ without((0, 1)))
    return trust * without((0, 0)), trust * held_out


def _regress(inputs: sparse.csr_array, truth: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Logistic regression with a unit normal prior, and an offset, which scikit-learn lacks."""
    from scipy import optimize

    # The few dense columns would otherwise take hundreds of steps to settle.
    step = (1 + inputs.power(2).sum(axis=0) / 10) ** -0.5

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        fit = point * step
        odds = inputs @ fit + offset
        value = np.sum(np.logaddexp(0, odds) - truth * odds) + fit @ fit / 2
        return value, (inputs.T @ (expit(odds) - truth) + fit) * step

    options = {"maxiter": 60, "maxcor": 5, "ftol": 1e-6}
    return step * optimize.minimize(loss, 0 * step, jac=True, method="L-BFGS-B", options=options).x
