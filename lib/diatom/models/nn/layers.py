"""The parts that the variational models are built from."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diatom.models.nn.bags import Bags

_LOG_VARIANCE_RANGE = (-100, 10)  # one enormous review must not overflow the exponential


class Norm(nn.Module):
    """Batch norm with a learnt bias. The scale is fixed unless asked, as topics may collapse."""

    mean: Tensor
    variance: Tensor
    momentum, epsilon = 0.1, 1e-3  # as in Scholar's code

    def __init__(self, size: int, learnt_scale: bool = False) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(size)) if learnt_scale else None
        self.bias = nn.Parameter(torch.zeros(size))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))

    def forward(self, x: Tensor) -> Tensor:
        from_batch = self.training and len(x) > 1
        weights = self.mean, self.variance, self.scale, self.bias
        return F.batch_norm(x, *weights, from_batch, self.momentum, self.epsilon)


class Encoder(nn.Module):
    """An inference network: bags of words -> the mean and log-variance of a Gaussian code.

    Several `sizes` give as many networks that share no weight, side by side in the same arrays.
    """

    own: Tensor

    def __init__(
        self,
        n_words: int,
        hidden: int,
        *sizes: int,
        dropout: float,
        layers: int = 1,
        learnt_scale: bool = False,
    ) -> None:
        super().__init__()
        self.dropout, self.is_shared = dropout, len(sizes) > 1
        self.words = nn.Parameter(torch.hstack([xavier(n_words, hidden) for _ in sizes]))
        halves = [torch.block_diag(*(xavier(hidden, size) for size in sizes)) for _ in range(2)]
        self.heads = nn.Parameter(torch.hstack(halves))
        own = torch.block_diag(*(torch.ones(hidden, size) for size in sizes))
        self.register_buffer("own", own.repeat(1, 2), persistent=False)
        self.norm = Norm(2 * sum(sizes), learnt_scale)
        self.deeper = nn.ModuleList(_Layer(len(sizes), hidden) for _ in range(layers - 1))

    def forward(self, bags: Bags) -> tuple[Tensor, Tensor]:
        hidden = F.softplus(bags.times(self.words))
        for layer in self.deeper:
            hidden = F.softplus(layer(hidden))
        hidden = dropped(hidden, self.dropout, self.training)
        heads = self.heads * self.own if self.is_shared else self.heads
        mean, log_variance = self.norm(hidden @ heads).chunk(2, dim=1)  # (B, all the sizes) each
        return mean, F.hardtanh(log_variance, *_LOG_VARIANCE_RANGE)


class _Layer(nn.Module):
    """A linear layer for each of several networks that lie side by side."""

    def __init__(self, n_networks: int, hidden: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.stack([xavier(hidden, hidden) for _ in range(n_networks)]))
        self.bias = nn.Parameter(torch.zeros(n_networks, 1, hidden))

    def forward(self, x: Tensor) -> Tensor:
        apart = x.unflatten(1, (len(self.weight), -1)).transpose(0, 1)  # (networks, B, hidden)
        return torch.baddbmm(self.bias, apart, self.weight).transpose(0, 1).flatten(1)


class Classifier(nn.Module):
    """One hidden layer. With `frozen`, the gradient reaches the input and not the weights."""

    def __init__(self, size: int, hidden: int, n_classes: int, normed: bool = False) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(size, hidden), nn.Linear(hidden, n_classes)])
        self.norm = Norm(hidden, learnt_scale=True) if normed else nn.Identity()

    def forward(self, x: Tensor, frozen: bool = False) -> Tensor:
        weights = [weight.detach() if frozen else weight for weight in self.layers.parameters()]
        return F.linear(self.norm(F.softplus(F.linear(x, *weights[:2]))), *weights[2:])


def dropped(x: Tensor, share: float, training: bool) -> Tensor:
    """Dropout. On a CPU, torch's own is slower at drawing its mask."""
    return x * torch.rand_like(x).ge_(share).div_(1 - share) if training and share else x


def sample(mean: Tensor, log_variance: Tensor, training: bool) -> Tensor:
    """A draw from the posterior in training, and its mean otherwise."""
    return mean.addcmul((0.5 * log_variance).exp(), torch.randn_like(mean)) if training else mean


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Each text's KL divergence from the standard normal: (B, K) -> (B,)."""
    return 0.5 * (log_variance.expm1() - log_variance).addcmul(mean, mean).sum(dim=1)


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, averaged over the rows that have a label; -1 marks those that have none."""
    total = F.cross_entropy(logits, labels, ignore_index=-1, reduction="sum")
    return total / (labels >= 0).sum().clamp(min=1)


def xavier(rows: int, columns: int) -> Tensor:
    return nn.init.xavier_uniform_(torch.empty(rows, columns))
