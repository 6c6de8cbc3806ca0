"""VALTA as published. Shapes: B reviews, S sentences, A aspects, K topics, V words, H hidden."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.distributions.relaxed_categorical import ExpRelaxedCategorical

from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.models.nn.bags import Bags, Counts, sent
from diatom.models.nn.trainer import Network
from diatom.models.state import learnt
from diatom.models.topic_model import TINY
from diatom.models.valta import ratings
from diatom.models.valta.base import AspectModel
from diatom.models.valta.profiles import Profiles, Rows
from diatom.models.valta.sentences import ROLES, Owners, Sentences
from diatom.models.valta.softmax import negative_log_likelihood


@dataclass(frozen=True)
class Side:
    """A batch's items, or its users. Each is encoded once, however many reviews it has."""

    bags: Bags
    at: Tensor  # (B,): each review's row of `bags`
    ids: Tensor  # (B,): its row of the biases


@dataclass(frozen=True)
class Batch:
    sentences: Bags  # (S, V)
    reviews: Tensor  # (S,)
    sides: dict[str, Side]
    ratings: Tensor  # (B,), less the mean; NaN where there is none


@dataclass(frozen=True, eq=False)
class Factors(Rows):
    """One side's part in a rating."""

    factor: np.ndarray  # (N, A, K) its factor of rho
    weight: np.ndarray  # (N, A) its half of lambda
    bias: np.ndarray  # (N,)


class _Hidden(nn.Module):
    """h = tanh(Linear(x)), on sparse bags."""

    def __init__(self, n_words: int, hidden: int) -> None:
        super().__init__()
        layer = nn.Linear(n_words, hidden)
        self.words, self.bias = nn.Parameter(layer.weight.detach().T.contiguous()), layer.bias

    def forward(self, bags: Bags) -> Tensor:
        return (bags.times(self.words) + self.bias).tanh()


class PaperNetwork(Network):
    def __init__(self, model: PaperValta) -> None:
        super().__init__()
        n_words, hidden, size = len(model.vocabulary_), model.hidden, len(model.blocks_)
        self.shape = model.n_aspects, model.n_topics
        self.temperatures = model.aspect_temperature, model.topic_temperature
        self.hidden = nn.ModuleDict({n: _Hidden(n_words, hidden) for n in (*ROLES, "sentence")})
        self.factors = nn.ModuleDict({role: nn.Linear(hidden, size) for role in ROLES})
        self.aspects = nn.Linear(hidden, model.n_aspects)  # f
        self.decoder = nn.Linear(size, n_words)
        self.biases = nn.ParameterDict({r: torch.zeros(model.n_biases_[r]) for r in ROLES})

    def encode(self, role: str, bags: Bags) -> tuple[Tensor, Tensor]:
        """One side's factor of rho, (B, A, K), and its half of lambda, (B, A)."""
        hidden = self.hidden[role](bags)
        return self.factors[role](hidden).unflatten(1, self.shape), self.aspects(hidden)

    def aspect_logits(self, sentences: Bags) -> Tensor:
        return self.aspects(self.hidden["sentence"](sentences))

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        rho: Any = 1
        importance: Any = 0
        rating: Any = 0
        for role, side in batch.sides.items():
            factor, weight = self.encode(role, side.bags)
            rho, importance = rho * factor[side.at], importance + weight[side.at] / 2
            rating = rating + self.biases[role][side.ids] * (side.ids >= 0)
        rating = rating + (importance * rho.sum(dim=2)).mean(dim=1)
        z, kl_z = _concrete(self.aspect_logits(batch.sentences), self.temperatures[0])
        psi, kl_psi = _concrete(rho, self.temperatures[1])
        code = (z[:, :, None] * psi[batch.reviews]).flatten(1)
        error = (rating - batch.ratings.nan_to_num()) * ~batch.ratings.isnan()
        terms = {
            "reconstruction": negative_log_likelihood(code, self.word_logits(), batch.sentences),
            "rating": error.square() / 2,
            "kl_topics": kl_psi,
            "kl_aspects": kl_z,
        }
        return {name: term.sum() / len(rating) for name, term in terms.items()}

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": learning_rate}]

    def topic_logits(self, sentences: Bags) -> Tensor:
        words = self.topic_words().clamp(min=TINY).log()
        return sentences.times(words.T.contiguous()).unflatten(1, self.shape)

    def topic_words(self) -> Tensor:
        return self.word_logits().T.softmax(dim=1)

    def word_logits(self) -> Tensor:
        """The decoder as one (V, A * K) table: a code adds up to 1, so the bias can join it."""
        return self.decoder.weight + self.decoder.bias[:, None]


def _concrete(logits: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """A Concrete draw, and its one-sample estimate of the KL from the uniform Concrete prior."""
    heat = logits.new_full((), temperature)
    posterior = ExpRelaxedCategorical(heat, logits=logits, validate_args=False)
    prior = ExpRelaxedCategorical(heat, logits=torch.zeros_like(logits), validate_args=False)
    draw = posterior.rsample()
    return draw.exp(), posterior.log_prob(draw) - prior.log_prob(draw)


@dataclass(kw_only=True, eq=False)
class PaperValta(AspectModel):
    """What `Valta.paper()` makes. With one aspect it is the paper's baseline VRLDA.

    aspect_temperature, topic_temperature: how soft the draws of a sentence's aspect and of a
        review's topics are. A lower temperature comes closer to a single choice.

    The paper leaves these open: the priors are uniform, the three encoders share only the head f,
    the rating's variance is 1, and b0 is the mean rating. docs/reproduction-valta.md has the rest.
    """

    version = 2
    epochs: int = 200
    batch_size: int = 100
    learning_rate: float = 0.001
    patience: int | None = None
    hidden: int = 256
    relevance: float = 0.0
    aspect_temperature: float = 0.66
    topic_temperature: float = 5.0

    rating_inputs_: dict[str, Factors] = learnt()
    # Items can be added later, so the sizes of the saved network are kept apart from the ids.
    n_biases_: dict[str, int] = learnt()

    def _check_settings(self) -> None:
        super()._check_settings()
        if not self.aspect_temperature or not self.topic_temperature:
            raise DiatomError("aspect_temperature and topic_temperature must be above 0.")

    def _n_epochs(self, steps_per_epoch: int) -> int:
        return self.epochs

    def _build(self, corpus: Corpus | None) -> PaperNetwork:
        if corpus is not None:
            self.n_biases_ = {role: len(self.ids(role)) + 1 for role in ROLES}
        return PaperNetwork(self)

    def _batches(self, corpus: Corpus, device: torch.device) -> Callable[[np.ndarray], Batch]:
        sentences, owners = self._sentences(corpus), {r: Owners.read(corpus, r) for r in ROLES}
        bags = {role: Counts(o.members @ corpus.counts, device) for role, o in owners.items()}
        if self.n_aspects == 1:  # a review's sentences share one code, so one softmax serves them
            sentences = sentences.joined()
        counts = Counts(sentences.counts, device)
        centred = np.full(len(corpus), np.nan, np.float32)
        if self.scale_ is not None:
            for part in ("train", "dev"):
                rows, values = ratings.ratings_of(corpus, part)
                centred[rows] = values - self.scale_.mean

        def side(role: str, ids: np.ndarray) -> Side:
            distinct, at = np.unique(ids % (len(owners[role].ids) + 1), return_inverse=True)
            return Side(bags[role][distinct], sent(at, device), sent(ids, device))

        def batch(rows: np.ndarray) -> Batch:
            at, reviews = sentences.locate(rows)
            sides = {role: side(role, owners[role].of[rows]) for role in ROLES}
            return Batch(counts[at], sent(reviews, device), sides, sent(centred[rows], device))

        return batch

    def _fit_profiles(self, corpus: Corpus, sentences: Sentences, owners: list[Owners]) -> None:
        for role, found in zip(ROLES, owners, strict=True):
            factors = self._factors(role, sentences, found)
            factors.bias[:] = self.network_.biases[role].numpy()
            for rows in (factors.factor, factors.weight) if found.ids else ():
                rows[-1] = rows[:-1].mean(axis=0)  # training never showed it an empty bag
            self.rating_inputs_[role] = factors
        for role, found in zip(ROLES, owners, strict=True):
            profiles = self._profiles(role, self.rating_inputs_[role], sentences, found)
            self.profiles_[role] = profiles.float32()

    def _encode(self, role: str, sentences: Sentences, owners: Owners) -> tuple[Profiles, Factors]:
        factors = self._factors(role, sentences, owners)
        return self._profiles(role, factors, sentences, owners), factors

    def _factors(self, role: str, sentences: Sentences, owners: Owners) -> Factors:
        bags = Bags.of(owners.members @ sentences.by_review(sentences.counts))
        factor, weight = self.network_.encode(role, bags)
        return Factors(factor.numpy(), weight.numpy(), np.zeros(len(bags), np.float32))

    def _profiles(self, role: str, own: Factors, sentences: Sentences, owners: Owners) -> Profiles:
        """Rho needs both sides, so an item is paired with the average user, and the reverse."""
        average = self.rating_inputs_["user" if role == "item" else "item"].factor[-1]
        return Profiles(
            reviews=owners.sizes,
            sentences=owners.members @ self._mentions(sentences).sum(axis=2),
            importance=softmax(own.weight, axis=1),
            topics=softmax(own.factor * average, axis=2),
        )

    def _terms(self, item: Factors, user: Factors) -> np.ndarray:
        rho, importance = item.factor * user.factor, (item.weight + user.weight) / 2
        aspects = importance * rho.sum(axis=2) / self.n_aspects
        return np.column_stack([aspects, item.bias, user.bias])
