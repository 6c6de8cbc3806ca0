"""Fitting the mixture by expectation maximisation (EM). The shapes are those of mixture.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from diatom.corpus.arrays import membership
from diatom.models.diatom.adversary import Adversary
from diatom.models.diatom.mixture import PLOT_SMOOTHING, Mixture, Reviews, normalised
from diatom.models.diatom.start import Start
from diatom.progress import bar

if TYPE_CHECKING:
    from diatom.models.diatom.model import Diatom

_EPOCHS = 30  # twice as many predict unseen words no better
_SETTLED = 0.5  # the share of training before which dev may not stop it
# The priors of all the topics together and of the background, as shares of a mean review's length.
_TOPIC_PRIOR, _BACKGROUND_PRIOR = 0.04, 0.03
# A token must not vote for the topic that it was itself given to. Gibbs sampling takes it out of
# the count; here a count n becomes n * n / (n + this), which takes most from the small ones.
_SELF_VOTE = 3
_WORD_PRIOR = 0.01  # tokens of each word that each topic of its block starts with
_ITEM_PRIOR = 20  # tokens in an item's other reviews, at which they replace half of the plot prior


@dataclass(frozen=True)
class Evidence:
    """What is known of some reviews."""

    counts: sparse.csr_array  # (B, V)
    classes: np.ndarray  # (B, C) the chance of each class, by the words
    items: np.ndarray  # (B,) a number, or -1
    residuals: np.ndarray  # (B, R) see adversary.py; R is 0 if there is no sentiment to keep out


@dataclass(frozen=True)
class Unseen:
    """Dev reviews, each cut in two: the topics are to predict one half from the other."""

    seen: sparse.csr_array
    classes: np.ndarray
    unseen: sparse.csr_array


def fit_mixture(
    train: Evidence, dev: Unseen, start: Start, settings: Diatom, rng: np.random.Generator
) -> tuple[Mixture, list[dict[str, Any]]]:
    """The mixture, and a record of each epoch.

    Once dev has not improved for `patience` settled epochs the topics stay as they are, and the
    remaining epochs are the adversary's alone.
    """
    s, n_plot, epochs = settings, settings.block_sizes_[0], settings.epochs or _EPOCHS
    reviews, by_word, by_item = Reviews(train.counts), start.by_word, membership(train.items)
    word_prior = _WORD_PRIOR * start.gate + start.anchors
    tokens = reviews.even_tokens(by_word.shape[1])
    priors = _priors(tokens, train.classes, n_plot, 0)
    adversary, roots = (
        Adversary((len(by_word), n_plot), s.adversary_weight, rng),
        train.counts.sqrt(),
    )
    opposed = bool(s.adversary_weight and train.residuals.any() and n_plot > 1)
    history: list[dict[str, Any]] = []
    best, idle = np.inf, 0
    for epoch in bar("Training", epochs, "epoch", range(1, epochs + 1)):
        progress, stage = epoch / epochs, s.stage(epoch / epochs)
        record: dict[str, Any] = {"epoch": epoch, "stage": stage}
        if idle < s.patience:
            prior = train.classes @ priors
            if by_item.shape[0] > 1:
                prior[:, :n_plot] = _item_priors(tokens[:, :n_plot], prior[:, :n_plot], by_item)
            weights = normalised(tokens * tokens / (tokens + _SELF_VOTE) + prior)
            tokens, ratios = reviews.share_out(by_word, weights)
            word_tokens = reviews.word_tokens(by_word, weights, ratios) + word_prior
            by_word = normalised(word_tokens, axis=0)
            by_word[:, -1] = start.by_word[:, -1]  # a learnt background would swallow the topics
            claims = normalised(word_tokens)[:, :n_plot] * start.say[:, None]
            sentiment = s.sentiment_weight * (stage != "autoencoder")
            priors = _priors(tokens, train.classes, n_plot, sentiment)
            counts = train.counts.data
            record["reconstruction"] = float(counts @ np.log(ratios / counts)) / len(tokens)
            if dev.unseen.nnz and progress >= _SETTLED:
                record["dev"] = loss = _completion_loss(Mixture(by_word, priors, claims), dev)
                best, idle = min(best, loss), 0 if loss < best else idle + 1
        if opposed and stage == "adversary":
            some = rng.permutation(len(tokens))[: s.batch_size]
            rate = s.learning_rate * (1 - progress + 1 / epochs) / (1 - s.adversary_from)
            smoothing = PLOT_SMOOTHING * priors[0, :n_plot]
            record["adversary"] = adversary.step(
                roots[some], claims, smoothing, train.residuals[some], rate
            )
        history.append(record)
    return Mixture(by_word, priors, claims * np.exp(adversary.attention)), history


def _priors(tokens: np.ndarray, classes: np.ndarray, n_plot: int, sentiment: float) -> np.ndarray:
    """(C, T): each topic's usual use. An opinion topic's follows the class, by `sentiment` to 1."""
    by_class, length = classes.T @ tokens[:, :-1] + 1, tokens.sum() / len(tokens)
    pooled = normalised(by_class.sum(axis=0, keepdims=True))
    use = np.repeat(pooled, len(by_class), axis=0)
    own = normalised(by_class[:, n_plot:]) * pooled[:, n_plot:].sum()
    use[:, n_plot:] = (use[:, n_plot:] + sentiment * own) / (1 + sentiment)
    return length * np.pad(_TOPIC_PRIOR * use, ((0, 0), (0, 1)), constant_values=_BACKGROUND_PRIOR)


def _item_priors(tokens: np.ndarray, prior: np.ndarray, by_item: sparse.csr_array) -> np.ndarray:
    """Move each review's plot `prior` towards the plot topics of its item's other reviews."""
    others = np.maximum(by_item.T @ (by_item @ tokens) - tokens, 0)
    others /= others.sum(axis=1, keepdims=True) + _ITEM_PRIOR
    moved = others.sum(axis=1, keepdims=True)
    return (1 - moved) * prior + prior.sum(axis=1, keepdims=True) * others


def _completion_loss(mixture: Mixture, dev: Unseen) -> float:
    """Minus the log-probability of a review's unseen half."""
    weights, entries = mixture.weights(dev.seen, dev.classes), dev.unseen.tocoo()
    chances = np.einsum("nt,nt->n", weights[entries.row], mixture.by_word[entries.col])
    return -float(entries.data @ np.log(chances)) / len(weights)
