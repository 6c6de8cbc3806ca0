"""What the five variational baselines share: an encoder, a code, and the evidence lower bound."""

from dataclasses import dataclass

import torch
from torch import Tensor

from diatom.corpus import Corpus
from diatom.models.base import training_rows
from diatom.models.nn.bags import Bags
from diatom.models.nn.decoder import LogLinearDecoder
from diatom.models.nn.layers import Encoder, gaussian_kl, sample
from diatom.models.nn.model import NeuralModel, log_frequency
from diatom.models.nn.trainer import Network

_EPOCH_STEPS = 70  # about those of the corpus on which the learning rates were chosen


@dataclass(kw_only=True, eq=False)
class VaeModel(NeuralModel):
    """A subclass implements `_network`.

    epochs: the most that it trains for. A small corpus gets more, to make 70 steps for each.
    relevance: at 0, a log-linear topic's words are ranked by its decoder weights, as published.
    """

    n_topics: int = 50
    epochs: int = 50
    learning_rate: float = 0.003
    dropout: float = 0.2
    hidden: int = 100
    patience: int = 8
    relevance: float = 0.0

    def _network(self, background: Tensor, corpus: Corpus | None) -> Vae:
        raise NotImplementedError

    def _build(self, corpus: Corpus | None) -> Vae:
        if corpus is None:
            return self._network(torch.zeros(len(self.vocabulary_)), None)
        return self._network(log_frequency(corpus.counts[training_rows(corpus)]), corpus)

    def _n_epochs(self, steps_per_epoch: int) -> int:
        return max(self.epochs, self.epochs * _EPOCH_STEPS // steps_per_epoch)


class Vae(Network):
    """A Gaussian code under a standard normal prior, read by a log-linear decoder.

    A subclass changes what its paper changes. Shapes: B reviews, K topics, V words.
    """

    # The dev loss stalls long before the topics have formed, so it must not stop training early.
    settled = 0.75

    def __init__(self, settings: VaeModel, background: Tensor) -> None:
        super().__init__()
        self.dropout = settings.dropout
        self.encoder = Encoder(
            len(background), settings.hidden, settings.n_topics, dropout=self.dropout
        )
        self.decoder = LogLinearDecoder(settings.n_topics, background)

    def activate(self, draw: Tensor) -> Tensor:
        """The code that the decoder reads, from a draw of the Gaussian: (B, K)."""
        return draw

    def kl(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        return gaussian_kl(mean, log_variance)

    def fade(self, progress: float) -> float:
        """How far the decoder's batch norm is removed."""
        return 1.0

    def reconstruction(self, code: Tensor, bags: Bags, progress: float) -> Tensor:
        return self.decoder.loss(code, bags, self.fade(progress))

    def bound(self, bags: Bags, progress: float) -> tuple[dict[str, Tensor], Tensor]:
        """The two terms of the bound, and the code."""
        mean, log_variance = self.encoder(bags)
        code = self.activate(sample(mean, log_variance, self.training))
        return {
            "reconstruction": self.reconstruction(code, bags, progress).mean(),
            "kl": self.kl(mean, log_variance).mean(),
        }, code

    def losses(self, batch: Bags, progress: float) -> dict[str, Tensor]:
        return self.bound(batch, progress)[0]

    def code(self, bags: Bags) -> Tensor:
        return self.activate(self.encoder(bags)[0])

    def shares(self, bags: Bags) -> Tensor:
        return self.encoder(bags)[0].softmax(dim=1)

    def word_probabilities(self, bags: Bags) -> Tensor:
        return self.decoder(self.code(bags), self.fade(1.0)).exp()

    def topic_words(self) -> Tensor:
        return self.decoder.topic_words(self.fade(1.0))
