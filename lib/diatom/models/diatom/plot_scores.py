"""Whether each word belongs to plot or to opinion, judged from training reviews and the plots."""

from statistics import NormalDist

import numpy as np
from scipy import sparse

from diatom.corpus import Corpus
from diatom.corpus.arrays import inverse_document_frequency, membership, z_scores
from diatom.corpus.language import package_folder
from diatom.models.diatom.start import Words

_NEIGHBOURS = 4  # on each side of a token
_ROUNDS = 4  # of spreading to the neighbours
_TRUST = 0.25  # the weight of a word's own clues against its neighbours'
# Each clue's weight in the first guess, chosen on dev. A word's clustering by item has weight 1.
_REPEATS, _CAPITALS, _LABELS, _PLOTS = 0.3, 0.3, 0.5, 3
_REPEAT_GROWTH = 0.45  # any word's repeats grow as about this power of the reviews that hold it
# Reviews added to a word's own, so that a rare word shows no clue by chance.
_REPEAT_PRIOR, _LABEL_PRIOR = 10, 20
_CAP = 2  # standard deviations, so that no one clue decides
_DIVIDE_STEPS = 10  # of two-means on a line, which settles within a few
_PRAISE = 1.5  # of the lexicon's 4, where "recommend" stands
# A word's tie to sentiment is in standard deviations of the label within items.
_CHANCE_TIE = 1.5  # standard errors of it are put down to chance
_JUDGING_TIE = 0.3  # beyond this, a word judges and does not describe
_NEUTRAL_TIE = 0.08  # at this, it keeps 1/e of its say in the plot shares
_LEAST_PLOT = 0.4  # the plot block's least share of the uses of words that do not judge
_SURENESS = 3  # how steeply that say grows with the plot score
_JUDGING_SCORE = -1  # the highest plot score of a word that judges


def describe_words(
    corpus: Corpus, rows: np.ndarray, labels: np.ndarray, residuals: np.ndarray, plot_weight: float
) -> Words:
    """Each word's plot score and its tie to sentiment, from the reviews at `rows`.

    A word that judges is kept from the plot block, however much it keeps to some items: one that
    fans and critics of one item use unequally or, where no plots say otherwise, a word of praise.
    """
    scores, present = plot_scores(corpus, rows, labels, plot_weight), corpus.counts[rows].sign()
    n_reviews, lengths = np.maximum(present.sum(axis=0), 1), present.sum(axis=1)
    # Critics may write more, which ties every word to them alike.
    lean = present.T @ residuals / n_reviews[:, None] - lengths @ residuals / lengths.sum()
    size = np.abs(lean).max(axis=1, initial=0) - _CHANCE_TIE / np.sqrt(n_reviews)
    size = np.maximum(size, 0)
    judges = size > _JUDGING_TIE
    if corpus.tokenizer.language == "en" and not (plot_weight and corpus.plot_counts.nnz):
        judges |= _is_praise(corpus.vocabulary)
    sureness = (1 + np.tanh(_SURENESS * scores)) / 2
    if not judges.all():  # the clues may single out a small clique of words and nothing else
        order = np.flatnonzero(~judges)[np.argsort(-scores[~judges], kind="stable")]
        held = np.cumsum(n_reviews[order])
        scores -= min(scores[order[np.searchsorted(held, _LEAST_PLOT * held[-1])]], 0)
    scores = np.where(judges, np.minimum(scores, _JUDGING_SCORE), scores)
    say = sureness * ~judges * np.exp(-((size / _NEUTRAL_TIE) ** 2))
    say *= inverse_document_frequency(present)  # a rare word tells more of what a review is about
    ties = size * np.sqrt(n_reviews) * np.sign(lean.sum(axis=1))
    return Words(scores, judges, ties, say.astype(np.float32))


def _is_praise(terms: list[str]) -> np.ndarray:
    """By VADER's lexicon. Its negative words are no guide, since they include war and murder."""
    file = package_folder("vaderSentiment") / "vader_lexicon.txt"
    rows = (line.split("\t") for line in file.read_text("utf-8").splitlines())
    praise = {row[0] for row in rows if float(row[1]) >= _PRAISE}
    return np.array([not praise.isdisjoint(term.split("_")) for term in terms])


def plot_scores(
    corpus: Corpus, rows: np.ndarray, labels: np.ndarray, plot_weight: float
) -> np.ndarray:
    """For each vocabulary word, a z-score that is above 0 for plot and below 0 for opinion.

    Each clue that the corpus offers gives a first guess. Reviewers retell and judge in separate
    stretches of text, so the guess then spreads to the words that stand nearby. `labels` holds
    a class, or -1, for each of `rows`.
    """
    counts = corpus.counts[rows]
    present = (counts > 0).astype(np.float32)
    n_reviews = present.sum(axis=0)
    repeats = np.log((counts.sum(axis=0) - n_reviews + 1) / (n_reviews + _REPEAT_PRIOR))
    repeats = repeats - _REPEAT_GROWTH * np.log(n_reviews + 1)
    # A story's words recur within a review, more than their frequency explains, and include names.
    guess = _REPEATS * _ranked(repeats) + _CAPITALS * _ranked(corpus.capital_share)
    guess -= _LABELS * _capped(_tie_to_labels(present, labels))
    guess += _capped(_clustering(present, corpus.item_ids[rows]))
    if corpus.plot_counts.nnz:
        # Square roots keep one long summary from deciding.
        in_plots, in_reviews = corpus.plot_counts.sqrt().sum(axis=0), counts.sqrt().sum(axis=0)
        expected = in_reviews * in_plots.sum() / in_reviews.sum()
        guess += _PLOTS * plot_weight * _capped(np.log((in_plots + 1) / (expected + 1)))
    scores = guess = z_scores(guess)
    words = _running_words(corpus, rows)
    window = np.r_[np.ones(_NEIGHBOURS), 0, np.ones(_NEIGHBOURS)]

    def around(values: np.ndarray) -> np.ndarray:
        sums = np.convolve(np.append(values, 0)[words], window)[_NEIGHBOURS:-_NEIGHBOURS]
        return np.bincount(words, sums, len(values) + 1)[:-1]

    n_neighbours = np.maximum(around(np.ones_like(scores)), 1)
    for _ in range(_ROUNDS):
        scores = z_scores(_TRUST * guess + (1 - _TRUST) * z_scores(around(scores) / n_neighbours))
    return (scores - _divide(scores)).astype(np.float32)


def _tie_to_labels(present: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """How unevenly a word falls over the classes."""
    known = (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float32)
    by_class = present.T @ known  # (V, C)
    total = by_class.sum(axis=1)
    expected = np.outer(total, by_class.sum(axis=0) / max(total.sum(), 1))
    return np.abs(by_class - expected).sum(axis=1) / (total + _LABEL_PRIOR)


def _clustering(present: sparse.csr_array, items: np.ndarray) -> np.ndarray:
    """How much more often than by chance two reviews of one item share a word."""
    sizes = np.bincount(items + 1)[1:]
    if np.count_nonzero(sizes) < 2 or sizes.max() < 2:
        return np.zeros(present.shape[1])
    member = membership(items).astype(float)
    by_item, lengths, weight = member @ present, present.sum(axis=1), 1 / np.maximum(sizes, 1)
    pairs = weight @ (by_item * by_item - by_item)
    chance = (present.sum(axis=0) / lengths.sum()) ** 2
    expected = chance * (weight @ ((member @ lengths) ** 2 - member @ lengths**2))
    return np.log((pairs + 1) / (expected + 1))


def _running_words(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """The reviews' vocabulary words end to end, with a run of the blank word V between two."""
    tokens = corpus.packed.take(rows).restricted(corpus.vocabulary)
    return np.insert(tokens.ids, np.repeat(tokens.offsets, _NEIGHBOURS), len(tokens.words))


def _divide(values: np.ndarray) -> float:
    """The point midway between the means of the two groups that it separates."""
    point = 0.0
    for _ in range(_DIVIDE_STEPS):
        if (above := values > point).any() and not above.all():
            point = (values[above].mean() + values[~above].mean()) / 2
    return point


def _ranked(values: np.ndarray) -> np.ndarray:
    """Normal scores, which put clues of any shape on one scale; all 0 if the values are equal."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    middles = (np.cumsum(ties) - ties / 2) / len(values)
    return np.array(list(map(NormalDist().inv_cdf, middles)))[places]


def _capped(values: np.ndarray) -> np.ndarray:
    """Z-scores without outliers. Unlike ranks, they keep any gap between two kinds of word."""
    return z_scores(z_scores(values).clip(-_CAP, _CAP))
