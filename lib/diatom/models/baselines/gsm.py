"""The Gaussian softmax model (Miao, Grefenstette and Blunsom 2017): a mixture of topics."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diatom.corpus import Corpus
from diatom.models.baselines.vae import Vae, VaeModel
from diatom.models.nn.bags import Bags

# Shares must start uneven and follow the text, not the noise, or all topics learn the same words.
_SHARPNESS = 3.0
_FIRST_LOG_VARIANCE = -2.5
_TOPIC_RATE = 10  # times the learning rate: a mixture's topics move much further than a product's


@dataclass(kw_only=True, eq=False)
class Gsm(VaeModel):
    """Shares are the softmax of a linear map of the code, and a word comes from one topic.

    diversity_weight: the paper's reward for wide and even angles between the topics.
    """

    version = 2
    # Found by search on dev.
    learning_rate: float = 0.045
    dropout: float = 0.022
    diversity_weight: float = 0.031

    relevance: float = 1.0

    def _network(self, background: Tensor, corpus: Corpus | None) -> Vae:
        return GsmNetwork(self, background)


class GsmNetwork(Vae):
    def __init__(self, settings: Gsm, background: Tensor) -> None:
        super().__init__(settings, background)
        self.weight = settings.diversity_weight
        self.mix = nn.Parameter(_SHARPNESS * torch.eye(settings.n_topics))
        self.encoder.norm.bias.data[settings.n_topics :] = _FIRST_LOG_VARIANCE

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        topics = self.decoder.topics
        others = [part for part in self.parameters() if part is not topics]
        return [
            {"params": others, "lr": learning_rate},
            {"params": [topics], "lr": _TOPIC_RATE * learning_rate},
        ]

    def activate(self, draw: Tensor) -> Tensor:
        return (draw @ self.mix).softmax(dim=1)

    def reconstruction(self, code: Tensor, bags: Bags, progress: float) -> Tensor:
        chances = bags.pick(code @ self.topic_words())
        return -bags.total(bags.counts * (chances + 1e-12).log())

    def losses(self, batch: Bags, progress: float) -> dict[str, Tensor]:
        terms = super().losses(batch, progress)
        unit = F.normalize(self.decoder.topics, dim=1)
        angles = (unit @ unit.T).abs().clamp(max=1 - 1e-5).acos()  # acos has no slope at 1
        return terms | {"diversity": self.weight * (angles.var(correction=0) - angles.mean())}

    def shares(self, bags: Bags) -> Tensor:
        return self.code(bags)

    def word_probabilities(self, bags: Bags) -> Tensor:
        return self.code(bags) @ self.topic_words()
