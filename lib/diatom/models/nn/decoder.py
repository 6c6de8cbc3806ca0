"""The log-linear decoder. Shapes: B texts, K topics, V words."""

import torch
from torch import Tensor, nn

from diatom.models.nn.bags import Bags
from diatom.models.nn.layers import Norm, xavier

FADE_ENDS = 0.75  # the share of training over which batch norm fades out, as in Scholar's code


class LogLinearDecoder(nn.Module):
    """p(word | code) = softmax(background + code @ topics).

    Batch norm over the logits keeps topics apart early on. `fade`, from 0 to 1, removes it, so
    that the trained decoder is the plain formula.
    """

    background: Tensor

    def __init__(self, size: int, background: Tensor, learnt_scale: bool = False) -> None:
        super().__init__()
        self.topics = nn.Parameter(xavier(size, len(background)))
        self.norm = Norm(len(background), learnt_scale)
        self.register_buffer("background", background)

    def forward(self, code: Tensor, fade: float = 1.0) -> Tensor:
        """Log-probabilities: (B, K) -> (B, V)."""
        logits = torch.addmm(self.background, code, self.topics)
        if fade == 0:
            logits = self.norm(logits)
        elif fade < 1:
            logits = torch.lerp(self.norm(logits), logits, fade)
        return logits.log_softmax(dim=1)

    def loss(self, code: Tensor, bags: Bags, fade: float = 1.0) -> Tensor:
        """Each text's negative log-likelihood: (B,)."""
        return negative_log_likelihood(self(code, fade), bags)

    def topic_words(self, fade: float = 1.0) -> Tensor:
        """p(word | topic): (K, V). Under batch norm the weights have no scale of their own."""
        scale = self.norm.variance.mean().rsqrt() if fade == 0 else 1
        return (self.background + scale * self.topics).softmax(dim=1)


def negative_log_likelihood(log_probabilities: Tensor, bags: Bags) -> Tensor:
    """Of each text's words: (B, V) -> (B,)."""
    return -bags.total(bags.counts * bags.pick(log_probabilities))


def faded(progress: float) -> float:
    """How far the batch norm has been removed at this point of training."""
    return min(1.0, progress / FADE_ENDS)
