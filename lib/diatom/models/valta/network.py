"""The network of our VALTA. Shapes: B reviews, S sentences, A aspects, K topics, V words."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from diatom.models.nn.bags import Bags
from diatom.models.nn.trainer import Network

_FIRST_TRUST = 0.7  # the weight of `preferences`; below 1, as the item's and the user's overlap


@dataclass(frozen=True)
class Batch:
    """preferences: how far the item's and the user's other reviews favour each topic, as logs."""

    sentences: Bags  # (S, V)
    reviews: Tensor  # (S,)
    preferences: Tensor  # (B, 2, A, K)


class ValtaNetwork(Network):
    """A sentence takes one aspect and one of its topics, and both are summed over exactly."""

    vectors: Tensor
    background: Tensor

    def __init__(
        self, vectors: Tensor, centres: Tensor, background: Tensor, topics: Tensor
    ) -> None:
        super().__init__()
        n_aspects, n_topics, _ = topics.shape
        self.register_buffer("vectors", vectors)  # (V, D)
        self.register_buffer("background", background)  # (V,)
        self.centres = nn.Parameter(centres)  # (A, D)
        self.topics = nn.Parameter(topics)  # (A, K, V)
        self.aspect_prior = nn.Parameter(torch.zeros(n_aspects))
        self.topic_prior = nn.Parameter(torch.zeros(n_aspects, n_topics))
        self.trust = nn.Parameter(torch.full((2, n_aspects, 1), _FIRST_TRUST))

    def aspect_logits(self, sentences: Bags) -> Tensor:
        """The sentence encoder: (S, A)."""
        return sentences.times(self.vectors) @ self.centres.T

    def log_likelihood_ratio(self, sentences: Bags) -> Tensor:
        """log p(sentence | aspect, topic) over the background's: (S, A, K)."""
        lift = (self.background + self.topics).log_softmax(dim=2) - self.background
        return sentences.times(lift.flatten(0, 1).T.contiguous()).unflatten(1, lift.shape[:2])

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        preferred = (self.trust * batch.preferences).sum(dim=1)
        log_psi = (self.topic_prior + preferred).log_softmax(dim=2)
        joint = log_psi[batch.reviews] + self.log_likelihood_ratio(batch.sentences)
        by_aspect = joint.logsumexp(dim=2)
        log_q = self.aspect_logits(batch.sentences).log_softmax(dim=1)
        q = log_q.exp()
        return {
            "reconstruction": -(q * by_aspect).sum(dim=1).mean(),
            "kl_aspects": (q * (log_q - self.aspect_prior.log_softmax(dim=0))).sum(dim=1).mean(),
        }

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": learning_rate}]

    def topic_logits(self, sentences: Bags) -> Tensor:
        """Each aspect's topics for a sentence by an unknown user on an unknown item: (S, A, K)."""
        return self.topic_prior + self.log_likelihood_ratio(sentences)

    def topic_words(self) -> Tensor:
        return (self.background + self.topics).softmax(dim=2).flatten(0, 1)
