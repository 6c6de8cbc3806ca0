"""What VALTA's ratings are compared with: the mean, biases, matrix factorisation and HFT."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from diatom.corpus import Corpus
from diatom.errors import DiatomError
from diatom.models.base import Model
from diatom.models.nn import trainer
from diatom.models.nn.bags import Bags
from diatom.models.nn.model import log_frequency
from diatom.models.state import learnt
from diatom.models.valta import ratings
from diatom.models.valta.sentences import ROLES, Owners, find_user_indices, positions

_PENALTIES = (10.0, 3.0, 30.0)  # on the factors; without dev ratings, the first is taken
_STEPS = 60  # of L-BFGS, which bounds the time of each of the fits that dev chooses among
_FIRST_SPREAD = 0.1  # small random factors, so that a fit starts as the biases alone
_FIRST_PEAKINESS = 5.0  # HFT's kappa, which turns small factors into uneven topic shares


@dataclass(kw_only=True, eq=False)
class GlobalMean(Model):
    """Predicts the mean rating. A subclass's `_learn` adds to that."""

    version = 1

    ids_: dict[str, list[str]] = learnt()  # by role
    scale_: ratings.Scale = learnt()
    # A row of a bias and any factors for each id, and one of zeros for a stranger.
    item_factors_: np.ndarray = learnt()
    user_factors_: np.ndarray = learnt()

    def predict_ratings(self, user_ids: Iterable[Any], item_ids: Iterable[Any]) -> np.ndarray:
        items = positions(self.ids_["item"], item_ids)
        return self._predict(items, find_user_indices(self.ids_["user"], user_ids))

    def _predict(self, items: np.ndarray, users: np.ndarray) -> np.ndarray:
        offsets = _offsets(self.item_factors_[items], self.user_factors_[users])
        return np.clip(self.scale_.mean + offsets, self.scale_.low, self.scale_.high)

    def _fit(self, corpus: Corpus) -> None:
        if not (scale := ratings.scale(corpus)):
            raise DiatomError("The training reviews have no ratings. Give a rating column.")
        owners = [Owners.read(corpus, role) for role in ROLES]
        self.ids_ = {role: found.ids for role, found in zip(ROLES, owners, strict=True)}
        self.valence_, self.notes_, self.scale_ = {}, [], scale  # it reads no sentiment
        self._learn(corpus, owners)

    def _learn(self, corpus: Corpus, owners: list[Owners]) -> None:
        self._keep([np.zeros((len(found.sizes), 1)) for found in owners])

    def _keep(self, tables: list[np.ndarray]) -> None:
        self.item_factors_, self.user_factors_ = tables


@dataclass(kw_only=True, eq=False)
class BiasModel(GlobalMean):
    """The mean, an item's bias and a user's: the very biases that `Valta` starts from."""

    version = 1

    def _learn(self, corpus: Corpus, owners: list[Owners]) -> None:
        self._keep([values[:, None] for values in ratings.Biases.fit(corpus, owners).values])


@dataclass(kw_only=True, eq=False)
class Factorisation(GlobalMean):
    """Biases plus a product of factors (Koren et al. 2009), by L-BFGS, with the penalty on the
    factors chosen on dev."""

    version = 1
    text_weights: ClassVar[tuple[float, ...]] = (0.0,)
    n_factors: int = 5

    def _learn(self, corpus: Corpus, owners: list[Owners]) -> None:
        rows, dev = ratings.ratings_of(corpus, "dev")
        biases = ratings.Biases.fit(corpus, owners)

        def error(tables: list[np.ndarray]) -> float:
            self._keep(tables)
            return np.sum((self._predict(*(found.of[rows] for found in owners)) - dev) ** 2)

        settings = product(_PENALTIES, self.text_weights)
        self._keep(min((self._solve(corpus, owners, biases, *s) for s in settings), key=error))

    def _solve(
        self,
        corpus: Corpus,
        owners: list[Owners],
        biases: ratings.Biases,
        penalty: float,
        text_weight: float,
    ) -> list[np.ndarray]:
        rows, train = ratings.ratings_of(corpus, "train")
        target, of = torch.tensor(train - train.mean()), [torch.tensor(o.of[rows]) for o in owners]
        counts = owners[0].members @ corpus.counts
        background, bags = log_frequency(counts), Bags.of(counts)
        with trainer.seeded(self.seed):
            tables = [_FIRST_SPREAD * torch.randn(len(o.ids), 1 + self.n_factors) for o in owners]
            topics = _FIRST_SPREAD * torch.randn(self.n_factors, len(background))
        peak = torch.tensor(_FIRST_PEAKINESS)
        for table, values in zip(tables, biases.values, strict=True):
            table[:, 0] = torch.tensor(values[:-1])
        free = [tensor.requires_grad_() for tensor in (*tables, topics, peak)]
        optimizer = torch.optim.LBFGS(
            free, max_iter=_STEPS, history_size=10, line_search_fn="strong_wolfe"
        )

        def padded() -> list[Tensor]:
            return [torch.nn.functional.pad(table, (0, 0, 0, 1)) for table in tables]

        def loss() -> Tensor:
            items, users = padded()
            total = (_offsets(items[of[0]], users[of[1]]) - target).square().sum()
            for table, strength in zip(tables, biases.strengths, strict=True):
                total += (
                    strength * table[:, 0].square().sum() + penalty * table[:, 1:].square().sum()
                )
            if text_weight:
                shares = (peak * items[:, 1:]).softmax(dim=1).index_select(0, bags.owners)
                words = (background + topics).softmax(dim=1).T.index_select(0, bags.words)
                total -= (
                    text_weight * bags.counts @ (shares * words).sum(dim=1).clamp(min=1e-30).log()
                )
            optimizer.zero_grad()
            total.backward()
            return total.detach()

        optimizer.step(loss)
        return [table.detach().numpy() for table in padded()]


@dataclass(kw_only=True, eq=False)
class Hft(Factorisation):
    """Hidden Factors as Topics (McAuley and Leskovec 2013): the softmax of an item's factors is
    also the topic mixture of its reviews. Each word's topic is summed over, not sampled, and the
    text's weight is chosen on dev too."""

    version = 1
    text_weights = (0.1, 0.01)


def _offsets(items: Any, users: Any) -> Any:
    return items[:, 0] + users[:, 0] + (items[:, 1:] * users[:, 1:]).sum(1)
