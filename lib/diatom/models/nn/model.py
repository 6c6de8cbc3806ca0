"""A topic model whose work is done by a torch network and the shared trainer."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from diatom.corpus import Corpus, Tokens
from diatom.models.base import training_rows
from diatom.models.nn import trainer
from diatom.models.nn.bags import Bags, Counts
from diatom.models.state import learnt
from diatom.models.topic_model import TopicModel


@dataclass(kw_only=True, eq=False)
class NeuralModel(TopicModel):
    """A subclass implements `_build`, `_n_epochs` and perhaps `_batches`.

    Its network has `shares(bags)`, `word_probabilities(bags)`, `topic_words()` and, if it
    predicts sentiment, `class_scores(bags)`.

    patience: the epochs without a better dev loss after which training stops. With None it runs
        every epoch, and keeps the last weights.
    device: "cpu", "cuda", or "auto" for CUDA where there is one. A fitted model runs on the CPU.
    """

    epochs: int | None = 100
    batch_size: int = 200
    learning_rate: float = 0.002
    patience: int | None = 5
    device: str = "auto"

    network_weights_: dict[str, np.ndarray] = learnt()

    @cached_property
    def network_(self) -> Any:
        """The trained torch module."""
        state = {name: torch.tensor(array) for name, array in self.network_weights_.items()}
        with trainer.seeded(0):
            network = self._build(None)
        network.load_state_dict(state)
        return network.eval().requires_grad_(False)

    def _build(self, corpus: Corpus | None) -> Any:
        """A network ready to train on `corpus`; with None, any of the shapes that were saved."""
        raise NotImplementedError

    def _batches(self, corpus: Corpus, device: torch.device) -> Callable[[np.ndarray], Any]:
        """A function from rows of the corpus to what the network's `losses` takes."""
        return Counts(corpus.counts, device).__getitem__

    def _n_epochs(self, steps_per_epoch: int) -> int:
        """The most epochs to train for. A small corpus needs more of them for as many steps."""
        raise NotImplementedError

    def _fit(self, corpus: Corpus) -> None:
        device, rows = trainer.pick_device(self.device), training_rows(corpus)
        with trainer.seeded(self.seed, device):
            network = self._build(corpus).to(device)
            self.training_log_ = trainer.train(
                network,
                self._batches(corpus, device),
                rows,
                training_rows(corpus, "dev"),
                epochs=self._n_epochs(math.ceil(len(rows) / self.batch_size)),
                batch_size=self.batch_size,
                learning_rate=self.learning_rate,
                patience=self.patience,
            )
        network = network.cpu().requires_grad_(False)
        self.network_weights_ = {k: v.numpy() for k, v in network.state_dict().items()}
        self.topic_words_ = network.topic_words().numpy()

    def _inputs(self, tokens: Tokens) -> Any:
        """What the trained network takes."""
        return Bags.of(tokens.counts(self.vocabulary_))

    def _shares(self, tokens: Tokens) -> np.ndarray:
        return self.network_.shares(self._inputs(tokens)).numpy()

    def _word_probabilities(self, tokens: Tokens) -> np.ndarray:
        return self.network_.word_probabilities(self._inputs(tokens)).numpy()

    def _class_scores(self, tokens: Tokens) -> np.ndarray:
        if not hasattr(self.network_, "class_scores"):
            return super()._class_scores(tokens)
        return self.network_.class_scores(self._inputs(tokens)).numpy()


def log_frequency(counts: Any) -> torch.Tensor:
    """The background term: each word's log share of a texts-by-words array, smoothed."""
    totals = counts.sum(axis=0) + 1
    return torch.from_numpy(np.log(totals / totals.sum())).float()
